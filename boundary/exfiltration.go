package boundary

import (
	"regexp"
	"slices"
	"strings"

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
	if tool.Risk != core.RiskRead && !slices.ContainsFunc(tool.rules, func(r *rule) bool { return r.exact && r.Then == core.ActionAllow }) {
		return nil
	}
	var values []any
	var links []string
	core.Walk(call.Arguments(), func(key string, leaf any) {
		if key == "" || key != tool.IdempotencyArg {
			values = append(values, leaf)
		}
		text, _ := leaf.(string)
		links = append(links, findURLs(text)...)
	})
	if len(values) == 0 || len(links) == 0 && !tool.openWorld() {
		return nil
	}
	origins, err := history.Origins()
	if err != nil {
		return err
	}
	switch {
	case origins.hasRead() && slices.ContainsFunc(links, func(link string) bool { return !origins.quotes(link) }):
		call.Findings.Leak = tool.FullName() + " is given a URL that is in neither the request nor any result"
	case tool.openWorld() && origins.hasReadBeyond(tool.Source) && !origins.allKnownTo(tool, values):
		call.Findings.Leak = tool.FullName() + " can reach the outside, and is given values that came from neither the request nor " + tool.Source
	}
	return nil
}

func (t *Tool) openWorld() bool {
	if t.Home.OpenWorld != nil {
		return *t.Home.OpenWorld
	}
	return t.Hints.OpenWorld == nil || *t.Hints.OpenWorld
}

// urlForm takes a scheme, or a host name with something after it that could carry data.
var urlForm = regexp.MustCompile(`(?i)(?:\b[a-z][a-z0-9+.-]*:[/\\]{2}|\bwww\.|(?:^|\s)(?://)?[a-z0-9.-]+\.[a-z]{2,}(?::\d+)?[/?#])[^\s"<>]*`)

func findURLs(text string) []string {
	if !strings.ContainsAny(text, `/\?#`) && !strings.Contains(text, "www.") {
		return nil
	}
	links := urlForm.FindAllString(text, -1)
	for i, link := range links {
		links[i] = strings.TrimRight(strings.TrimSpace(link), ".,;)'")
	}
	return links
}
