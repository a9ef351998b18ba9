package audit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
)

func (p *process) searchAll(caller core.Principal, query Query, limit int) (events []core.AuditEvent) {
	for cursor := new(""); cursor != nil; {
		page, err := p.Search(p.t.Context(), caller, query, store.Paging{Limit: limit, Cursor: *cursor})
		require.NoError(p.t, err)
		require.True(p.t, page.Next == nil || len(page.Items) == limit)
		events, cursor = append(events, page.Items...), page.Next
	}
	return events
}

func ids(events []core.AuditEvent) (list []int64) {
	for _, event := range events {
		list = append(list, event.ID)
	}
	return list
}

func TestSearchAgreesWithAPlainFilter(t *testing.T) {
	p, random := newProcess(t), rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for batch := range 35 {
		acts := make([]store.Act, 100)
		for i := range acts {
			acts[i] = store.Act{
				Actor: pick("alice", "bob"), Action: pick("call.judged", "call.denied"), TaskID: pick("", "t1", "t2"),
				Tool: pick("", "ledger.pay", "bank.pay", "bank.list"), Namespace: core.Namespace(pick("*", "org", "org/a", "org/a/x", "org/ab")),
				Detail: store.Detail{"args": store.Detail{"lines": []string{pick("acme", "bolt", "core")}}},
			}
		}
		require.NoError(t, p.write(acts...))
		if batch == 20 {
			p.tamper(`SELECT setval('audit_id_seq', 9000)`)
		}
	}
	all := p.searchAll(admin, Query{}, 1000)
	require.Len(t, all, 3501)
	p.seal()
	p.requireSound()

	for range 150 {
		query := Query{
			Actor: pick("", "", "alice", "nobody"), Action: pick("", "call.denied"), TaskID: pick("", "", "t1"),
			Tool: pick("", "", "pay", "bank.pay"), Value: pick("", "acme"),
		}
		since, until := time.Time{}, time.Now()
		if random.IntN(2) == 0 {
			since = all[1700+random.IntN(1800)].At
			query.Since = since.Format(time.RFC3339Nano)
		}
		if random.IntN(2) == 0 {
			until = all[random.IntN(1500)].At
			query.Until = until.Format(time.RFC3339Nano)
		}
		caller := person("eve", core.RoleAuditor, core.Namespace(pick("*", "org", "org/a", "else")), core.Namespace(pick("else", "org/ab")))
		want := slices.DeleteFunc(slices.Clone(all), func(e core.AuditEvent) bool {
			is := func(asked string, have ...string) bool { return asked == "" || slices.Contains(have, asked) }
			_, bare, _ := strings.Cut(e.Tool, ".")
			return !is(query.Actor, e.Actor) || !is(query.Action, e.Action) || !is(query.TaskID, e.TaskID) || !is(query.Tool, e.Tool, bare) ||
				!strings.Contains(string(e.Detail), query.Value) || e.At.Before(since) || !e.At.Before(until) || !caller.Reaches(e.Namespace)
		})
		require.Equal(t, ids(want), ids(p.searchAll(caller, query, 40+random.IntN(500))), "%+v %v", query, caller.Namespaces)
	}
	assert.Empty(t, p.searchAll(person("bob", core.RoleApprover, core.Everywhere), Query{}, 10))
}

func TestSearchByValueAndDay(t *testing.T) {
	p := newProcess(t)
	lines := make([]string, 500)
	for i := range lines {
		lines[i] = fmt.Sprint("INV-", i)
	}
	args := store.Detail{"amount": json.Number("1250.50"), "to": store.Detail{"name": "Müller GmbH"}, "lines": lines, "password": "hunter2-hunter2"}
	require.NoError(t, p.write(store.Act{Actor: "a\x00\xff", Action: "call.judged", Detail: store.Detail{"args": args}}))
	p.requireSound()
	for value, want := range map[string]int{"1250.5": 1, "1.2505e3": 1, "MÜLLER gmbh": 1, "inv-499": 1, "1250": 0, "Müller": 0, "hunter2-hunter2": 0} {
		assert.Len(t, p.searchAll(admin, Query{Value: value}, 10), want, value)
	}
	day := p.searchAll(admin, Query{}, 10)[0].At
	today := day.Format(time.DateOnly)
	assert.Len(t, p.searchAll(admin, Query{Action: "call.judged", Since: today, Until: today}, 10), 1)
	assert.Empty(t, p.searchAll(admin, Query{Action: "call.judged", Until: day.AddDate(0, 0, -1).Format(time.DateOnly)}, 10))

	for _, query := range []Query{{Since: "03/04/2027"}, {Until: "2027-01-31T09:30:00"}, {Since: "2027-02-01", Until: "2027-01-01"}} {
		_, err := p.Search(t.Context(), admin, query, store.Paging{Limit: 1})
		assert.Equal(t, core.CodeInvalid, core.CodeOf(err), query)
	}
	_, err := p.Search(t.Context(), admin, Query{}, store.Paging{Limit: 1, Cursor: "x"})
	assert.Equal(t, core.CodeInvalid, core.CodeOf(err))
}

func TestSecretsAreMaskedAtAnyDepth(t *testing.T) {
	p := newProcess(t)
	const secret = "c0rrect-h0rse-battery"
	inString := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	wraps := []func(any) any{
		func(v any) any { return v },
		func(v any) any { return store.Detail{"a": []any{1, store.Detail{"b": v}}} },
		func(v any) any { return inString([]any{v}) },
		func(v any) any { return store.Detail{"body": inString(store.Detail{"inner": inString([]any{v})})} },
	}
	for name, c := range map[string]struct {
		value  any
		hidden string
		known  []string
	}{
		"by key":          {store.Detail{"apiKey": secret}, secret, nil},
		"under a key":     {store.Detail{"credentials": store.Detail{"x": []string{secret}}}, secret, nil},
		"a number":        {store.Detail{"password": 99887766}, "99887766", nil},
		"repeated":        {store.Detail{"password": secret, "note": "use " + secret}, secret, nil},
		"by value":        {"sent with " + modelSecret + ".", modelSecret, nil},
		"as a key":        {store.Detail{modelSecret: 1}, modelSecret, nil},
		"known to a task": {"it is " + secret, secret, []string{secret}},
		"by shape":        {"postgres://app:" + secret + "@db/books", secret, nil},
	} {
		for depth, wrap := range wraps {
			detail := store.Detail{"result": wrap(c.value), "note": "INV-7"}
			require.NoError(t, p.write(store.Act{Actor: "alice", Action: "test", Detail: detail, Secrets: c.known}))
			stored := string(p.searchAll(admin, Query{}, 100)[0].Detail)
			assert.NotContains(t, stored, c.hidden, "%s at depth %d", name, depth)
			assert.Contains(t, stored, core.Masked)
			assert.Contains(t, stored, "INV-7")
		}
	}
}

func TestAToolCannotBlankTheLogsOwnFields(t *testing.T) {
	p := newProcess(t)
	detail := store.Detail{"call": "task-17.1", "status": "succeeded"}
	require.NoError(t, p.write(store.Act{Actor: "alice", Action: "test", Detail: detail, Secrets: []string{"task-17", "succeeded", "status"}}))
	assert.JSONEq(t, `{"call": "task-17.1", "status": "succeeded"}`, string(p.searchAll(admin, Query{}, 100)[0].Detail))
}
