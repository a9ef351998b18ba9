package harness

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// A written step is a step of a plan, with its keys in the order in which people read them.
type written struct {
	ID          string   `json:"id"`
	Guard       string   `json:"guard,omitempty"`
	Tool        string   `json:"tool,omitempty"`
	ForEach     string   `json:"for_each,omitempty"`
	Concurrency int      `json:"concurrency,omitempty"`
	Args        any      `json:"args,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty"`
}

type writtenPlan struct {
	Steps  []any  `json:"steps"`
	Answer string `json:"answer,omitempty"`
}

// A writer turns a job into a plan.
type writer struct {
	*job
	// bold takes the likeliest explanation on trust, for a draft that a person will check.
	bold  bool
	ids   map[string]string
	marks *strings.Replacer
	out   []any
}

// document writes the job as a skill with no phrasings.
func (j *job) document(bold bool) core.Skill {
	w := &writer{job: j, bold: bold, ids: map[string]string{}}
	steps := slices.SortedFunc(slices.Values(j.Steps), func(a, b *step) int {
		return cmp.Or(len(a.After)-len(b.After), cmp.Compare(a.Tool, b.Tool), cmp.Compare(b.Key, a.Key))
	})
	var marks, tools []string
	for _, s := range steps {
		id := freeName(toolName(s.Tool), "step", func(name string) bool { return slices.Contains(slices.Collect(maps.Values(w.ids)), name) })
		if w.ids[s.Key] = id; s.single() {
			marks = append(marks, stepRef(s.Key)+firstMark, "steps."+id)
		}
		marks, tools = append(marks, stepRef(s.Key), "steps."+id), append(tools, s.tools()...)
	}
	w.marks = strings.NewReplacer(append(marks, firstMark, "[0]", itemMark, "i")...)
	for _, s := range steps {
		w.write(s)
	}
	skill := core.Skill{
		Name: j.Name, Description: core.Shorten("Calls "+strings.Join(slices.Compact(tools), ", then "), 900) + ".",
		Plan:         json.RawMessage(literal(writtenPlan{w.out, w.answer(steps)})),
		ModelAnswers: !j.writes() && 2*j.Computed > j.Evidence.Examples,
	}
	schemas := map[string]schema{}
	for name, p := range j.Params {
		schemas[name] = p.schema(bold)
	}
	if len(schemas) > 0 {
		skill.Params = json.RawMessage(literal(schemas))
	}
	return skill
}

// answer shows each result that a job of several reads was for. Left alone, a plan hides those that later steps use.
func (w *writer) answer(steps []*step) string {
	var lines []string
	for _, s := range steps {
		if s.Needed && len(steps) > 1 && !w.writes() {
			lines = append(lines, w.ids[s.Key]+": {{ steps."+w.ids[s.Key]+" }}")
		}
	}
	return strings.Join(lines, "\n")
}

func (s *step) single() bool { _, one := s.Ways[""]; return one }

func (w *writer) write(s *step) {
	source := s.sources()[0]
	waits := w.guard("before-"+w.ids[s.Key], w.preconditions(s))
	shape, _ := core.Decode([]byte(s.Shape))
	if s.Tool == "" {
		for _, item := range w.fillProposal(s, shape).([]any) {
			if top := item.(map[string]any); waits != nil {
				before, _ := top["depends_on"].([]any)
				top["depends_on"] = append(before, waits[0])
			}
			w.out = append(w.out, item)
		}
		return
	}
	for _, earlier := range w.Steps {
		came := slices.Contains(s.After, earlier.Key)
		if came && (s.Write || earlier.Write) {
			waits = append(waits, w.ids[earlier.Key])
		}
		// A write waits for each check that does not itself wait for a write.
		if s.Write && (came || !earlier.Write && !w.followsWrite(earlier)) && len(w.checks(earlier)) > 0 {
			waits = append(waits, "check-"+w.ids[earlier.Key])
		}
	}
	made := written{ID: w.ids[s.Key], Tool: s.Tool, ForEach: w.marks.Replace(source), DependsOn: union(waits, nil)}
	if source != "" && s.Write && s.Serial {
		made.Concurrency = 1
	}
	if s.Shape != "{}" {
		made.Args = core.MapLeaves(shape, func(_ string, leaf any) any {
			i, _ := strconv.Atoi(string(leaf.(json.Number)))
			return w.argument(s.chosen(source, i))
		})
	}
	w.out = append(w.out, made)
	w.guard("check-"+made.ID, w.checks(s))
}

func (j *job) followsWrite(s *step) bool {
	return slices.ContainsFunc(j.Steps, func(earlier *step) bool { return earlier.Write && slices.Contains(s.After, earlier.Key) })
}

// maxGuard keeps a guard well within the length of an expression.
const maxGuard = 2000

// guard adds a step that holds all the conditions, and returns its id, if there are any.
func (w *writer) guard(id string, conditions []string) []string {
	if len(conditions) == 0 {
		return nil
	}
	all, n := w.marks.Replace(conditions[0]), 1
	for ; n < len(conditions) && len(all)+len(conditions[n]) < maxGuard && n < 24; n++ {
		all += " && " + w.marks.Replace(conditions[n])
	}
	waits := w.guard(core.Prefix(id, 52)+"-"+strconv.Itoa(len(conditions)-n), conditions[n:])
	w.out = append(w.out, written{ID: id, Guard: all, DependsOn: waits})
	return []string{id}
}

// chosen is the explanation that fills a hole. Guards see to it that the others agree.
func (s *step) chosen(source string, i int) string {
	if name := s.Holes[i].Param; name != "" {
		return "params." + name
	}
	explanations := s.Ways[source][i]
	if last := explanations[len(explanations)-1]; slices.Contains([]string{"=true", "=false", "=null", `=""`}, last) {
		return last
	}
	return explanations[0]
}

func (w *writer) argument(explanation string) any {
	text, fixed := strings.CutPrefix(explanation, constMark)
	if fixed && !strings.Contains(text, "{{") {
		return json.RawMessage(text)
	}
	// Only a list made with map has an item of its own.
	if !strings.Contains(text, ".map("+itemMark) {
		text = strings.ReplaceAll(text, itemMark, "item")
	}
	return "{{ " + w.marks.Replace(text) + " }}"
}

func (w *writer) fillProposal(s *step, shape any) any {
	var inline []string
	for i, h := range s.Holes {
		inline = append(inline, spanRef(i), "params."+h.Param)
	}
	naming := strings.NewReplacer(inline...)
	return core.MapLeaves(shape, func(_ string, leaf any) any {
		text, isText := leaf.(string)
		if digits, whole := strings.CutPrefix(text, firstMark); whole {
			i, _ := strconv.Atoi(digits)
			return w.argument(s.chosen("", i))
		} else if isText {
			return naming.Replace(text)
		}
		return leaf
	})
}
