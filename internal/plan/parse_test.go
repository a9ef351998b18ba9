package plan_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan"
)

func planOf(steps ...string) []byte { return []byte(`{"steps": [` + strings.Join(steps, ",") + `]}`) }

func parse(t testing.TB, steps ...string) *plan.Plan {
	t.Helper()
	parsed, err := plan.Parse(planOf(steps...))
	require.NoError(t, err)
	return parsed
}

func object(t testing.TB, text string) map[string]any {
	t.Helper()
	value, err := core.Decode([]byte(text))
	require.NoError(t, err)
	return value.(map[string]any)
}

func ids(p *plan.Plan) (ids []string) {
	for _, step := range p.Steps {
		ids = append(ids, step.ID)
	}
	return ids
}

func TestParse(t *testing.T) {
	parsed := parse(t,
		`{"id": "note", "tool": "a.b", "depends_on": ["pay", "pay"], "args": {"x": ["{{ steps['the-rate'] }}"]}, "for_each": null}`,
		`{"id": "pay", "tool": "a.b", "for_each": "steps.due.rows.map(steps, steps.id)", "on_error": "continue"}`,
		`{"id": "due", "tool": "a.b"}`,
		`{"id": "the-rate", "tool": "a.b", "for_each": "{{ [1] }}", "concurrency": 2, "on_error": "stop"}`)
	require.Equal(t, []string{"due", "pay", "the-rate", "note"}, ids(parsed))
	due, pay, rate, note := parsed.Steps[0], parsed.Steps[1], parsed.Steps[2], parsed.Steps[3]
	assert.Equal(t, []string{"due"}, pay.Reads())
	assert.Equal(t, []string{"the-rate"}, note.Reads())
	assert.Equal(t, []string{"pay", "the-rate"}, note.After())
	assert.Equal(t, []int{1, 8, 2}, []int{due.Width(), pay.Width(), rate.Width()})
	assert.Equal(t, []bool{false, true, false}, []bool{due.Continues(), pay.Continues(), rate.Continues()})
}

func TestBadPlansAreRefused(t *testing.T) {
	with := func(keys string) []byte { return planOf(`{"id": "a", "tool": "s.t", ` + keys + `}`) }
	for want, data := range map[string][]byte{
		"not one whole JSON value":                             []byte(`{"steps": [`),
		"not valid JSON at byte 2":                             []byte(`{steps}`),
		"unexpected text after":                                append(with(`"args": {}`), '1'),
		"not valid UTF-8":                                      with("\"args\": {\"x\": \"\xff\"}"),
		"not a list":                                           []byte(`[]`),
		`unknown key "Steps"`:                                  []byte(`{"Steps": []}`),
		"at least one step":                                    planOf(),
		"steps[0]: must be an object, not a number":            planOf(`1`),
		"steps[0]: id is missing":                              planOf(`{"tool": "s.t"}`),
		"steps[0]: id must be a string of 1 to 64":             planOf(`{"id": "a/b", "tool": "s.t"}`),
		`step "a": a step needs one of`:                        planOf(`{"id": "a"}`),
		`step "a": tool must be the name`:                      planOf(`{"id": "a", "tool": "s.t\n"}`),
		`step "a": unknown key "Tool"; a step may have id,`:    planOf(`{"id": "a", "Tool": "s.t"}`),
		`step "a": another step has this id`:                   planOf(`{"id": "a", "tool": "s.t"}`, `{"id": "a", "tool": "s.t"}`),
		"steps[0].tool is given twice":                         with(`"tool": "s.u"`),
		"steps[0].args.x.n is given twice":                     with(`"args": {"x": {"n": 1, "\u006e": 2}}`),
		"args must be an object, not a list":                   with(`"args": []`),
		"for_each must be a string, not a list":                with(`"for_each": [1]`),
		"concurrency must be a whole number from 1 to 64":      with(`"for_each": "[1]", "concurrency": 65`),
		"concurrency needs for_each":                           with(`"concurrency": 2`),
		`on_error must be "stop" or "continue"`:                with(`"on_error": {}`),
		"depends_on must hold step ids":                        with(`"depends_on": [1]`),
		`step "a": there is no step "b"`:                       with(`"depends_on": ["b"]`),
		`step "a": there is no step "nope"`:                    with(`"args": {"x": "{{ has(steps.nope) }}"}`),
		"it waits for itself: a -> a":                          with(`"for_each": "steps.a"`),
		"name the step that is read":                           with(`"args": {"x": "{{ steps[params.which] }}"}`),
		`step "a": args.x: item has a value only`:              with(`"args": {"x": "{{ item }}"}`),
		`step "a": for_each: item has a value only`:            with(`"for_each": "item.rows"`),
		"args.x[1].y: the expression ends too soon (in {{ 1 +": with(`"args": {"x": [1, {"y": "a {{ 1 + }}"}]}`),
		"args.x: {{ is not closed":                             with(`"args": {"x": "{{ now }"}`),
		"args.x: the expression is empty":                      with(`"args": {"x": "{{}}"}`),
		"steps[0].args.x is nested more than 64 deep":          with(`"args": {"x": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`),
		"larger than 4 MiB":                                    with(`"args": {"x": "` + strings.Repeat("a", plan.MaxBytes) + `"}`),
		"up to 10000 expressions":                              with(`"args": {"x": "` + strings.Repeat("{{1}}", plan.MaxExpressions+1) + `"}`),
		"the limit is 1000":                                    planOf(slices.Repeat([]string{"{}"}, plan.MaxSteps+1)...),
		`step "b": it waits for itself: b -> c -> b`: planOf(`{"id": "a", "tool": "s.t", "depends_on": ["b"]}`,
			`{"id": "b", "tool": "s.t", "depends_on": ["c"]}`, `{"id": "c", "tool": "s.t", "args": {"x": "{{ steps.b }}"}}`),
	} {
		_, err := plan.Parse(data)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, core.CodeInvalidPlan, core.CodeOf(err), want)
	}
}

func TestOrderIsTopologicalAndStable(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		steps := make([]string, 1+random.IntN(20))
		for i := range steps {
			earlier := []string{}
			for range min(i, random.IntN(4)) {
				earlier = append(earlier, fmt.Sprint("s", random.IntN(i)))
			}
			list, _ := json.Marshal(earlier)
			steps[i] = fmt.Sprintf(`{"id": "s%d", "tool": "a.b", "depends_on": %s}`, i, list)
		}
		random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		parsed := parse(t, steps...)
		require.Len(t, parsed.Steps, len(steps))
		for i, step := range parsed.Steps {
			require.Subset(t, ids(parsed)[:i], step.After())
		}

		stored, err := json.Marshal(parsed)
		require.NoError(t, err)
		again, err := plan.Parse(stored)
		require.NoError(t, err)
		require.Equal(t, ids(parsed), ids(again))
	}
}

func TestBadStepsOfEachKindAreRefused(t *testing.T) {
	for want, step := range map[string]string{
		"a step needs one of":                          `{"id": "a", "value": "1", "sleep": "1s"}`,
		"args needs tool":                              `{"id": "a", "value": "1", "args": {}}`,
		"every needs until":                            `{"id": "a", "tool": "s.t", "every": "1s"}`,
		"schema needs ask or input":                    `{"id": "a", "tool": "s.t", "schema": {}}`,
		"timeout must be a duration":                   `{"id": "a", "tool": "s.t", "until": "true", "timeout": "-1s"}`,
		"paginate is wrong: next is missing":           `{"id": "a", "tool": "s.t", "paginate": {"arg": "c", "items": "rows"}}`,
		`undo is wrong: unknown key "expect"`:          `{"id": "a", "tool": "s.t", "undo": {"tool": "s.u", "expect": "true"}}`,
		"go with neither":                              `{"id": "a", "tool": "s.t", "until": "true", "undo": {"tool": "s.u"}}`,
		"result, args and show have values only":       `{"id": "a", "tool": "s.t", "when": "result.ok"}`,
		"the schema is invalid":                        `{"id": "a", "ask": "?", "schema": {"type": 7}}`,
		`step "g": there is no step "b" in reach`:      `{"id": "g", "steps": [{"id": "a", "value": "steps.b"}, {"id": "b", "value": "1"}]}`,
		`step "b": there is no step "a" in reach`:      `{"id": "g", "steps": [{"id": "a", "value": "1"}]}, {"id": "b", "value": "steps.a"}`,
		`step "g": another step has this id`:           `{"id": "g", "steps": [{"id": "g", "value": "1"}]}`,
		`step "g": it waits for itself`:                `{"id": "g", "steps": [{"id": "a", "value": "steps.g"}]}`,
		`step "a": value: item has a value only under`: `{"id": "g", "steps": [{"id": "a", "value": "item"}]}`,
		"groups may nest 4 deep":                       `{"id": "a", "steps": [{"id": "b", "steps": [{"id": "c", "steps": [{"id": "d", "steps": [{"id": "e", "steps": [{"id": "f", "value": "1"}]}]}]}]}]}`,
	} {
		_, err := plan.Parse(planOf(step))
		assert.ErrorContains(t, err, want)
	}
}

func TestKeyedByJoinsLongLists(t *testing.T) {
	join := parse(t, `{"id": "a", "for_each": "lists.range(20000)", "value": "lists.range(20000).map(n, {'id': n, 'twice': 2 * n}).keyedBy('id')[string(item)].twice"}`)
	kept, _, err := join.Steps[0].Fill(plan.Scope{})
	require.NoError(t, err)
	assert.Equal(t, json.Number("39998"), kept[19999].Value)

	_, _, err = parse(t, `{"id": "a", "value": "[{'id': 'x'}, {'id': 'x'}].keyedBy('id')"}`).Steps[0].Fill(plan.Scope{})
	assert.ErrorContains(t, err, "item 2 needs")
}
