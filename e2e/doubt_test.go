package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// doubt is a payment whose outcome the bank does not tell.
type doubt struct {
	*testing.T
	*bank
	alice, bob rig.Person
	invoice    string
}

// Each case waits out a claim's deadline. So all are begun before the first is judged.
func TestDoubtfulPayments(t *testing.T) {
	t.Parallel()
	s, b := newLedger(t), newBank(t)
	// It outlasts a local activity's budget, a workflow task's time-out and a heartbeat's.
	slow := mcptest.New(t)
	slow.Add("close_period", mcptest.Write, handle(func(struct{}) (any, error) { time.Sleep(8 * time.Second); return "closed", nil }))
	s.Serve(b.config("3s") + rig.Source("slow", slow, rig.Finance, "finance"))
	patient, _ := s.Pair(t)
	closing := patient.Start(tasks.Submission{Plan: rig.Plan(`{"id": "close", "tool": "slow.close_period"}`), Confirmed: true})
	cases := map[string]func(doubt) (judge func()){
		"a time-out proves nothing":                    doubtAfter(bankHangs(true), core.DecisionApplied),
		"a dropped connection proves nothing":          doubtAfter(bankAnswers(true, mcptest.ErrDrop), core.DecisionApplied),
		"a 500 proves nothing":                         doubtAfter(bankAnswers(true, mcptest.Status(500)), core.DecisionApplied),
		"a 504 proves nothing":                         doubtAfter(bankAnswers(true, mcptest.Status(504)), core.DecisionApplied),
		"not_applied sends it once more":               doubtAfter(bankAnswers(false, mcptest.ErrDrop), core.DecisionNotApplied),
		"not_applied frees only one attempt":           doubtTwice,
		"a late result settles it":                     doubtSettledLate,
		"a late result outranks a later refusal":       doubtOvertaken,
		"a key makes it safe to send again":            doubtWithKey,
		"a refusal of the second attempt is no proof":  doubtRefusedAgain,
		"a claim outlives its cancelled task":          doubtCancelled,
		"a cancelled task keeps the result of a write": doubtCancelledThenAnswered,
	}
	judges := map[string]func(){}
	for name, begin := range cases {
		alice, bob := s.Pair(t)
		judges[name] = begin(doubt{t, b, alice, bob, name})
		b.awaitCall(t, name)
	}
	for name, judge := range judges {
		t.Log(name)
		judge()
		assert.Equal(t, 1, b.paid(name), name)
	}
	patient.Await(closing, core.StatusSucceeded)
	assert.Len(t, slow.Requests(), 1, "a slow tool is not in doubt, and does not run again")
}

func (d doubt) pay(tool string, attempts ...bankAttempt) core.Task {
	d.script(d.invoice, attempts...)
	return bankPay(d.alice, d.bob, tool, d.invoice)
}

func doubtAfter(attempt bankAttempt, decision core.Decision) func(doubt) func() {
	return func(d doubt) func() {
		task := d.pay(bankPlain, attempt)
		return func() {
			request := d.bob.Request(task, core.KindReconcile)
			assert.Contains(d, request.Summary, "may or may not have happened")
			assert.Equal(d, bankArgs(d.invoice), string(request.Calls[0].Args))
			assert.Equal(d, core.CallUnknown, d.alice.Calls(task)[0].Status)
			assert.Len(d, d.calls(d.invoice), 1)
			d.alice.Refused(http.StatusForbidden, "", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: decision, Digest: request.Digest})
			d.bob.Refused(http.StatusUnprocessableEntity, "not_applied", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})

			d.bob.Vote(request, tasks.Ballot{Decision: decision})
			d.alice.Await(task, core.StatusSucceeded)
			assert.Len(d, d.calls(d.invoice), map[core.Decision]int{core.DecisionApplied: 1, core.DecisionNotApplied: 2}[decision])
		}
	}
}

func doubtTwice(d doubt) func() {
	task := d.pay(bankPlain, bankAnswers(false, mcptest.ErrDrop), bankAnswers(true, mcptest.ErrDrop))
	return func() {
		assert.Equal(d, 2, d.reconcile(d.bob, task))
		assert.Len(d, d.calls(d.invoice), 2)
	}
}

func doubtSettledLate(d doubt) func() {
	held, release := bankHolds()
	task := d.pay(bankPlain, held)
	return func() {
		request := d.bob.Request(task, core.KindReconcile)
		release()
		d.alice.Await(task, core.StatusSucceeded)
		assert.Equal(d, map[string]any{"paid": d.invoice}, d.alice.Calls(task)[0].Result)
		d.bob.Refused(http.StatusConflict, "settled", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionNotApplied, Digest: request.Digest})
		assert.Len(d, d.calls(d.invoice), 1)
	}
}

// Bob says not_applied too soon. The first attempt then works, and so the bank refuses the second.
func doubtOvertaken(d doubt) func() {
	first, release := bankHolds()
	refuse := make(chan struct{})
	task := d.pay(bankPlain, first, func(ctx context.Context, _ func()) error {
		select {
		case <-refuse:
		case <-ctx.Done():
		}
		return errors.New("it is already paid")
	})
	answers := func(n int) func() bool {
		return func() bool {
			return len(rig.List[core.AuditEvent](d.bob.Service.Admin(d), "/api/admin/audit?action=call.answered&task_id="+task.ID)) == n
		}
	}
	return func() {
		d.bob.Decide(task, core.KindReconcile, core.DecisionNotApplied)
		rig.Until(d, "the second attempt", func() bool { return len(d.calls(d.invoice)) == 2 })
		release()
		rig.Until(d, "the first answer", answers(1))
		close(refuse)
		rig.Until(d, "the second answer", answers(2))
		assert.Equal(d, map[core.CallStatus]int{core.CallSucceeded: 1}, d.alice.Await(task, core.StatusSucceeded).Calls)
	}
}

func doubtWithKey(d doubt) func() {
	task := d.pay(bankKeyed, bankAnswers(true, mcptest.ErrDrop))
	return func() {
		assert.Zero(d, d.reconcile(d.bob, task))
		calls := d.calls(d.invoice)
		require.Len(d, calls, 2)
		assert.Equal(d, calls[0], calls[1])
		assert.Contains(d, calls[0], fmt.Sprintf(`"request_id":%q`, core.IdempotencyKey(d.alice.Calls(task)[0].ID)))
	}
}

func doubtRefusedAgain(d doubt) func() {
	task := d.pay(bankKeyed, bankAnswers(true, mcptest.ErrDrop), bankAnswers(false, errors.New("it is already paid")))
	return func() {
		assert.Contains(d, d.bob.Request(task, core.KindReconcile).Summary, "it is already paid")
		assert.Equal(d, 1, d.reconcile(d.bob, task))
	}
}

func (d doubt) cancelInFlight(attempt bankAttempt) core.Task {
	task := d.pay(bankPlain, attempt)
	d.awaitCall(d.T, d.invoice)
	require.Equal(d, core.StatusCancelled, d.alice.Cancel(task).Status)
	return task
}

func doubtCancelled(d doubt) func() {
	task := d.cancelInFlight(bankHangs(true))
	return func() {
		d.bob.Decide(task, core.KindReconcile, core.DecisionApplied)
		assert.Equal(d, core.CallSucceeded, d.alice.Calls(task)[0].Status)
		assert.Equal(d, core.StatusCancelled, d.alice.Task(task).Status)
	}
}

func doubtCancelledThenAnswered(d doubt) func() {
	held, release := bankHolds()
	task := d.cancelInFlight(held)
	release()
	return func() {
		rig.Until(d, "the result", func() bool { return d.alice.Calls(task)[0].Status == core.CallSucceeded })
		assert.Equal(d, map[string]any{"paid": d.invoice}, d.alice.Calls(task)[0].Result)
		assert.Empty(d, d.bob.Inbox(task))
	}
}
