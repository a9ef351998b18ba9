package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

func TestPayments(t *testing.T) {
	t.Parallel()
	runScenarios(t, newLedger(t).Serve(""), map[string]scenario{
		"a payment needs two people and keeps its digits": twoPeople,
	})
}

func twoPeople(t *testing.T, s *rig.Service, _, bob rig.Person) {
	carol := s.User(t, "carol", rig.Finance, "finance", core.RoleApprover)
	task := carol.Ask("Pay the big invoice", modeltest.Call("ledger__pay_invoice", payment), modeltest.Say("Paid."))
	require.Equal(t, core.StatusWaiting, task.Status)
	assert.Empty(t, bob.Inbox(task), "approvers are asked only once the requester has confirmed")
	confirmed := carol.Decide(task, core.KindConfirm, core.DecisionApprove)
	assert.Contains(t, confirmed.Summary, "amount = 90071992547409.93, invoice_id = 12345678901234567891 (from the model alone)")

	request := bob.Request(task, core.KindApprove)
	yes := tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest}
	carol.Refused(http.StatusForbidden, "someone else must approve", http.MethodPost, rig.DecisionPath(request), yes)
	bob.Refused(http.StatusConflict, "digest", http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: confirmed.Digest})
	assert.Empty(t, sentBy(s.Ledger, carol, "pay_invoice"))

	bob.Vote(request, yes)
	task = carol.Await(task, core.StatusSucceeded)
	assert.Equal(t, "Paid.", task.Output)
	assert.Equal(t, core.Usage{ModelCalls: 2, InputTokens: 2 * modeltest.InputTokens, OutputTokens: 2 * modeltest.OutputTokens}, task.Usage)
	assert.Equal(t, []string{payment}, sentBy(s.Ledger, carol, "pay_invoice"))
	bob.Refused(http.StatusConflict, "closed", http.MethodPost, rig.DecisionPath(request), yes)
}
