package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// stepWith returns the step "pay", in a plan that also has a step "due".
func stepWith(t testing.TB, keys string) plan.Step {
	return parse(t, `{"id": "due", "tool": "s.t"}`, `{"id": "pay", "tool": "s.t", `+keys+`}`).Steps[1]
}

func sampleScope(t testing.TB) plan.Scope {
	return plan.Scope{
		Params: object(t, `{"vendor": "深圳 <Acme>"}`),
		Steps:  object(t, `{"due": {"note": "{{ user.id }}", "rows": [{"id": 1, "amount": 1.10}, {"id": 2, "amount": 12345678901234567891}, {"id": 3}]}}`),
		User:   map[string]any{"id": "alice", "roles": []string{"finance"}},
		Now:    time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC),
	}
}

// expand returns the arguments of each of a tool step's calls.
func expand(step plan.Step, scope plan.Scope) ([]map[string]any, error) {
	kept, _, err := step.Fill(scope)
	calls := make([]map[string]any, len(kept))
	for i, filled := range kept {
		calls[i] = filled.Args
	}
	return calls, err
}

func expandJSON(t *testing.T, step plan.Step) string {
	t.Helper()
	calls, err := expand(step, sampleScope(t))
	require.NoError(t, err)
	encoded, err := core.Encode(calls)
	require.NoError(t, err)
	return string(encoded)
}

func TestExpand(t *testing.T) {
	for keys, want := range map[string]string{
		`"args": null`: `[{}]`,
		`"args": {"a": 1.10, "b": "}} {", "{{ c }}": [{}, ""]}`:                        `[{"a":1.10,"b":"}} {","{{ c }}":[{},""]}]`,
		`"args": {"a": "{{ steps.due.rows[0] }}", "b": [{"c": "{{user.roles}}"}]}`:     `[{"a":{"amount":1.10,"id":1},"b":[{"c":["finance"]}]}]`,
		`"args": {"a": "{{ params.vendor }}: {{ 1.10 }}{{ [true, null] }} {{ now }}"}`: `[{"a":"深圳 <Acme>: 1.10[true,null] 2027-01-02T03:04:05Z"}]`,
		`"args": {"a": " {{ 1 }}"}`:                                                                 `[{"a":" 1"}]`,
		`"args": {"a": "{{{'x': {'y': '}}'}}}}", "b": "{{ '{{' }} x }}"}`:                           `[{"a":{"x":{"y":"}}"}},"b":"{{ x }}"}]`,
		`"args": {"a": "{{ steps.due.note }}", "b": "see {{ steps.due.note }}"}`:                    `[{"a":"{{ user.id }}","b":"see {{ user.id }}"}]`,
		`"for_each": "steps.due.rows.filter(r, has(r.amount))", "args": {"n": "{{ item.amount }}"}`: `[{"n":1.10},{"n":12345678901234567891}]`,
		`"for_each": "[]", "args": {"n": "{{ item }}"}`:                                             `[]`,
	} {
		assert.Equal(t, want, expandJSON(t, stepWith(t, keys)), keys)
	}
}

func TestExpandErrorsNameStepItemAndCause(t *testing.T) {
	scope := sampleScope(t)
	scope.Params = map[string]any{"text": strings.Repeat("a", 1<<20)}
	for keys, want := range map[string]string{
		`"for_each": "steps.due.rows", "args": {"n": ["{{ item.amount }}"]}`:                           `step "pay": item 3 of 3: args.n[0]: there is no field "amount" (in {{ item.amount }})`,
		`"args": {"n": "x {{ 1 / 0 }}"}`:                                                               `step "pay": args.n: division by zero`,
		`"for_each": "steps.due"`:                                                                      `step "pay": for_each: it gives an object, not a list`,
		`"for_each": "lists.range(100001)"`:                                                            "100001 items, and the limit is 100000",
		`"for_each": "lists.range(200)", "args": {"n": "{{ params.text }}"}`:                           "item 128 of 200: the step's arguments come to more than 128 MiB",
		`"for_each": "lists.range(1000)", "args": {"n": "{{ params.text.startsWith(string(item)) }}"}`: "the step does too much work",
	} {
		_, err := expand(stepWith(t, keys), scope)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, core.CodeStepFailed, core.CodeOf(err))
	}
	_, err := expand(plan.Step{ID: "a", Args: map[string]any{"x": "{{ 1 }}"}}, scope)
	assert.ErrorContains(t, err, "not made by Parse or Literal")
}

func TestTheCallerMayChangeExpandedArgs(t *testing.T) {
	for _, step := range []plan.Step{stepWith(t, `"args": {"a": 1}`), plan.Literal("pay", "s.t", object(t, `{"a": 1}`))} {
		calls, err := expand(step, plan.Scope{})
		require.NoError(t, err)
		calls[0]["request_id"] = "key"
		assert.Equal(t, `[{"a":1}]`, expandJSON(t, step))
		assert.Equal(t, object(t, `{"a": 1}`), step.Args)
	}
}

func TestLiteralArgsStayData(t *testing.T) {
	const args = `{"a":"{{ user.id }}","b":[{"c":"{{{{{ }} {"},"{{"],"n":1.10}`
	step := plan.Literal("call", "s.t", object(t, args))
	assert.Equal(t, "["+args+"]", expandJSON(t, step))
	assert.Empty(t, step.After())
	assert.Equal(t, "[{}]", expandJSON(t, plan.Literal("bare", "s.t", nil)))
}

const largeRun = `"for_each": "steps.due.filter(i, i.status == 'open')", "args": {"id": "{{ item.id }}", "amount": "{{ item.amount }}",
	"memo": "{{ item.id }} of {{ sum(steps.due.map(i, i.amount)) }}"}`

func invoices(count int) plan.Scope {
	rows := make([]any, count)
	for i := range rows {
		rows[i] = map[string]any{"id": fmt.Sprint("INV-", i), "status": "open", "amount": json.Number("1.10")}
	}
	return plan.Scope{Steps: map[string]any{"due": rows}}
}

func TestTheLargestRunFits(t *testing.T) {
	calls, err := expand(stepWith(t, largeRun), invoices(plan.MaxItems))
	require.NoError(t, err)
	require.Len(t, calls, plan.MaxItems)
	assert.Equal(t, object(t, `{"id": "INV-99999", "amount": 1.10, "memo": "INV-99999 of 110000.00"}`), calls[plan.MaxItems-1])
}

func BenchmarkExpand(b *testing.B) {
	step := stepWith(b, largeRun)
	for _, count := range []int{10_000, 100_000} {
		scope := invoices(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				_, err := expand(step, scope)
				require.NoError(b, err)
			}
		})
	}
}
