package boundary

import (
	"slices"

	"github.com/tidwall/match"
)

// Red line 7, the supply chain. Only configured sources enter the catalog, only allowed skills
// grant anything, and a tool runs only under the definition that was pinned and shown to people.

func checkSupplyChain(g *Gate, tool *Tool, call judged, verdict *Verdict) {
	name := tool.FullName()
	switch {
	case slices.Contains(g.Authority.Retired, g.facts.Task.Skill):
		verdict.deny(LineSupplyChain, "the skill %s is retired", g.facts.Task.Skill)
	case slices.Contains(g.Authority.Retired, g.facts.Task.Progress.Replay.Running):
		verdict.deny(LineSupplyChain, "the skill %s is retired", g.facts.Task.Progress.Replay.Running)
	case tool.Known.Offered == nil:
		verdict.deny(LineSupplyChain, "source %s no longer offers %s", tool.Source, name)
	case tool.Known.Quarantined():
		verdict.deny(LineSupplyChain, "%s is new or changed, and is quarantined until an admin accepts it", name)
	case call.Pin != tool.Pin:
		verdict.deny(LineSupplyChain, "the definition of %s changed after the call was proposed", name)
	}
}

// AllowsSkill reports whether the operator's allow-list admits a skill.
func (p *Policy) AllowsSkill(name string) bool {
	allowed := p.settings.AllowedSkills
	return allowed == nil || slices.ContainsFunc(allowed, func(glob string) bool { return match.Match(name, glob) })
}
