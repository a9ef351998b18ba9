package boundary

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
)

// A rule that never matches guards nothing, and nobody would notice. These catch the ways in which that happens.

// pattern refuses one that names a source which is not configured.
func (c *compiler) pattern(policy *Policy, key, pattern string) {
	source, _, qualified := strings.Cut(pattern, ".")
	if _, configured := policy.sources[source]; qualified && !core.IsGlob(source) && !configured {
		c.faults = append(c.faults, Fault{key, fmt.Errorf("no source is named %.64q, so it would match nothing; write SOURCE.TOOL", source)})
	}
}

// Idle returns the patterns of rules and overrides that name a source, and match none of its tools.
func (p *Policy) Idle(source string, tools []core.Tool) []string {
	var patterns []string
	for _, override := range p.settings.Overrides {
		patterns = append(patterns, override.Tool)
	}
	for _, rule := range p.settings.Rules {
		patterns = append(patterns, rule.Tool)
	}
	return slices.DeleteFunc(patterns, func(pattern string) bool {
		return !strings.HasPrefix(pattern, source+".") || slices.ContainsFunc(tools, func(tool core.Tool) bool { return core.MatchTool(pattern, tool.FullName()) })
	})
}

// lookalike returns an argument of the schema that args spell in another letter case, if a rule reads args.
// Many servers would take "Amount" for "amount", where the rule would not.
func (t *Tool) lookalike(args map[string]any) string {
	for given := range args {
		if t.takes(given) {
			continue
		}
		for name := range t.arguments {
			if strings.EqualFold(given, name) && slices.ContainsFunc(t.rules, func(r *rule) bool { return r.when != nil }) {
				return name
			}
		}
	}
	return ""
}

// forbids reports whether the rule denies every call, so that its tools need not be offered.
func (r *rule) forbids() bool { return r.when == nil && r.Then == core.ActionDeny }
