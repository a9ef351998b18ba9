package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

func TestARepeatedRecheckKeepsItsApproval(t *testing.T) {
	s := rig.New(t)
	s.Ledger.Add("look", mcptest.Read, mcptest.Returns(map[string]any{"ok": false}))
	s.Ledger.Add("act", mcptest.Write, nil)
	alice, bob := s.Serve("[[boundary.rules]]\ntool = 'ledger.look'\nthen = 'approve'").Pair(t)
	task := alice.Run(actStep("go", "a", `"recheck": {"tool": "ledger.look", "expect": "result.ok"}`))

	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	// The recheck holds the line. Once that is confirmed, it is made again.
	alice.Decide(task, core.KindConfirm, core.DecisionApprove)
	alice.Await(task, core.StatusSucceeded)
	require.Len(t, s.Ledger.Calls("look"), 2)
	require.Len(t, s.Ledger.Calls("act"), 1)
}
