package e2e

import (
	"flag"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
	"countersign/workflows"
)

var historyRecord = flag.Bool("record", false, "write the histories that the tests in workflows/ replay")

// TestHistories takes the workflow down each of its paths, and replays what Temporal stored.
func TestHistories(t *testing.T) {
	t.Parallel()
	db, s, b := rig.NewDatabase(t), newLedger(t), newBank(t)
	s.Serve(b.config("2s") + paymentRules + db.Table())
	alice, bob := s.Pair(t)
	approved := func(task core.Task) core.Task {
		bob.Decide(task, core.KindApprove, core.DecisionApprove)
		return task
	}
	b.script("lost", bankAnswers(true, mcptest.ErrDrop))
	paths := map[string]core.Task{
		"read":       alice.Run(balanceStep),
		"reconciled": bankPay(alice, bob, bankPlain, "lost"),
		"expired":    alice.Run(paymentStep("hurried")),
		"chunks":     approved(alice.Run(runSteps(501, "")...)),
		"rejected":   alice.Run(payStep),
		"model": alice.Ask("Check, then pay", modeltest.Calls(modelBalance("A-1"), modelBalance("A-2")),
			modeltest.Call("ledger__pay_invoice", payment)),
		"outage": alice.Ask("Try again", modeltest.Attempts(modeltest.Fail(http.StatusServiceUnavailable, 0), modeltest.Say("Back."))),
	}
	bob.Vote(bob.Request(paths["rejected"], core.KindApprove), tasks.Ballot{Decision: core.DecisionReject})
	alice.Decide(paths["model"], core.KindConfirm, core.DecisionApprove)
	approved(paths["model"])
	b.reconcile(bob, paths["reconciled"])
	paths["cancelled"], _ = restHeld(alice, "never to be finished")
	alice.Do(http.MethodPost, "/api/tasks/"+paths["cancelled"].ID+"/cancel", nil)

	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflow(workflows.Task)
	for name, task := range paths {
		history := db.History(t, task)
		if *historyRecord {
			historySave(t, name, history)
		}
		assert.NoError(t, replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history), name)
	}
}

// historySave leaves out the name of the machine.
func historySave(t *testing.T, name string, history *historypb.History) {
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	require.NoError(t, err)
	host, err := os.Hostname()
	require.NoError(t, err)
	text := strings.NewReplacer("@"+host+"@", "@host@", `"`+host+":", `"host:`).Replace(string(data))
	require.NoError(t, os.WriteFile(filepath.Join(rig.Root(), "workflows", "testdata", name+".json"), []byte(text+"\n"), 0o644))
}
