package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"countersign/internal/core"
)

// listen refuses every signal, and returns the batches in which they came.
func (s *stage) listen() *[]core.Signals {
	var batches []core.Signals
	s.RegisterActivityWithOptions(func(_ context.Context, signals core.Signals) (int, error) {
		batches = append(batches, signals)
		return len(signals.Payloads), nil
	}, activity.RegisterOptions{Name: core.ActivityHear})
	return &batches
}

func TestADecisionThatComesDuringTheLastLookIsHeard(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		var s *stage
		s = newStage(func(look int) (core.Next, error) {
			if look == 1 {
				s.SignalWorkflow(core.SignalDecision, core.Proof{Token: "late"})
			}
			return map[bool]core.Next{false: succeeded, true: waiting}[crowded], nil
		}, nil)
		batches := s.listen()
		s.SetContinueAsNewSuggested(crowded)
		s.ExecuteWorkflow(Task, core.TaskRef{TaskID: "task"})
		assert.Equal(t, crowded, workflow.IsContinueAsNewError(s.GetWorkflowError()))
		if assert.Len(t, *batches, 1) {
			assert.Equal(t, []string{`{"token":"late"}`}, (*batches)[0].Payloads)
		}
	}
}

func TestAFloodIsHeardWholeInFewBatches(t *testing.T) {
	const flood, gap = 300, 10 * time.Millisecond
	s := newStage(inTurn(waiting), nil)
	batches := s.listen()
	for i := range flood {
		s.RegisterDelayedCallback(func() { s.SignalWorkflow(core.SignalDecision, i) }, time.Minute+time.Duration(i)*gap)
	}
	s.RegisterDelayedCallback(s.CancelWorkflow, time.Hour)
	s.run(t)
	heard := 0
	for _, batch := range *batches {
		assert.Equal(t, heard, batch.First)
		heard += len(batch.Payloads)
	}
	assert.Equal(t, flood, heard)
	assert.LessOrEqual(t, len(*batches), calmRefusals+int(flood*gap/floodPause)+1)
}

func TestAToolsNameStaysText(t *testing.T) {
	assert.Equal(t, `ledger.pay_invoice \[a](b) \<i>`, asMarkdown.Replace("ledger.pay_invoice [a](b) <i>"))
}
