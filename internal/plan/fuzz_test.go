package plan_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// Any text is refused as an invalid plan, or gives steps in an order that can run, however it is laid out.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		`{"steps": [{"id": "pay", "tool": "l.pay", "for_each": "steps.due.rows", "when": "item.n > 1", "args": {"n": "a {{ item.n }} b"}}, {"id": "due", "tool": "l.list"}], "answer": "{{ size(steps.pay) }}"}`,
		`{"steps": [{"id": "g", "for_each": "[1]", "steps": [{"id": "a", "tool": "l.a", "undo": {"tool": "l.b", "args": {"x": "{{ result.id }}"}}}, {"id": "s", "sleep": "90s"}]}]}`,
		`{"steps": [{"id": "a", "tool": "l.a", "show": {"k": "{{ '{{' }}"}, "recheck": {"tool": "l.b", "expect": "result.k == show.k"}}, {"id": "v", "value": "1", "depends_on": ["a"]}]}`,
		`{"steps": [{"id": "a", "value": "steps.b"}, {"id": "b", "value": "steps.a"}]}`, `{"steps": [], "steps": null}`, `[`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := plan.Parse(text)
		if err != nil {
			require.Equal(t, core.CodeInvalidPlan, core.CodeOf(err))
			return
		}
		var order []string
		for _, step := range parsed.Steps {
			for _, before := range step.After() {
				require.Contains(t, order, before, "step %s comes before one that it waits for", step.ID)
			}
			order = append(order, step.ID)
		}
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, text, "", "\t"))
		again, err := plan.Parse(indented.Bytes())
		require.NoError(t, err)
		require.True(t, slices.EqualFunc(again.Steps, order, func(step plan.Step, id string) bool { return step.ID == id }))
	})
}
