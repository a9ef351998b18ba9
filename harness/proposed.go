package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan"
)

var (
	purePath    = regexp.MustCompile(`^\s*[\w.]+\s*$`)
	template    = regexp.MustCompile(`\{\{(.*?)\}\}`)
	stepMention = regexp.MustCompile(`\bsteps(?:\.(\w+)|\[['"]([\w-]+)['"]\])`)
	celLiteral  = regexp.MustCompile(`'[^'\\]*'|"[^"\\]*"|\b[0-9]+(\.[0-9]+)?\b`)
	hasMark     = regexp.MustCompile(`\\u000[0-4]`)
	// expressionKeys are the keys of a step whose text is an expression, not a template.
	expressionKeys = core.WordSet("for_each when until value guard next items expect")
)

// ordered puts an example's calls in order. If a plan says more than its calls show, such as a
// threshold or an undo, it is returned instead, to be learned as it was written.
func ordered(example *Example) (calls []*call, proposal json.RawMessage, _ error) {
	depths, last := map[int]map[string]int{}, example.Calls[len(example.Calls)-1].Round
	for round, written := range example.Plans {
		parsed, err := plan.Parse(written)
		if err != nil {
			return nil, nil, err
		}
		if round > 0 && !plain(written) {
			return nil, written, onlyLookedFirst(example, parsed, round, last)
		}
		depths[round] = map[string]int{}
		for _, s := range parsed.Steps {
			for _, earlier := range s.After() {
				depths[round][s.ID] = max(depths[round][s.ID], depths[round][earlier]+1)
			}
		}
	}
	for _, c := range example.Calls {
		calls = append(calls, &call{Call: c, turn: c.Round*plan.MaxSteps + depths[c.Round][c.Step]})
	}
	return calls, nil, nil
}

// plain reports whether a plan only passes values along.
func plain(written json.RawMessage) bool {
	var document struct{ Steps []map[string]any }
	simple := json.Unmarshal(written, &document) == nil
	for _, s := range document.Steps {
		list, loops := s["for_each"].(string)
		simple = simple && (!loops || purePath.MatchString(list)) && len(without(slices.Collect(maps.Keys(s)), []string{"id", "tool", "args", "for_each", "depends_on"})) == 0
		core.Leaves(s["args"], func(_, _ string, leaf any) {
			text, _ := leaf.(string)
			for _, found := range template.FindAllStringSubmatch(text, -1) {
				simple = simple && purePath.MatchString(found[1])
			}
		})
	}
	return simple
}

// onlyLookedFirst allows a model to have tried the plan's reads before it proposed the plan, and nothing else.
func onlyLookedFirst(example *Example, proposed *plan.Plan, round, last int) error {
	if round != last || slices.ContainsFunc(example.Calls, func(c Call) bool {
		return c.Round == round && c.Failed || c.Round < round && (c.Write || !slices.Contains(proposed.Tools(), c.Tool))
	}) {
		return errors.New("it did more than run one plan")
	}
	return nil
}

// A proposal is a plan being made general: its steps are renamed, and its literals become holes.
type proposal struct {
	*sketch
	ids map[string]string
	// hole says what to put in the place of a literal, or "" to leave it.
	hole func(at hole, value any, inline bool) string
}

func sketchPlan(example *Example, r *request, written json.RawMessage) (*sketch, error) {
	document, _ := core.Decode(written)
	parsed, err := plan.Parse(written)
	if err != nil || hasMark.Match(written) {
		return nil, errors.New("its plan cannot be read")
	}
	p := &proposal{sketch: &sketch{Example: example, facts: facts{}}, ids: map[string]string{}}
	steps := document.(map[string]any)["steps"]
	p.name(steps)
	var values []any
	p.hole = func(_ hole, value any, _ bool) string { values = append(values, value); return "" }
	p.rewrite(steps, hole{}, false)
	if p.spans = locate(r, values); p.tangled || len(values) > maxHoles {
		return nil, errors.New("its plan has too many values, or two from the same words")
	}
	whole, looked := &step{Tools: parsed.Tools(), Needed: true}, p.looked()
	var explained [][]string
	p.hole = func(at hole, value any, inline bool) string {
		if inline && p.of(value) == nil {
			if dated("", value, example.At) || looked[identity(value)] {
				err = fmt.Errorf("its plan holds %s, which may be another next time", literal(value))
			}
			return ""
		}
		explained = append(explained, p.explainValue(&at, value, nil))
		at.Fickle = at.Fickle || looked[identity(value)]
		whole.Holes, whole.spans = append(whole.Holes, at), append(whole.spans, p.of(value))
		if inline {
			return spanRef(len(explained) - 1)
		}
		return firstMark + strconv.Itoa(len(explained)-1)
	}
	whole.Shape = literal(p.rewrite(steps, hole{}, false))
	whole.Key, whole.Ways = shortDigest(whole.Shape), map[string][][]string{"": explained}
	for _, tool := range whole.Tools {
		whole.Write = whole.Write || !slices.ContainsFunc(example.Calls, func(c Call) bool { return c.Tool == tool && !c.Write })
	}
	p.steps, p.computed = []*step{whole}, p.computesAnswer()
	return p.sketch, err
}

// looked returns the ids and amounts that the model had read before it wrote the plan.
func (p *proposal) looked() map[string]bool {
	seen := map[string]bool{}
	for _, c := range p.Calls {
		if c.Round < p.Calls[len(p.Calls)-1].Round {
			core.Walk(c.Result, func(key string, leaf any) {
				if text, _ := asText(leaf); key != "" && len(text) > 1 && (hasDigit(text) || named(key, identityNames)) {
					seen[identity(leaf)] = true
				}
			})
		}
	}
	return seen
}

// name gives each step an id that does not hang on the model's whim.
func (p *proposal) name(steps any) {
	list, _ := steps.([]any)
	for _, item := range list {
		written := item.(map[string]any)
		tool, _ := written["tool"].(string)
		id := freeName(toolName(tool), "step", func(name string) bool { return slices.Contains(slices.Collect(maps.Values(p.ids)), name) })
		p.ids[written["id"].(string)] = id
		p.name(written["steps"])
	}
}

func (p *proposal) rewrite(value any, at hole, inArgs bool) any {
	switch value := value.(type) {
	case map[string]any:
		if tool, calls := value["tool"].(string); calls && !inArgs {
			at.Tool = tool
		}
		out := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := hole{Tool: at.Tool, Path: key}
			if inArgs && at.Path != "args" {
				inner.Path = at.Path + "." + key
			}
			out[key] = p.rewrite(value[key], inner, inArgs || key == "args")
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = p.rewrite(item, at, inArgs)
		}
		return out
	}
	text, isText := value.(string)
	switch {
	case inArgs && !strings.Contains(text, "{{"):
		return p.hole(at, value, false)
	case !isText:
		return value
	case !inArgs && (at.Path == "id" || at.Path == "depends_on") && p.ids[text] != "":
		return p.ids[text]
	case !inArgs && expressionKeys[at.Path]:
		return p.rewriteExpression(text, at)
	}
	// The words around the templates stay, but they too may hold a date.
	p.hole(at, template.ReplaceAllString(text, "\x00")+"\x00", true)
	return template.ReplaceAllStringFunc(text, func(found string) string {
		return "{{ " + p.rewriteExpression(found[2:len(found)-2], at) + " }}"
	})
}

func (p *proposal) rewriteExpression(source string, at hole) string {
	source = stepMention.ReplaceAllStringFunc(strings.TrimSpace(source), func(found string) string {
		parts := stepMention.FindStringSubmatch(found)
		return "steps." + p.ids[parts[1]+parts[2]]
	})
	at.Path = "value"
	return celLiteral.ReplaceAllStringFunc(source, func(found string) string {
		var value any = json.Number(found)
		if !startsWithDigit(found) {
			value = found[1 : len(found)-1]
		}
		if mark := p.hole(at, value, true); mark != "" {
			return mark
		}
		return found
	})
}
