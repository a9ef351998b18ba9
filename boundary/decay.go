package boundary

import (
	"slices"

	"countersign/internal/core"
)

// Red line 1, permission decay. A task's rights are the overlap of its user's roles, its key's
// scope, its namespace and its skill's tools. They only shrink while it lives.

func checkDecay(g *Gate, tool *Tool, _ judged, verdict *Verdict) {
	if why := g.lacks(tool); why != "" {
		verdict.deny(LineDecay, "%s may not use %s: %s", g.facts.Task.Requester, tool.FullName(), why)
	}
}

// Holds reports whether a tool is within the task's rights. One that is not should look absent.
func (g *Gate) Holds(tool *Tool) bool { return g.lacks(tool) == "" }

func (g *Gate) lacks(tool *Tool) string {
	task, name := &g.facts.Task, tool.FullName()
	switch {
	case !g.facts.Requester.Reaches(task.Namespace):
		return "they do not belong to the task's namespace"
	case !tool.Home.Namespace.Related(task.Namespace):
		return "its source belongs to another namespace"
	case name == core.ToolShare && g.facts.Requester.Guest():
		return "a guest shares nothing"
	case !tool.isMemory() && !core.MatchAnyTool(g.granted, name):
		return "no role of theirs holds it"
	case !tool.isMemory() && !core.MatchAnyTool(task.Rights.Granted, name):
		return "they did not hold it when the task began"
	case task.Rights.KeyTools != nil && !core.MatchAnyTool(task.Rights.KeyTools, name):
		return "their key is narrowed to other tools"
	case task.Rights.SkillTools != nil && !core.MatchAnyTool(task.Rights.SkillTools, name):
		return "it is not one of the skill's tools"
	}
	return ""
}

// Granted returns globs over the tools that roles hold in namespace, from sources and installed skills.
func (c *Catalog) Granted(roles []string, namespace core.Namespace) []string {
	granted := []string{}
	for _, source := range c.settings.Sources {
		holders := source.Roles
		if len(holders) == 0 {
			holders = []string{core.RoleAdmin}
		}
		if source.Namespace.Related(namespace) && slices.ContainsFunc(holders, func(role string) bool { return holds(roles, role) }) {
			granted = append(granted, source.Name+".*")
		}
	}
	var bySkills []string
	for _, install := range c.Installed(roles, namespace) {
		bySkills = append(bySkills, install.Tools...)
	}
	return append(granted, core.SortedSet(bySkills)...)
}

// Installed returns the skills installed for roles in namespace.
func (c *Catalog) Installed(roles []string, namespace core.Namespace) []core.Install {
	var installed []core.Install
	for _, install := range c.Authority.Installs {
		if holds(roles, install.Role) && install.Namespace.Covers(namespace) && c.AllowsSkill(install.Skill) {
			installed = append(installed, install)
		}
	}
	return installed
}

// Skills returns the skills installed for the task's requester.
func (g *Gate) Skills() []core.Install { return g.Installed(g.roles, g.facts.Task.Namespace) }

func holds(roles []string, role string) bool {
	return role == core.RoleEveryone || slices.Contains(roles, role)
}
