package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"countersign/internal/core"
)

// problem is what is wrong with one value: "lines[0].amount", "must be a number".
type problem struct{ at, text string }

// explainer picks out the validator's findings that are certain. One is not if it may come from an
// argument that is still unknown, or from a pattern that was skipped.
type explainer struct {
	schema      *Schema
	args        map[string]any
	hasUnknowns bool
}

// conditional matches the location of a subschema that applies only if another one matched.
var conditional = regexp.MustCompile(`/(then|else|unevaluatedProperties|unevaluatedItems)(/|$)`)

func (e explainer) problems(failure *jsonschema.ValidationError) []problem {
	skipsPatterns := e.schema != nil && e.schema.skipsPatterns
	if (e.hasUnknowns || skipsPatterns) && conditional.MatchString(failure.SchemaURL) ||
		skipsPatterns && strings.Contains(failure.SchemaURL, "/patternProperties/") {
		return nil
	}
	at := path(failure.InstanceLocation)
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.AllOf, *kind.Reference:
		var all []problem
		for _, cause := range failure.Causes {
			all = append(all, e.problems(cause)...)
		}
		return all
	case *kind.AnyOf, *kind.OneOf:
		if len(failure.Causes) > 0 {
			return e.alternatives(at, failure.Causes)
		}
		if skipsPatterns || e.unsettled(at) {
			return nil
		}
	case *kind.Not, *kind.MaxContains:
		if skipsPatterns || e.unsettled(at) {
			return nil
		}
	case *kind.InvalidJsonValue, *kind.Enum, *kind.Const, *kind.UniqueItems, *kind.Contains, *kind.MinContains:
		if e.unsettled(at) {
			return nil
		}
	case *kind.Required:
		return each(at, k.Missing, "is required")
	case *kind.DependentRequired:
		return each(at, k.Missing, "is required with "+path{k.Prop}.String())
	case *kind.Dependency:
		return each(at, k.Missing, "is required with "+path{k.Prop}.String())
	case *kind.AdditionalProperties:
		return each(at, k.Properties, "is unknown"+e.knownNames(at))
	}
	return []problem{{at.String(), describe(failure.ErrorKind)}}
}

// alternatives explains a value that fits none of several schemas, unless it may yet fit one.
func (e explainer) alternatives(at path, failures []*jsonschema.ValidationError) []problem {
	var wanted []string
	var got string
	var near [][]problem
	for _, failure := range failures {
		problems := e.problems(failure)
		if len(problems) == 0 {
			return nil
		}
		if k, ok := failure.ErrorKind.(*kind.Type); ok && len(failure.InstanceLocation) == len(at) {
			wanted, got = append(wanted, k.Want...), k.Got
		} else {
			near = append(near, problems)
		}
	}
	switch len(near) {
	case 0:
		return []problem{{at.String(), describe(&kind.Type{Got: got, Want: core.SortedSet(wanted)})}}
	case 1:
		return near[0]
	}
	var reasons []string
	for _, problems := range near[:min(len(near), 3)] {
		first := slices.MinFunc(problems, compareProblems)
		reasons = append(reasons, strings.TrimSpace(first.at+" "+first.text))
	}
	return []problem{{at.String(), "must fit one of its forms (" + strings.Join(slices.Compact(reasons), ", or ") + ")"}}
}

// unsettled reports whether any part of the value at a path is unknown.
func (e explainer) unsettled(at path) bool {
	if !e.hasUnknowns {
		return false
	}
	var value any = e.args
	for _, part := range at {
		switch v := value.(type) {
		case map[string]any:
			value = v[part]
		case []any:
			i, _ := strconv.Atoi(part)
			value = v[i]
		}
	}
	return holdsUnknown(value)
}

func holdsUnknown(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsUnknown)
	case map[string]any:
		for _, field := range v {
			if holdsUnknown(field) {
				return true
			}
		}
	case unknown:
		return true
	}
	return false
}

func (e explainer) knownNames(at path) string {
	if len(at) > 0 || e.schema == nil || len(e.schema.compiled.Properties) == 0 {
		return ""
	}
	names := strings.Join(slices.Sorted(maps.Keys(e.schema.compiled.Properties)), ", ")
	return " (the tool takes " + core.Shorten(names, 200) + ")"
}

func each(at path, names []string, text string) []problem {
	problems := make([]problem, len(names))
	for i, name := range names {
		problems[i] = problem{append(slices.Clip(at), name).String(), text}
	}
	return problems
}

func compareProblems(a, b problem) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.text, b.text))
}

// summarize writes the first few problems on one line. Each begins with prefix and its path, or with
// whole if it has none.
func summarize(problems []problem, prefix, whole string) string {
	const shown = 5
	slices.SortFunc(problems, compareProblems)
	problems = slices.Compact(problems)
	var parts []string
	for _, p := range problems[:min(len(problems), shown)] {
		subject := whole
		if p.at != "" {
			subject = prefix + `"` + p.at + `"`
		}
		parts = append(parts, subject+" "+core.Shorten(p.text, 300))
	}
	if len(problems) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return core.Printable(strings.Join(parts, "; "))
}
