package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/admin"
	"countersign/internal/core"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

const backupVerify = `
[[boundary.tool_overrides]]
tool = "ledger.post_entry"
verify = { tool = "ledger.find_entry", args = "{'memo': args.memo}", applied = "result.posted > 0", not_applied = "result.posted == 0" }
`

func backupRefused(t *testing.T, s *rig.Service, containing string, args ...string) {
	t.Helper()
	printed := s.Admin(t).CLI(args...)
	assert.NotZero(t, printed.Code, "%q", args)
	assert.Contains(t, printed.Err, containing)
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	s, b := newLedger(t), newBank(t)
	s.Ledger.Add("find_entry", mcptest.Read, func(context.Context, json.RawMessage) (any, error) {
		return map[string]int{"posted": len(s.Ledger.Calls("post_entry"))}, nil
	})
	s.Serve(b.config("60s") + backupVerify)
	root := s.Admin(t)
	alice, bob := s.Pair(t)

	done := alice.Await(bankPay(alice, bob, bankPlain, "done"), core.StatusSucceeded)
	held, release := bankHolds()
	b.script("in flight", held)
	inFlight := bankPay(alice, bob, bankKeyed, "in flight")
	b.awaitCall(t, "in flight")
	cliOK(root, "killswitch", "on", "--source", "bank")
	cleared := alice.Await(bankPay(alice, bob, bankPlain, "cleared"), core.StatusPaused)
	cliOK(root, "killswitch", "on", "--source", "ledger")
	verifiable := alice.Await(alice.Run(postStep), core.StatusPaused)
	paidSince := alice.Run(bankStep("pay", bankPlain, "paid since"))
	untouched := alice.Run(bankStep("pay", bankPlain, "untouched"))
	alice.Do("POST", "/api/schedules", map[string]any{"name": "yearly", "cron": "0 9 1 1 *", "time_zone": "UTC", "plan": rig.Plan(balanceStep)})

	cliOK(root, "backup", "one.zip")
	info, err := os.Stat(filepath.Join(s.Dir, "one.zip"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	backupRefused(t, s, "replaces nothing", "backup", "one.zip")
	backupRefused(t, s, "holds no data", "backup", "two.zip", "--data", "elsewhere")
	backupRefused(t, s, "holds no data", "restore", "--in-place", "--data", "elsewhere")
	backupRefused(t, s, "in use", "restore", "one.zip")

	// The world moves on.
	release()
	cliOK(root, "killswitch", "off", "--source", "ledger")
	cliOK(root, "killswitch", "off", "--source", "bank")
	bob.Decide(paidSince, core.KindApprove, core.DecisionApprove)
	for _, task := range []core.Task{inFlight, cleared, paidSince, verifiable} {
		alice.Await(task, core.StatusSucceeded)
	}
	s.Stop()
	cliOK(root, "backup", "stopped.zip")
	backupRefused(t, s, "overwrites nothing", "restore", "one.zip")
	require.NoError(t, os.Rename(filepath.Join(s.Dir, "data"), filepath.Join(s.Dir, "lost")))

	whole, err := os.ReadFile(filepath.Join(s.Dir, "one.zip"))
	require.NoError(t, err)
	s.Write("cut.zip", string(whole[:len(whole)/2]))
	backupRefused(t, s, "cannot be read as a backup", "restore", "cut.zip")
	whole[len(whole)/2] ^= 1
	s.Write("damaged.zip", string(whole))
	backupRefused(t, s, "not a whole backup", "restore", "damaged.zip")

	assert.Contains(t, cliOK(root, "restore", "one.zip"), "1 schedule paused. Of 5 open tasks, 3 writes must be reconciled now")
	s.Start()
	assert.True(t, rig.Get[admin.Degradation](root, "/api/admin/degrade").KillSwitch)
	assert.Equal(t, done.Output, alice.Task(done).Output)
	for _, task := range []core.Task{inFlight, cleared} {
		assert.Contains(t, bob.Request(task, core.KindReconcile).Summary, "restored from a backup")
	}
	cliOK(root, "killswitch", "off")
	cliOK(root, "killswitch", "off", "--source", "ledger")
	alice.Await(verifiable, core.StatusSucceeded)
	assert.Len(t, s.Ledger.Calls("post_entry"), 1, "a read settled it, and nobody was asked")
	cliOK(root, "killswitch", "off", "--source", "bank")
	bob.Decide(paidSince, core.KindApprove, core.DecisionApprove)
	bob.Decide(untouched, core.KindApprove, core.DecisionApprove)
	for invoice, task := range map[string]core.Task{"in flight": inFlight, "cleared": cleared, "paid since": paidSince, "untouched": untouched} {
		assert.Equal(t, 1, b.reconcile(bob, task), invoice)
		assert.Len(t, b.calls(invoice), 1, invoice)
		cliOK(root, "audit", "evidence", task.ID, "-o", task.ID+".json")
		cliOK(root, "audit", "verify", task.ID+".json")
	}
	assert.Zero(t, b.reconcile(bob, bankPay(alice, bob, bankPlain, "new")))
	cliOK(root, "audit", "verify")

	t.Run("in place", func(t *testing.T) {
		waiting := alice.Run(bankStep("pay", bankPlain, "in place"))
		s.Stop()
		assert.Contains(t, cliOK(root, "restore", "--in-place"), "Of 1 open task")
		s.Start()
		cliOK(root, "killswitch", "off")
		bob.Decide(waiting, core.KindApprove, core.DecisionApprove)
		assert.Equal(t, 1, b.reconcile(bob, waiting))
	})
}
