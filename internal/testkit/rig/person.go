package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/auth"
	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/modeltest"
)

// Person is a user within one test, which fails if a request that should work does not.
type Person struct {
	ID, Key string
	T       testing.TB
	Service *Service
}

// Admin is the first admin.
func (s *Service) Admin(t testing.TB) Person { return Person{auth.AdminID, AdminKey, t, s} }

var people atomic.Int64

// User creates a user whose id begins with name. It is unique, so that tests can share a service.
func (s *Service) User(t testing.TB, name string, namespace core.Namespace, roles ...string) Person {
	t.Helper()
	wanted := auth.NewUser{ID: fmt.Sprint(name, people.Add(1)), Roles: roles, Namespaces: []core.Namespace{namespace}}
	return Person{wanted.ID, Post[auth.Enrolled](s.Admin(t), "/api/admin/users", wanted).Key, t, s}
}

// Pair creates a requester with the role finance and an approver, both in Finance.
func (s *Service) Pair(t testing.TB) (alice, bob Person) {
	t.Helper()
	return s.User(t, "alice", Finance, "finance"), s.User(t, "bob", Finance, core.RoleApprover)
}

// Client calls the API as the person.
func (p Person) Client() client.Client { return client.Client{URL: p.Service.URL(), Key: p.Key} }

// A body that is a string is sent as it is.
func raw(body any) any {
	if text, isText := body.(string); isText {
		return []byte(text)
	}
	return body
}

// Call makes a request that must succeed.
func Call[Reply any](p Person, method, path string, body any) Reply {
	p.T.Helper()
	reply, err := client.Call[Reply](p.T.Context(), p.Client(), method, path, raw(body))
	require.NoError(p.T, err, "%s %s", method, path)
	return reply
}

// Get is Call with GET.
func Get[Reply any](p Person, path string) Reply {
	p.T.Helper()
	return Call[Reply](p, http.MethodGet, path, nil)
}

// Post is Call with POST.
func Post[Reply any](p Person, path string, body any) Reply {
	p.T.Helper()
	return Call[Reply](p, http.MethodPost, path, body)
}

// List returns every page of a list.
func List[Item any](p Person, path string) []Item {
	p.T.Helper()
	items, err := client.List[Item](p.T.Context(), p.Client(), path, 0)
	require.NoError(p.T, err, path)
	return items
}

// Do makes a request that must succeed, and drops its reply.
func (p Person) Do(method, path string, body any) {
	p.T.Helper()
	Call[any](p, method, path, body)
}

// Try makes a request, and returns its status (200 for any success) and its error's message.
func (p Person) Try(method, path string, body any) (status int, message string) {
	p.T.Helper()
	reply, err := p.Client().Open(p.T.Context(), method, path, raw(body))
	if refusal, refused := errors.AsType[*client.Refusal](err); refused {
		return refusal.Status, refusal.Cause.Message
	}
	require.NoError(p.T, err)
	require.NoError(p.T, reply.Close())
	return http.StatusOK, ""
}

// Refused asserts that a request gets a status, with a message that holds a text.
func (p Person) Refused(status int, containing, method, path string, body any) {
	p.T.Helper()
	got, message := p.Try(method, path, body)
	require.Equal(p.T, status, got, "%s %s: %s", method, path, message)
	require.Contains(p.T, message, containing)
}

// Plan is the JSON of a plan with these steps.
func Plan(steps ...string) json.RawMessage {
	return json.RawMessage(`{"steps": [` + strings.Join(steps, ",") + `]}`)
}

// Start submits a task and returns at once.
func (p Person) Start(submission tasks.Submission) core.Task {
	p.T.Helper()
	return Post[core.Task](p, "/api/tasks", submission)
}

// Submit returns a new task once it is no longer running.
func (p Person) Submit(submission tasks.Submission) core.Task {
	p.T.Helper()
	return Post[core.Task](p, "/api/tasks?wait="+Patience.String(), submission)
}

// Run submits a plan that is confirmed in advance.
func (p Person) Run(steps ...string) core.Task {
	p.T.Helper()
	return p.Submit(tasks.Submission{Plan: Plan(steps...), Confirmed: true})
}

// Ask submits a request in words, which the model answers with turns.
func (p Person) Ask(text string, turns ...modeltest.Turn) core.Task {
	p.T.Helper()
	p.Service.Model.Script(text, turns...)
	return p.Submit(tasks.Submission{Input: text})
}

// Task returns a task as it stands now.
func (p Person) Task(task core.Task) core.Task {
	p.T.Helper()
	return Get[core.Task](p, "/api/tasks/"+task.ID)
}

// Cancel ends a task.
func (p Person) Cancel(task core.Task) core.Task {
	p.T.Helper()
	return Post[core.Task](p, "/api/tasks/"+task.ID+"/cancel", nil)
}

// Retry reopens a failed task.
func (p Person) Retry(task core.Task) core.Task {
	p.T.Helper()
	return Post[core.Task](p, "/api/tasks/"+task.ID+"/retry", nil)
}

// Await waits for a task to have a status, and fails if it ends with another.
func (p Person) Await(task core.Task, status core.Status) core.Task {
	p.T.Helper()
	Until(p.T, "the status "+string(status), func() bool {
		task = p.Task(task)
		return task.Status == status || task.Status.Final()
	})
	require.Equal(p.T, status, task.Status, "error: %+v; output: %s", task.Error, task.Output)
	return task
}

// Calls returns a task's calls.
func (p Person) Calls(task core.Task) []core.CallView {
	p.T.Helper()
	return List[core.CallView](p, "/api/tasks/"+task.ID+"/calls?limit=1000")
}

// Inbox returns the open requests of a task that the person may decide.
func (p Person) Inbox(task core.Task) []core.Request {
	p.T.Helper()
	return List[core.Request](p, "/api/approvals?task_id="+task.ID)
}

// Request waits for a request that the person may decide.
func (p Person) Request(task core.Task, kind core.Kind) (found core.Request) {
	p.T.Helper()
	Until(p.T, "a request to "+string(kind), func() bool {
		now := p.Service.Admin(p.T).Task(task)
		for _, found = range p.Inbox(task) {
			if found.Kind == kind {
				return true
			}
		}
		require.False(p.T, now.Status.Final() && kind != core.KindReconcile, "it ended as %s with no request to %s: %+v", now.Status, kind, now.Error)
		return false
	})
	return found
}

// DecisionPath is where votes on a request go.
func DecisionPath(request core.Request) string { return "/api/approvals/" + request.ID + "/decision" }

// Vote decides on a request, under its own digest.
func (p Person) Vote(request core.Request, ballot tasks.Ballot) core.Request {
	p.T.Helper()
	ballot.Digest = request.Digest
	return Post[core.Request](p, DecisionPath(request), ballot)
}

// Decide waits for a request and votes on it. It returns the request as it was shown.
func (p Person) Decide(task core.Task, kind core.Kind, decision core.Decision) core.Request {
	p.T.Helper()
	request := p.Request(task, kind)
	p.Vote(request, tasks.Ballot{Decision: decision})
	return request
}

// Printed is what a command wrote, and its exit code.
type Printed struct {
	Out, Err string
	Code     int
}

// Command is a client command of the person's. One with no key relies on the data folder.
func (p Person) Command(args ...string) *exec.Cmd {
	cmd := p.Service.Command(args...)
	cmd.Env = append(cmd.Env, "COUNTERSIGN_KEY="+p.Key)
	return cmd
}

// CLI runs Command with no terminal.
func (p Person) CLI(args ...string) Printed {
	p.T.Helper()
	return Capture(p.T, p.Command(args...))
}

// Capture runs a command to its end.
func Capture(t testing.TB, cmd *exec.Cmd) Printed {
	t.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	require.NoError(t, cmd.Start())
	defer time.AfterFunc(2*Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return Printed{out.String(), errs.String(), cmd.ProcessState.ExitCode()}
}
