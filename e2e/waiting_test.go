package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

// parkTasks returns so many payments, each waiting for an approver.
func parkTasks(requester rig.Person, count int) []core.Task {
	var clients errgroup.Group
	clients.SetLimit(16)
	parked := make([]core.Task, count)
	for i := range parked {
		clients.Go(func() (err error) {
			step := fmt.Sprintf(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"invoice_id": %d}}`, i)
			parked[i], err = client.Post[core.Task](requester.T.Context(), requester.Client(), "/api/tasks?wait=1m", tasks.Submission{Plan: rig.Plan(step), Confirmed: true})
			return err
		})
	}
	require.NoError(requester.T, clients.Wait())
	return parked
}

func TestOnlyAThousandWaitingTasksAreKeptInMemory(t *testing.T) {
	s := rig.New(t)
	resetLedger(s)
	alice, bob := s.Serve("").Pair(t)
	goroutines := func() int {
		count, err := strconv.Atoi(regexp.MustCompile(`\ngo_goroutines (\d+)`).FindStringSubmatch(opsMetrics(s.Admin(t)))[1])
		require.NoError(t, err)
		return count
	}
	// Each workflow in memory has one.
	idle, parked := goroutines(), parkTasks(alice, 1300)
	rig.Until(t, "the oldest workflows to be let go", func() bool { return goroutines() < idle+1200 })

	bob.Decide(parked[0], core.KindApprove, core.DecisionApprove)
	alice.Await(parked[0], core.StatusSucceeded)
}
