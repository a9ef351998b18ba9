package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func TestREST(t *testing.T) {
	t.Parallel()
	runScenarios(t, newLedger(t).Serve(""), map[string]scenario{
		"every route needs a key, and admin routes an admin": restGuarded,
		"an Idempotency-Key gives one task":                  restIdempotent,
		"wait holds the reply while the task runs":           restWait,
		"events carry tokens as they come, and resume":       restEvents,
		"a cancel loses no text that was shown":              restCancelKeepsText,
		"lists come in pages":                                restPages,
		"a bad request gets a 4xx that says why":             restRefusals,
		"a body is read as people send it":                   restAsSent,
		"a task is hidden from those it does not concern":    restHidden,
		"a key is rotated":                                   usersRotate,
		"a user is disabled":                                 usersDisable,
		"a key holds less than its user":                     usersNarrowed,
		"an admin stays within their namespace":              usersDelegated,
		"bad users are refused":                              usersRefusals,
	})
}

// restSend makes a request with exactly these headers.
func restSend(t *testing.T, s *rig.Service, method, path, body string, headers ...string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	require.NoError(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func restGuarded(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var document struct {
		Paths map[string]map[string]struct{ Security []map[string]any }
	}
	_, text := restSend(t, s, http.MethodGet, "/openapi.json", "")
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	require.Greater(t, len(document.Paths), 20)
	var open []string
	for route, methods := range document.Paths {
		for method, operation := range methods {
			method, path := strings.ToUpper(method), regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, "x")
			if slices.ContainsFunc(operation.Security, func(needs map[string]any) bool { return len(needs) == 0 }) {
				open = append(open, route)
				continue
			}
			for _, headers := range [][]string{
				nil, {"Authorization", "Bearer wrong"}, {"Authorization", "Basic " + rig.AdminKey},
				{"X-User-Tag", "admin"}, {"X-Agent-Id", "admin", "X-Agent-Key", "wrong"},
			} {
				status, reply := restSend(t, s, method, path, "{}", headers...)
				assert.Equal(t, http.StatusUnauthorized, status, "%s %s with %q", method, route, headers)
				assert.Contains(t, reply, `"code":"unauthenticated"`)
			}
			if strings.HasPrefix(route, "/api/admin/") {
				alice.Refused(http.StatusForbidden, "needs the role admin", method, path, "{}")
			}
		}
	}
	assert.Equal(t, []string{"/health"}, open)
	assert.True(t, strings.HasPrefix(s.URL(), "http://127.0.0.1:"), "the default address is loopback")
}

func restIdempotent(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	submit := func(p rig.Person, step string) (core.Task, error) {
		return client.Post[core.Task](t.Context(), p.Client().With("Idempotency-Key", "run-7"), "/api/tasks", tasks.Submission{Plan: rig.Plan(step), Confirmed: true})
	}
	ids := make([]string, 12)
	var racing sync.WaitGroup
	for i := range ids {
		racing.Go(func() {
			task, err := submit(alice, postStep)
			assert.NoError(t, err)
			ids[i] = task.ID
		})
	}
	racing.Wait()
	require.Len(t, slices.Compact(ids), 1)
	alice.Await(core.Task{ID: ids[0]}, core.StatusSucceeded)

	again, err := submit(alice, `{"args":{"memo":"rent"},"tool":"ledger.post_entry","id":"post"}`)
	require.NoError(t, err)
	assert.Equal(t, ids[0], again.ID, "the order of keys does not make another body")
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 1)
	_, err = submit(alice, balanceStep)
	assert.Equal(t, core.CodeConflict, core.CodeOf(err))
	other, err := submit(s.User(t, "carol", rig.Finance, "finance"), postStep)
	require.NoError(t, err)
	assert.NotEqual(t, ids[0], other.ID, "each user has their own keys")
}

// restHeld starts a task whose model has said the first third of text.
func restHeld(alice rig.Person, text string) (core.Task, *modeltest.Gate) {
	turn, gate := modeltest.Hold(modeltest.Say(text))
	alice.Service.Model.Script("Say "+text, turn)
	task := alice.Start(tasks.Submission{Input: "Say " + text})
	rig.Receive(alice.T, "the model's first words", gate.Reached())
	return task, gate
}

func restWait(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task, gate := restHeld(alice, "slowly")
	assert.Equal(t, core.StatusRunning, rig.Get[core.Task](alice, "/api/tasks/"+task.ID+"?wait=50ms").Status)
	go gate.Release()
	assert.Equal(t, "slowly", rig.Get[core.Task](alice, "/api/tasks/"+task.ID+"?wait=10m").Output)

	for _, wait := range []string{"30", "-1s", "11m"} {
		alice.Refused(http.StatusUnprocessableEntity, "such as 30s", http.MethodPost, "/api/tasks?wait="+wait, tasks.Submission{Plan: rig.Plan(balanceStep)})
	}
	assert.Len(t, rig.List[core.Task](alice, "/api/tasks"), 1, "a refused wait submits nothing")
}

// restFollow reads events after a number, up to the first of a type or else to the end.
func restFollow(p rig.Person, task core.Task, after int64, until string) (events []core.Event, text string) {
	for event, err := range p.Client().Events(p.T.Context(), task.ID, after) {
		require.NoError(p.T, err)
		if events = append(events, event); event.Type == core.EventText {
			var data core.TextEvent
			require.NoError(p.T, json.Unmarshal(event.Data, &data))
			text += data.Text
		}
		if event.Type == until {
			break
		}
	}
	return events, text
}

func restEvents(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task, gate := restHeld(alice, "one\ntwo\n三四五\n")
	first, early := restFollow(alice, task, 0, core.EventText)
	assert.Equal(t, "one\n", early)
	gate.Release()
	rest, late := restFollow(alice, task, first[len(first)-1].Seq, "")
	assert.Equal(t, "two\n三四五\n", late)

	whole, _ := restFollow(alice, task, 0, "")
	assert.Equal(t, append(first, rest...), whole)
	for i, event := range whole {
		assert.EqualValues(t, i+1, event.Seq)
	}
	assert.JSONEq(t, `{"status": "succeeded", "output": "one\ntwo\n三四五\n"}`, string(whole[len(whole)-1].Data))
}

func restCancelKeepsText(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task, _ := restHeld(alice, "never to be finished")
	_, shown := restFollow(alice, task, 0, core.EventText)
	alice.Cancel(task)
	events, kept := restFollow(alice, task, 0, "")
	assert.Equal(t, shown, kept)
	assert.Contains(t, string(events[len(events)-1].Data), `"status":"cancelled"`)
}

func restPages(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	var started []string
	for count := range 5 {
		started = append(started, alice.Submit(tasks.Submission{Plan: rig.Plan(runSteps(count+1, "")...)}).ID)
	}
	ids := func(path, field string) (found []string) {
		for _, item := range rig.List[map[string]any](alice, path) {
			found = append(found, fmt.Sprint(item[field]))
		}
		return found
	}
	assert.Len(t, rig.Get[core.Page[core.Task]](alice, "/api/tasks?limit=2").Items, 2)
	assert.Nil(t, rig.Get[core.Page[core.Task]](alice, "/api/tasks?limit=5").Next)
	assert.Equal(t, started, ids("/api/approvals?limit=2", "task_id"))
	slices.Reverse(started)
	assert.Equal(t, started, ids("/api/tasks?limit=2&status=waiting", "id"))
	assert.Empty(t, ids("/api/tasks?status=failed", "id"))
	assert.Equal(t, []string{"due", "pay", "pay", "pay", "pay", "pay"}, ids("/api/tasks/"+started[0]+"/calls?limit=4", "step"))
	assert.Equal(t, ids("/api/tools", "name"), ids("/api/tools?limit=1", "name"))
}

func restRefusals(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	for _, c := range []struct {
		status     int
		says, body string
	}{
		{400, "body is required", ``},
		{400, "unexpected end", `{"input": "pay`},
		{400, "UTF-8", "{\"input\": \"caf\xe9\"}"},
		{400, "depth", `{"plan": ` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}`},
		{422, "expected object", `["pay"]`},
		{422, "body.imput", `{"imput": "pay"}`},
		{422, "body.input", `{"input": 7}`},
		{422, "exactly one of", `{}`},
		{422, "exactly one of", `{"input": "  "}`},
		{422, "exactly one of", `{"input": "pay", "skill": "pay-vendor"}`},
		{422, "confirmed cannot go with input", `{"input": "pay", "confirmed": true}`},
		{422, "params must be a JSON object", `{"plan": ` + string(rig.Plan(balanceStep)) + `, "params": [1]}`},
		{422, "not a namespace", `{"input": "pay", "namespace": "org//acme"}`},
		{422, `no tool named "ledger.invented"`, `{"plan": {"steps": [{"id": "a", "tool": "ledger.invented"}]}}`},
		{422, `"account"`, `{"plan": {"steps": [{"id": "a", "tool": "ledger.get_balance"}]}}`},
		{403, "not at or below", `{"input": "pay", "namespace": "org/acme"}`},
		{413, "the limit is", `{"input": "` + strings.Repeat("a", tasks.MaxInput+1) + `"}`},
		{413, "too large", `{"input": "` + strings.Repeat("a", 32<<20) + `"}`},
	} {
		status, message := alice.Try(http.MethodPost, "/api/tasks", c.body)
		assert.Equal(t, c.status, status, "%.80s: %s", c.body, message)
		assert.Contains(t, message, c.says, "%.80s", c.body)
	}
	assert.Empty(t, rig.List[core.Task](alice, "/api/tasks"))
	alice.Refused(http.StatusUnprocessableEntity, "query.limit", http.MethodGet, "/api/tasks?limit=0", nil)
	alice.Refused(http.StatusUnprocessableEntity, "query.state", http.MethodGet, "/api/tasks?state=failed", nil)
	alice.Refused(http.StatusNotFound, "there is no task", http.MethodGet, "/api/tasks/%00%ff%2f", nil)
	alice.Refused(http.StatusNotFound, "/openapi.json lists the routes", http.MethodGet, "/api/task", nil)
	alice.Refused(http.StatusMethodNotAllowed, "DELETE", http.MethodDelete, "/api/tasks", nil)
	s.Admin(t).Refused(http.StatusRequestEntityTooLarge, "too large", http.MethodPost, "/api/admin/users", `{"id": "`+strings.Repeat("a", 1<<20)+`"}`)
}

func restAsSent(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	body := `{"plan": ` + string(rig.Plan(balanceStep)) + "}\r\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(body, ""), "\x00") + "\x00"
	for _, sent := range []string{body, "\ufeff" + body, utf16} {
		status, reply := restSend(t, s, http.MethodPost, "/api/tasks?wait=1m", sent, "Authorization", "bearer "+alice.Key, "Content-Type", "application/x-www-form-urlencoded")
		assert.Equal(t, http.StatusCreated, status)
		assert.Contains(t, reply, "1204.50")
	}
	assert.Equal(t, core.StatusSucceeded, alice.Submit(tasks.Submission{Input: "a NUL \x00 is no fault"}).Status)
}

func restHidden(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	read, paid := alice.Run(balanceStep), alice.Run(payStep)
	for person, hidden := range map[rig.Person][]core.Task{
		bob: {read},
		s.User(t, "carol", rig.Finance, "finance"):                            {read, paid},
		s.User(t, "dave", "org/acme/dept/hr", "admin", "auditor", "approver"): {read, paid},
	} {
		for _, task := range hidden {
			for _, part := range []string{"", "/calls", "/events", "/requests"} {
				person.Refused(http.StatusNotFound, "there is no task", http.MethodGet, "/api/tasks/"+task.ID+part, nil)
			}
			person.Refused(http.StatusNotFound, "there is no task", http.MethodPost, "/api/tasks/"+task.ID+"/cancel", nil)
			assert.Empty(t, person.Inbox(task))
		}
		assert.Len(t, rig.List[core.Task](person, "/api/tasks?requester="+alice.ID), 2-len(hidden))
	}
	assert.Len(t, rig.List[core.Task](s.User(t, "erin", "org/acme", core.RoleAuditor), "/api/tasks?requester="+alice.ID), 2)
}
