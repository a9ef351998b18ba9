package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/backup"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// A fixture is a backup, and beside it who and what is in it. A release keeps its own for good.
const (
	upgradeFolder  = "testdata/releases"
	upgradeRelease = "1"
	upgradeAsk     = "Post the rent, across an upgrade"
	// The requests must still be open whenever this test runs.
	upgradeRules = `
[[boundary.rules]]
tool = "bank.*"
then = "approve"
expires = "876000h"

[[boundary.rules]]
tool = "ledger.post_entry"
then = "confirm"
expires = "876000h"

[[boundary.tool_overrides]]
tool = "bank.pay_plain"
once_per = "args.invoice"
`
)

type upgradeCast struct {
	// Keys are by user.
	Keys       map[string]string
	Alice, Bob string
	// Tasks are by what they wait for.
	Tasks map[string]string
}

func upgradeService(t *testing.T) (*rig.Service, *bank) {
	s, b := newLedger(t), newBank(t)
	s.Model.Script(upgradeAsk, modeltest.Call("ledger__post_entry", `{"memo":"rent"}`), modeltest.Say("It is posted."))
	s.Write("agent.toml", s.Config(b.config("3s")+upgradeRules))
	return s, b
}

func upgradeRecord(t *testing.T) {
	s, b := upgradeService(t)
	s.Start()
	alice, bob := s.Pair(t)
	cast := upgradeCast{Keys: map[string]string{alice.ID: alice.Key, bob.ID: bob.Key}, Alice: alice.ID, Bob: bob.ID, Tasks: map[string]string{}}
	cast.Tasks["nothing"] = alice.Await(bankPay(alice, bob, bankPlain, "done"), core.StatusSucceeded).ID
	cast.Tasks["confirm"] = alice.Await(alice.Submit(tasks.Submission{Input: upgradeAsk}), core.StatusWaiting).ID
	cast.Tasks["approve"] = alice.Await(alice.Run(balanceStep, bankStep("pay", bankPlain, "approve")), core.StatusWaiting).ID
	b.script("reconcile", bankHangs(false))
	doubted := bankPay(alice, bob, bankPlain, "reconcile")
	cast.Tasks["reconcile"] = bob.Request(doubted, core.KindReconcile).TaskID
	cliOK(s.Admin(t), "killswitch", "on", "--source", "bank")
	cast.Tasks["switch"] = alice.Await(bankPay(alice, bob, bankKeyed, "switch"), core.StatusPaused).ID
	s.Stop()

	name, err := filepath.Abs(filepath.Join(upgradeFolder, upgradeRelease))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(upgradeFolder, 0o755))
	require.NoError(t, os.RemoveAll(name+".zip"))
	cliOK(s.Admin(t), "backup", name+".zip")
	text, err := json.MarshalIndent(cast, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(name+".json", append(text, '\n'), 0o644))
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	if *historyRecord {
		upgradeRecord(t)
	}
	fixtures, _ := filepath.Glob(upgradeFolder + "/*.zip")
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) { upgradeFrom(t, fixture) })
	}
}

func upgradeFrom(t *testing.T, fixture string) {
	text, err := os.ReadFile(fixture[:len(fixture)-len("zip")] + "json")
	require.NoError(t, err)
	var cast upgradeCast
	require.NoError(t, json.Unmarshal(text, &cast))
	s, b := upgradeService(t)
	_, err = backup.Unpack(t.Context(), fixture, filepath.Join(s.Dir, "data"))
	require.NoError(t, err)
	s.Start()
	person := func(id string) rig.Person { return rig.Person{ID: id, Key: cast.Keys[id], T: t, Service: s} }
	task := func(awaiting string) core.Task { return core.Task{ID: cast.Tasks[awaiting]} }
	root, alice, bob := s.Admin(t), person(cast.Alice), person(cast.Bob)

	alice.Await(task("switch"), core.StatusPaused)
	cliOK(root, "killswitch", "off", "--source", "bank")
	alice.Decide(task("confirm"), core.KindConfirm, core.DecisionApprove)
	bob.Decide(task("approve"), core.KindApprove, core.DecisionApprove)
	bob.Decide(task("reconcile"), core.KindReconcile, core.DecisionNotApplied)
	for awaiting, id := range cast.Tasks {
		alice.Await(task(awaiting), core.StatusSucceeded)
		cliOK(root, "audit", "evidence", id, "-o", id+".json")
		cliOK(root, "audit", "verify", id+".json")
	}
	assert.Equal(t, "It is posted.", alice.Task(task("confirm")).Output)
	alice.Await(alice.Run(bankStep("pay", bankPlain, "done")), core.StatusSucceeded)
	for invoice, sent := range map[string]int{"done": 0, "approve": 1, "reconcile": 1, "switch": 1} {
		assert.Len(t, b.calls(invoice), sent, invoice)
	}
	assert.Len(t, s.Ledger.Requests(), 1, "a read that was made before is not made again")
	cliOK(root, "audit", "verify")
}
