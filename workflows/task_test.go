package workflows

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

// stage stands in for the activities, on the paths that only an operator, a fault or a very long task takes.
type stage struct {
	*testsuite.TestWorkflowEnvironment
	looks   int
	aborted core.Code
	sent    []core.Work
}

func newStage(advance func(look int) (core.Next, error), send func(core.Work) (core.Chunk, error)) *stage {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet)
	s := &stage{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	s.SetTestTimeout(time.Minute)
	register := func(name string, run any) { s.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name}) }
	register(core.ActivityAdvance, func(context.Context, core.Advance) (core.Next, error) {
		if s.looks++; s.aborted != "" {
			return core.Next{Status: core.StatusFailed}, nil
		}
		return advance(s.looks)
	})
	register(core.ActivityAbort, func(_ context.Context, abort core.Abort) error { s.aborted = abort.Code; return nil })
	register(core.ActivitySend, func(_ context.Context, work core.Work) (core.Chunk, error) {
		s.sent = append(s.sent, work)
		return send(work)
	})
	return s
}

func (s *stage) run(t *testing.T) (status core.Status) {
	t.Helper()
	s.ExecuteWorkflow(Task, core.TaskRef{TaskID: "task"})
	require.NoError(t, s.GetWorkflowResult(&status))
	return status
}

func inTurn(nexts ...core.Next) func(int) (core.Next, error) {
	return func(look int) (core.Next, error) { return nexts[min(look, len(nexts))-1], nil }
}

var (
	waiting   = core.Next{Status: core.StatusWaiting}
	succeeded = core.Next{Status: core.StatusSucceeded}
	sending   = core.Next{Status: core.StatusRunning, Work: []core.Work{{TaskID: "task", Step: "pay", Tool: "ledger.pay", Quick: true}}}
	permanent = temporal.NewNonRetryableApplicationError("a fault", "internal", nil)
)

func TestCancellingTheWorkflowCancelsTheTask(t *testing.T) {
	s := newStage(inTurn(waiting), nil)
	s.RegisterDelayedCallback(s.CancelWorkflow, 21*24*time.Hour)
	s.run(t)
	assert.Equal(t, core.CodeCancelled, s.aborted)
	assert.Equal(t, 2, s.looks, "three weeks of waiting cost no look at the task")
}

func TestASignalOnlyMakesItLook(t *testing.T) {
	s := newStage(inTurn(waiting, waiting, succeeded), nil)
	for hour := range 2 {
		s.RegisterDelayedCallback(func() { s.SignalWorkflow(core.SignalWake, "approve") }, time.Duration(hour+1)*time.Hour)
	}
	assert.Equal(t, core.StatusSucceeded, s.run(t))
	assert.Equal(t, 3, s.looks)
	assert.Empty(t, s.sent)
}

func TestAPermanentFaultEndsTheTask(t *testing.T) {
	for name, s := range map[string]*stage{
		"in Advance":   newStage(func(int) (core.Next, error) { return core.Next{}, permanent }, nil),
		"in SendCalls": newStage(inTurn(sending), func(core.Work) (core.Chunk, error) { return core.Chunk{}, permanent }),
	} {
		assert.Equal(t, core.StatusFailed, s.run(t), name)
		assert.Equal(t, core.CodeInternal, s.aborted, name)
	}
}

func TestAPassingFaultIsRetried(t *testing.T) {
	s := newStage(func(look int) (core.Next, error) {
		if look < 5 {
			return core.Next{}, errors.New("the database is down")
		}
		return succeeded, nil
	}, nil)
	assert.Equal(t, core.StatusSucceeded, s.run(t))
}

func TestEachChunkGoesOnAfterTheLast(t *testing.T) {
	s := newStage(inTurn(sending, succeeded), func(work core.Work) (core.Chunk, error) {
		return core.Chunk{Sent: 500, After: work.After + 500, More: work.After < 1000}, nil
	})
	s.run(t)
	require.Len(t, s.sent, 3)
	assert.Equal(t, 1000, s.sent[2].After)
}

func TestACrowdedHistoryContinuesAsNewBeforeMoreWork(t *testing.T) {
	s := newStage(inTurn(sending), nil)
	s.SetContinueAsNewSuggested(true)
	s.ExecuteWorkflow(Task, core.TaskRef{TaskID: "task"})
	assert.True(t, workflow.IsContinueAsNewError(s.GetWorkflowError()))
	assert.Empty(t, s.sent)
}
