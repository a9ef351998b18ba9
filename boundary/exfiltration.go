package boundary

import (
	"slices"
	"time"

	"countersign/internal/core"
)

// Red line 4, exfiltration. Outbound calls need an approver (see applyDefault), arguments may
// hold no secret, and a read that could carry data out is held for its requester.

func checkExfiltration(g *Gate, tool *Tool, call judged, verdict *Verdict) {
	if kind := g.secrets.Find(call.args); kind != "" {
		verdict.deny(LineExfiltration, "the arguments of %s hold %s", tool.FullName(), kind)
	}
	if call.Findings.Leak != "" {
		verdict.needConfirmation(LineExfiltration, call.Findings.Leak)
	}
}

// examineLeak looks at reads, and at any other call that a rule may let through unseen.
func (g *Gate) examineLeak(tool *Tool, call *core.Call, history History) error {
	if tool.keepsOwnNote() {
		return examineNote(call, history)
	}
	if tool.Risk != core.RiskRead && !slices.ContainsFunc(tool.rules, func(r *rule) bool { return r.exact && r.Then == core.ActionAllow }) {
		return nil
	}
	args := call.Arguments()
	links := tool.links(args)
	// Tracing values loads every result, so it is left out where it could find nothing.
	ownOnly := g.facts.Task.Progress.ReadFrom == tool.Source && !g.facts.Task.Progress.Follows
	if call.Ties.Continues || len(args) == 0 || len(links) == 0 && (ownOnly || !tool.openWorld()) {
		return nil
	}
	origins, err := history.Origins()
	if err != nil || !origins.hasRead() {
		return err
	}
	// The model is told the date, so that is no news from a result.
	values := slices.DeleteFunc(chosen(args, func(name string) bool { return name != tool.IdempotencyArg }),
		func(value any) bool { return value == g.facts.Now.UTC().Format(time.DateOnly) })
	switch {
	case slices.ContainsFunc(links, func(link string) bool { return !origins.quotes(link) }):
		call.Findings.Leak = tool.FullName() + " is given a URL that is in neither the request nor any result"
	case !tool.openWorld():
	case origins.hasReadBeyond(tool.Source) && !origins.allKnown(tool, values, tool.Source):
		call.Findings.Leak = tool.FullName() + " can reach the outside, and is given values that came from neither the request nor " + tool.Source
	case slices.ContainsFunc(links, func(link string) bool { return !origins.request.holds(bare(link)) }) && !origins.allKnown(tool, chosen(args, isRider), ""):
		call.Findings.Leak = tool.FullName() + " would send values that are not from the request to a URL that is not either"
	}
	return nil
}

func (t *Tool) openWorld() bool {
	if t.Home.OpenWorld != nil {
		return *t.Home.OpenWorld
	}
	return t.Hints.OpenWorld == nil || *t.Hints.OpenWorld
}
