package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/app"
	"countersign/internal/audit"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

func TestAudit(t *testing.T) {
	t.Parallel()
	s := newLedger(t).Serve("")
	runScenarios(t, s, map[string]scenario{
		"a payment run is found and proved":    auditOfAPaymentRun,
		"evidence follows a retry":             auditOfARetry,
		"evidence follows a reconciliation":    auditOfAReconciliation,
		"evidence of a denial hides its cause": auditOfADenial,
	})
	t.Run("a database put back is reported", func(t *testing.T) { auditAfterARestore(t, s) })
}

func auditJSON[Reply any](p rig.Person, code int, args ...string) (reply Reply) {
	p.T.Helper()
	printed := p.CLI(append([]string{"audit", "--json"}, args...)...)
	require.Equal(p.T, code, printed.Code, printed)
	require.NoError(p.T, json.Unmarshal([]byte(printed.Out), &reply))
	return reply
}

// auditEvidence exports a task, checks the file, and holds its calls' statuses to the ledger's.
func auditEvidence(p rig.Person, task core.Task) string {
	t, file := p.T, task.ID+".json"
	t.Helper()
	require.Equal(t, rig.Printed{}, p.CLI("audit", "evidence", task.ID, "-o", file))
	key := rig.List[audit.SigningKey](p.Service.Admin(t), "/api/admin/audit/keys")[0]
	report := auditJSON[audit.EvidenceReport](p, 0, "verify", file, "--key", key.Fingerprint)
	assert.Equal(t, task.Status, report.Status)

	data, err := os.ReadFile(filepath.Join(p.Service.Dir, file))
	require.NoError(t, err)
	var bundle struct{ Calls []audit.Call }
	require.NoError(t, json.Unmarshal(data, &bundle))
	calls := p.Calls(task)
	require.Len(t, bundle.Calls, len(calls))
	for i, call := range calls {
		assert.Equal(t, call.Status, bundle.Calls[i].Status, call.ID)
	}
	return string(data)
}

func auditOfAPaymentRun(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	s.Ledger.Add("pay_invoice", mcptest.Dangerous, mcptest.Returns(map[string]any{"receipt": map[string]string{"api_key": "plain-secret-value"}}))
	task := alice.Run(runSteps(3, "")...)
	request := bob.Request(task, core.KindApprove)
	bob.Vote(request, tasks.Ballot{Decision: core.DecisionApprove, Skip: []string{request.Calls[0].ID}, Comment: "not the first"})
	task = alice.Await(task, core.StatusSucceeded)

	auditor, outsider := s.User(t, "ida", rig.Finance, core.RoleAuditor), s.User(t, "otto", "org/other", core.RoleAuditor)
	found := auditJSON[[]core.AuditEvent](auditor, 0, "--value", "2.1", "--tool", "pay_invoice", "--actor", alice.ID)
	require.Len(t, found, 1)
	assert.Equal(t, task.ID, found[0].TaskID)
	assert.Contains(t, auditor.CLI("audit", "--task", task.ID, "--action", "request.voted").Out, bob.ID)
	assert.Empty(t, rig.List[core.AuditEvent](outsider, "/api/admin/audit?task_id="+task.ID))
	outsider.Refused(http.StatusNotFound, "no task", http.MethodGet, "/api/tasks/"+task.ID+"/evidence", nil)
	alice.Refused(http.StatusForbidden, "auditor", http.MethodGet, "/api/admin/audit", nil)
	auditor.Refused(http.StatusUnprocessableEntity, "since must be a day", http.MethodGet, "/api/admin/audit?since=3/4/27", nil)
	auditor.Refused(http.StatusForbidden, "admin", http.MethodPost, "/api/admin/audit/acknowledge", audit.Excuse{Problems: []string{"x"}, Reason: "x"})

	bundle := auditEvidence(bob, task)
	assert.NotContains(t, bundle, "plain-secret-value")
	assert.Contains(t, bundle, `"voter":"`+bob.ID+`","roles":["approver"]`)
	s.Write("edited.json", strings.ReplaceAll(bundle, "not the first", "all fine"))
	edited := bob.CLI("audit", "verify", "edited.json")
	assert.Equal(t, 1, edited.Code)
	assert.Contains(t, edited.Out, "The bundle FAILS verification")
	assert.Contains(t, edited.Out, "had the status "+string(task.Status))
}

func auditOfARetry(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	var tries atomic.Int64
	s.Ledger.Add("post_entry", mcptest.Write, handle(func(struct{}) (any, error) {
		if tries.Add(1) == 1 {
			return nil, errors.New("the period is closed")
		}
		return "posted", nil
	}))
	task := alice.Await(alice.Run(postStep), core.StatusFailed)
	alice.Retry(task)
	assert.Contains(t, auditEvidence(alice, alice.Await(task, core.StatusSucceeded)), "the period is closed")
}

func auditOfAReconciliation(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Ledger.Add("post_entry", mcptest.Write, mcptest.Fails(mcptest.Status(http.StatusBadGateway)))
	task := alice.Start(tasks.Submission{Plan: rig.Plan(postStep), Confirmed: true})
	alice.Decide(task, core.KindReconcile, core.DecisionApplied)
	assert.Contains(t, auditEvidence(alice, alice.Await(task, core.StatusSucceeded)), `"decision":"applied"`)
}

func auditOfADenial(t *testing.T, _ *rig.Service, alice, _ rig.Person) {
	task := alice.Run(`{"id": "post", "tool": "ledger.post_entry", "args": {"password": "c0rrect-h0rse", "memo": "use c0rrect-h0rse"}}`)
	assert.NotContains(t, auditEvidence(alice, alice.Await(task, core.StatusDenied)), "c0rrect-h0rse")
}

func auditAfterARestore(t *testing.T, s *rig.Service) {
	admin, database := s.Admin(t), app.PostgresDir(filepath.Join(s.Dir, "data"))
	assert.Contains(t, admin.CLI("audit", "verify").Out, "The audit log verifies.")
	s.Stop()
	require.NoError(t, exec.Command("cp", "-a", database, database+".backup").Run())
	rotated := auditJSON[[]audit.SigningKey](admin, 0, "key", "rotate", filepath.Join("data", audit.KeyFileName))
	s.Start()
	assert.Equal(t, rotated[0], auditJSON[[]audit.SigningKey](admin, 0, "key")[0])
	s.User(t, "forgotten", rig.Finance, "finance")
	s.Stop()

	require.NoError(t, os.RemoveAll(database))
	require.NoError(t, os.Rename(database+".backup", database))
	s.Start()
	problems := auditJSON[audit.LogReport](admin, 1, "verify").Problems
	require.Len(t, problems, 1)
	assert.Equal(t, audit.LogCut, problems[0].Kind)
	explained := admin.CLI("audit", "acknowledge", problems[0].ID, "-m", "restored after a disk failure")
	assert.Zero(t, explained.Code)
	assert.Contains(t, explained.Out, "restored after a disk failure")
}
