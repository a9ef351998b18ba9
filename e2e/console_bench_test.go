package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// consoleFill stores n copies of a real task, each with its two requests, their votes, a call and a conversation.
// Alice has every other one, in 50 namespaces. The rest are replays of a learned skill.
// One in 100 has failed, and one in 50 has left a request open.
func consoleFill(b *testing.B, db rig.Database, n int, task core.Task, skill string) {
	const copyID = `'00000000-0000-7000-8000-' || lpad(i::text, 12, '0')`
	const whose = `CASE WHEN i % 2 = 0 THEN 'alice' ELSE 'clerk' || i % 97 END`
	const where = `'` + rig.Finance + `/unit/u' || i / 2 % 50`
	for _, copies := range []struct{ table, of, changes string }{
		{"tasks", "id = $1", `'id', ` + copyID + `, 'requester', ` + whose + `, 'namespace', ` + where +
			`, 'skill', CASE WHEN i % 2 = 0 THEN '' ELSE '` + skill + `' END` +
			`, 'status', CASE WHEN i % 100 = 0 THEN 'failed' ELSE 'succeeded' END, 'created_at', now() - ($2 - i) * interval '5 min', 'ended_at', now() - ($2 - i) * interval '5 min'`},
		{"requests", "task_id = $1", `'id', ` + copyID + ` || kind, 'task_id', ` + copyID + `, 'requester', ` + whose + `, 'namespace', ` + where +
			`, 'status', CASE WHEN i % 50 = 0 AND kind = 'approve' THEN 'open' ELSE status END`},
		{"votes", "i % 50 <> 0 AND request_id IN (SELECT id FROM requests WHERE task_id = $1)",
			`'request_id', ` + copyID + ` || CASE voter WHEN 'alice' THEN 'confirm' ELSE 'approve' END`},
		{"calls", "task_id = $1", `'task_id', ` + copyID + `, 'fingerprint', md5(i::text)`},
		{"conversations", "$1 <> ''", `'id', ` + copyID + `, 'name', i::text, 'turn', ` + copyID},
	} {
		rig.Query[string](b, db, fmt.Sprintf(`INSERT INTO %[1]s SELECT (copied).* FROM (
			SELECT json_populate_record(original, json_build_object(%[3]s)) AS copied
			FROM %[1]s original, generate_series(1, $2::int) i WHERE %[2]s OFFSET 0) copies`,
			copies.table, copies.of, copies.changes), task.ID, n)
	}
	rig.Query[string](b, db, `VACUUM ANALYZE`)
}

// consoleMedian reports the median and the slowest of the times that measure returns.
func consoleMedian(b *testing.B, name string, measure func() time.Duration) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			times = append(times, measure())
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
	})
}

func BenchmarkConsoleStored(b *testing.B) {
	db := rig.NewDatabase(b)
	d := newConsoleDesk(b, db.Table())
	admin, alice, bob := d.Admin(b), d.person(b, "alice", "finance"), d.person(b, "bob", core.RoleApprover)
	stranger := d.User(b, "stranger", "org/other", core.RoleApprover, core.RoleAuditor)
	d.Model.Script("Pay it", modeltest.Call("bank__pay_invoice", payment), modeltest.Say("Paid."))
	alice.Do(http.MethodPost, "/api/chat", `{"message": "Pay it"}`)
	task := rig.List[core.Task](alice, "/api/tasks")[0]
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	request := bob.Decide(task, core.KindApprove, core.DecisionApprove)
	consoleFill(b, db, 100_000, alice.Await(task, core.StatusSucceeded), consoleTeach(alice).Skill)
	require.Greater(b, rig.Query[int](b, db, `SELECT count(*) FROM tasks`)[0], 100_000)
	admin.Do(http.MethodPut, "/api/admin/quota", `{"namespace": "`+rig.Finance+`", "daily_tool_calls": 1000000}`)

	get := func(who string, person rig.Person, name, path string) {
		consoleMedian(b, "list/"+who+"/"+name, func() time.Duration {
			began := time.Now()
			person.Do(http.MethodGet, path, nil)
			return time.Since(began)
		})
	}
	for who, person := range map[string]rig.Person{"admin": admin, "requester": alice, "approver": bob, "stranger": stranger} {
		for name, query := range map[string]string{
			"all": "", "failed": "&status=failed", "no status": "&status=expired", "no requester": "&requester=nobody",
			"no namespace": "&namespace=org/none", "oldest": "&cursor=00000000-0000-7000-8000-000000000100",
		} {
			get(who, person, "tasks "+name, "/api/tasks?limit=50"+query)
		}
		get(who, person, "inbox", "/api/approvals?lines=false&limit=50")
	}
	get("requester", alice, "conversations", "/api/sessions?limit=30")
	get("admin", admin, "savings", "/api/admin/learned")
	get("admin", admin, "quotas", "/api/admin/quota")

	for _, visit := range []struct {
		who   rig.Person
		pages [][3]string
	}{
		{alice, [][3]string{{"chat", "/chat/default", ".answer"}, {"tasks", "/tasks", "tbody"}, {"task", "/tasks/" + task.ID, ".graph"}}},
		{bob, [][3]string{{"inbox", "/inbox", ".request-row"}, {"request", "/requests/" + request.ID, "tbody"}}},
		{admin, [][3]string{
			{"skills", "/skills", ".bars"}, {"sources", "/admin", "tbody"}, {"users", "/admin/users", "tbody"},
			{"quotas", "/admin/quotas", "tbody"}, {"audit", "/admin/audit", "tbody"},
		}},
	} {
		tab := d.open(visit.who, "/schedules")
		for _, page := range visit.pages {
			consoleMedian(b, "page/"+page[0], func() time.Duration { return tab.timeOpening(page[1], page[2]) })
		}
		for _, page := range visit.pages {
			consoleMedian(b, "reload/"+page[0], func() time.Duration { return tab.timeLoading(page[1], page[2]) })
		}
		first := visit.pages[0]
		consoleMedian(b, "first visit/"+first[0], func() time.Duration { tab.ClearCache(); return tab.timeLoading(first[1], first[2]) })
		tab.Go("about:blank")
	}
}

func BenchmarkConsoleLines(b *testing.B) {
	d := newConsoleDesk(b, "")
	alice, bob := d.Pair(b)
	path := "/requests/" + bob.Request(alice.Run(consoleRun(10_000)...), core.KindApprove).ID
	tab := d.open(bob, "/schedules")
	consoleMedian(b, "open", func() time.Duration { return tab.timeOpening(path, ".decide") })
	const first = `$("tbody tr").innerText`
	change := func(name, act string) {
		consoleMedian(b, name, func() time.Duration { return tab.timed(`window.before = `+first+`; `+act, first+` !== window.before`) })
	}
	change("next page", `$(".pager button:last-child").click()`)
	change("order", `$("button.sort").click()`)
	consoleMedian(b, "strike out", func() time.Duration {
		return tab.timed(`window.before = $(".remainder").innerText; $(".line input").click()`, `$(".remainder").innerText !== window.before`)
	})
	change("search", `const box = $("[name=search]"); box.value = box.value === "77" ? "8" : "77"; box.dispatchEvent(new Event("input"))`)
}
