package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

func groupStep(items, more string, steps ...string) string {
	return `{"id": "each", "for_each": "` + items + `", "steps": [` + strings.Join(steps, ",") + `]` + more + `}`
}

func undoneBy(id string) string {
	return `"undo": {"tool": "ledger.act", "args": {"id": "` + id + `"}}`
}

// evidenceHolds checks a task's bundle offline, which holds the ledger to the audit log.
func evidenceHolds(t *testing.T, p rig.Person, task core.Task) {
	t.Helper()
	printed := p.CLI("audit", "evidence", task.ID)
	require.Zero(t, printed.Code, printed.Err)
	p.Service.Write(task.ID+".json", printed.Out)
	printed = p.CLI("audit", "verify", task.ID+".json")
	assert.Zero(t, printed.Code, printed.Out+printed.Err)
}

func TestGroups(t *testing.T) {
	runInWorkshop(t, "", map[string]scenario{
		"items run in order, on one request":               groupsInOrder,
		"reads that writes need are made before it":        groupsLookAhead,
		"groups nest, and have a value":                    groupsNest,
		"a struck-out line takes the rest of its item":     groupsStruck,
		"a value or a left-out step keeps the order":       groupsPassThrough,
		"a dropped call can still be struck out":           groupsStrikeDropped,
		"an undo that was not cleared yet is still made":   groupsUndoAfterRetry,
		"a failed item is retried alone":                   groupsRetry,
		"a failure undoes everything, backwards":           groupsUndoAll,
		"with continue, only the failed item is undone":    groupsUndoItem,
		"an undo that reads the result is asked for":       groupsLateUndo,
		"a failed undo stops the undoing":                  groupsUndoFails,
		"an item that cannot be filled in stops all first": groupsBadItem,
	})
}

func groupsInOrder(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("['a', 'b', 'c']", `, "when": "item != 'b'"`,
		actStep("drain", "{{ item }}1", undoneBy("{{ item }}-1")), `{"id": "check", "tool": "ledger.look", "until": "true"}`, actStep("restart", "{{ item }}2")))})
	request := alice.Request(task, core.KindConfirm)
	assert.Len(t, request.Calls, 6)
	assert.Equal(t, request.Calls[0].ID, request.Calls[1].Undoes)
	assert.Equal(t, []core.LeftOut{{Step: "each", When: "item != 'b'", Count: 1, Items: []string{`"b"`}}}, request.LeftOut)
	assert.Empty(t, sentBy(s.Ledger, alice, "look"))

	alice.Vote(request, tasks.Ballot{Decision: core.DecisionApprove})
	task = alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, "a1 a2 c1 c2", acted(s, alice))
	assert.Equal(t, map[core.CallStatus]int{core.CallSucceeded: 6, core.CallSkipped: 2}, task.Calls)
	assert.Equal(t, map[string]string{"each": "succeeded", "drain": "succeeded", "drain:undo": "skipped", "check": "succeeded", "restart": "succeeded"}, stepStatuses(alice, task))
	evidenceHolds(t, alice, task)
}

func groupsLookAhead(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("lists.range(20)", "",
		`{"id": "order", "tool": "ledger.look", "args": {"n": "{{ item * 2 }}"}}`, actStep("pay", "{{ steps.order.n }}", `"when": "item < 19"`)))})
	assert.Len(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls, 19)
	assert.Contains(t, alice.Await(task, core.StatusSucceeded).Output, "pay (ledger.act): 19 succeeded; 1 left out")
	assert.Equal(t, "0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 32 34 36", acted(s, alice))
	assert.Len(t, sentBy(s.Ledger, alice, "look"), 20)
}

func groupsNest(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Run(`{"id": "sep", "value": "'-'"}`, groupStep("['x', 'y']", "", `{"id": "site", "value": "item"}`,
		`{"id": "hosts", "for_each": "[1, 2]", "steps": [`+actStep("go", "{{ steps.site }}{{ steps.sep }}{{ item }}")+`]}`),
		`{"id": "last", "value": "steps.each.map(e, e.hosts.map(h, h.go.id))"}`)
	assert.Contains(t, task.Output, `last: [["x-1","x-2"],["y-1","y-2"]]`)
	assert.Equal(t, "x-1 x-2 y-1 y-2", acted(s, alice))
}

func groupsStruck(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("['a', 'b']", "", actStep("drain", "{{ item }}1"), actStep("restart", "{{ item }}2")))})
	request := alice.Request(task, core.KindConfirm)
	alice.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: []string{request.Calls[0].ID}})
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, "b1 b2", acted(s, alice))
}

func groupsRetry(t *testing.T, s *rig.Service, _, _ rig.Person) {
	for _, test := range []struct{ more, first string }{{"", "a1 a2 b1"}, {`, "on_error": "continue"`, "a1 a2 b1 c1 c2"}} {
		alice, _ := s.Pair(t)
		var mended atomic.Bool
		s.Ledger.Add("act", mcptest.Write, handle(func(args struct{ ID string }) (any, error) {
			if args.ID == "b1" && !mended.Load() {
				return nil, errors.New("not now")
			}
			return args, nil
		}))
		task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("['a', 'b', 'c']", test.more, actStep("one", "{{ item }}1"), actStep("two", "{{ item }}2")))})
		alice.Decide(task, core.KindConfirm, core.DecisionApprove)
		task = alice.Await(task, core.StatusFailed)
		assert.Equal(t, `step "each[2].one": 1 call of ledger.act failed: not now`, task.Error.Message)
		assert.Equal(t, test.first, acted(s, alice))

		mended.Store(true)
		alice.Retry(task)
		assert.Equal(t, map[core.CallStatus]int{core.CallSucceeded: 6}, alice.Await(task, core.StatusSucceeded).Calls)
		assert.Len(t, sentBy(s.Ledger, alice, "act"), 7)
	}
}

func groupsUndoAll(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(
		actStep("open", "{{ item }}", `"for_each": "['p', 'q']", "concurrency": 1`, undoneBy("-{{ item }}")),
		groupStep("['a', 'bad', 'c']", `, "depends_on": ["open"]`, actStep("drain", "d{{ item }}", undoneBy("-{{ args.id }}")), actStep("restart", "{{ item }}", undoneBy("-{{ item }}"))))})
	assert.Contains(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Summary, "Only to undo these if the plan fails")
	task = alice.Await(task, core.StatusFailed)
	assert.Equal(t, "p q da a dbad bad -dbad -a -da -q -p", acted(s, alice))
	assert.Contains(t, task.Error.Message, "were undone")
	alice.Refused(http.StatusConflict, "undone", http.MethodPost, "/api/tasks/"+task.ID+"/retry", nil)
	evidenceHolds(t, alice, task)
}

func groupsUndoItem(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Run(groupStep("['a', 'bad', 'c']", `, "on_error": "continue"`,
		actStep("drain", "d{{ item }}", undoneBy("-d{{ item }}")), actStep("restart", "{{ item }}"), actStep("enable", "e{{ item }}")))
	assert.Equal(t, core.StatusFailed, task.Status)
	assert.Equal(t, "da a ea dbad bad -dbad dc c ec", acted(s, alice))
}

func groupsLateUndo(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(actStep("book", "a", undoneBy("-{{ result.id }}{{ steps.book.id }}")), actStep("then", "bad", `"depends_on": ["book"]`))})
	assert.Len(t, alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls, 2)
	assert.JSONEq(t, `{"id": "-aa"}`, string(alice.Decide(task, core.KindConfirm, core.DecisionApprove).Calls[0].Args))
	alice.Await(task, core.StatusFailed)
	assert.Equal(t, "a bad -aa", acted(s, alice))
}

func groupsUndoFails(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Run(groupStep("[1]", "", actStep("one", "a", undoneBy("-a")), actStep("two", "b", undoneBy("bad undo")), actStep("three", "bad")))
	assert.Equal(t, "a b bad bad undo", acted(s, alice))
	assert.Contains(t, task.Error.Message, `Undoing it failed too, and stopped there: step "each[1].two:undo"`)
}

func groupsBadItem(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	steps := []string{actStep("one", "{{ 'a' + string(item) }}"), actStep("two", "{{ 6 / item }}")}
	task := alice.Run(groupStep("[1, 2, 0]", "", steps...))
	assert.Contains(t, task.Error.Message, `in each[3], step "two"`)
	assert.Empty(t, acted(s, alice))

	assert.Equal(t, core.StatusFailed, alice.Run(groupStep("[1, 0, 2]", `, "on_error": "continue"`, steps...)).Status)
	assert.Equal(t, "a1 6 a2 3", acted(s, alice))
}

func groupsPassThrough(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("['a', 'b']", "",
		actStep("drain", "{{ item }}1"), `{"id": "ask", "input": "Drained?"}`, `{"id": "two", "value": "2"}`, actStep("never", "x", `"when": "false"`), actStep("restart", "{{ item }}2")))})
	request := alice.Request(task, core.KindConfirm)
	alice.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: []string{request.Calls[0].ID}})
	question := alice.Request(task, core.KindInput)
	assert.Equal(t, "b1", acted(s, alice))
	alice.Vote(question, tasks.Ballot{Decision: core.DecisionAnswer, Comment: "yes"})
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, "b1 b2", acted(s, alice))
}

func groupsStrikeDropped(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var up atomic.Bool
	s.Ledger.Add("look", mcptest.Read, handle(func(args struct{ ID string }) (any, error) {
		return map[string]bool{"up": up.Load() || args.ID == "b"}, nil
	}))
	task := alice.Submit(tasks.Submission{Plan: rig.Plan(groupStep("['a', 'b']", `, "on_error": "continue"`,
		`{"id": "wait", "tool": "ledger.look", "args": {"id": "{{ item }}"}, "until": "result.up", "timeout": "50ms"}`, actStep("pay", "{{ item }}")))})
	request := alice.Request(task, core.KindConfirm)
	rig.Until(t, "the first item to fail", func() bool { return alice.Task(task).Calls[core.CallNotSent] == 1 })
	alice.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: []string{request.Calls[0].ID}})
	alice.Await(task, core.StatusFailed)
	up.Store(true)
	alice.Retry(task)
	alice.Await(task, core.StatusSucceeded)
	assert.Equal(t, "b", acted(s, alice))
}

func groupsUndoAfterRetry(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.SetDown(true)
	defer s.Model.SetDown(false)
	task := alice.Await(alice.Run(actStep("book", "a", undoneBy("-a")), `{"id": "view", "ask": "Is it right?", "depends_on": ["book"]}`, `{"id": "right", "guard": "steps.view == 'yes'"}`), core.StatusFailed)
	s.Model.SetDown(false)
	alice.Retry(task)
	assert.Contains(t, alice.Await(task, core.StatusFailed).Error.Message, "were undone")
	assert.Equal(t, "a -a", acted(s, alice))
}
