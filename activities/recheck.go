package activities

import (
	"context"
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// A call with a recheck is claimed only in the transaction that stores that read's result. So
// after any pause or crash in between, the read is made again.

// rechecksOf returns the reads to make for calls, and notes which call each stands before.
func (s *shipment) rechecksOf(ctx context.Context, tx *store.TaskTx, calls []*core.Call) (reads []*core.Call, err error) {
	numbers := make([]int, len(calls))
	for i, call := range calls {
		numbers[i] = call.Ties.Recheck
	}
	known, err := byNumber(ctx, tx, numbers)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		read := known[call.Ties.Recheck]
		switch read.Status {
		case core.CallProposed:
			s.stopped = true
			return nil, nil
		case core.CallSkipped:
			s.abandon(tx, call, "its recheck was struck out")
			continue
		case core.CallSucceeded, core.CallFailed, core.CallNotSent:
			read = repeatRead(tx, *read)
			call.Ties.Recheck = read.N
			tx.SaveCalls([]*core.Call{call}, nil)
		}
		s.guarded[read.N], reads = call.N, append(reads, read)
	}
	return reads, nil
}

// repeatRead enters a cleared read in the ledger once more, so that each result stays on record.
func repeatRead(tx *store.TaskTx, read core.Call) *core.Call {
	read.Status, read.Note, read.Attempt, read.Tries, read.Deadline, read.RetryAt = core.CallReady, "", 0, 0, nil, &tx.Now
	tx.AddCalls([]*core.Call{&read})
	return &read
}

func byNumber(ctx context.Context, tx *store.TaskTx, numbers []int) (map[int]*core.Call, error) {
	found := map[int]*core.Call{}
	if len(numbers) == 0 {
		return found, nil
	}
	calls, err := tx.CallsByNumber(ctx, numbers)
	for _, call := range calls {
		found[call.N] = call
	}
	return found, err
}

// rechecked returns the calls whose rechecks have just passed, and deals with the others.
func (s *shipment) rechecked(ctx context.Context, tx *store.TaskTx, gate *boundary.Gate, landed []outcome) (passed []*core.Call, err error) {
	landed = slices.DeleteFunc(slices.Clone(landed), func(came outcome) bool { return came.claim.guards == 0 })
	var numbers []int
	for _, came := range landed {
		numbers = append(numbers, came.claim.call.N, came.claim.guards)
	}
	known, err := byNumber(ctx, tx, numbers)
	if err != nil {
		return nil, err
	}
	for _, came := range landed {
		read, call := known[came.claim.call.N], known[came.claim.guards]
		switch {
		case call.RetryAt == nil:
		case read.Status == core.CallFailed:
			s.abandon(tx, call, "its recheck failed: "+read.Note)
		case read.Status != core.CallSucceeded || came.result == nil:
			call.RetryAt = backoff(tx, read)
			tx.SaveCalls([]*core.Call{call}, nil)
		default:
			if met, err := s.compare(ctx, tx, gate, call, came); err != nil {
				return nil, err
			} else if met {
				passed = append(passed, call)
			}
		}
	}
	return passed, nil
}

// compare holds a call for a new request, unless its recheck found what the plan expects or what people have since approved.
func (s *shipment) compare(ctx context.Context, tx *store.TaskTx, gate *boundary.Gate, call *core.Call, came outcome) (met bool, err error) {
	if s.values == nil {
		script, err := s.script(ctx, tx.Reader, call.TaskID, call.Round)
		if err != nil {
			return false, err
		}
		s.values = s.newValues(ctx, tx, script, gate.User())
	}
	s.values.ctx, s.values.tx = ctx, tx
	f, step := s.values.script.top().locate(call.Step)
	answered, err := s.values.answered(f, step, call, came.decoded())
	if err != nil {
		return false, err
	}
	met, part, fault := answered.Expected()
	found := asText(tx.Secrets().MaskValue(part))
	digest := core.Digest(asText(part))
	if met || digest == call.Ties.Found {
		return true, nil
	}
	why := fmt.Sprintf("held: the plan expects %s, and %s now gives %s", step.Recheck.Expect, came.claim.call.Tool, core.Shorten(found, 500))
	if fault != nil {
		why += " (" + fault.Error() + ")"
	}
	if call.Status == core.CallSending {
		s.abandon(tx, call, why)
		return false, nil
	}
	s.passedOver = true
	call.Status, call.RetryAt, call.Requests, call.Ties.Held, call.Ties.Found = core.CallProposed, nil, nil, tx.Mask(why), digest
	tx.Record(core.System, "call.held", call.Tool, store.Detail{"call": call.ID(), "status": call.Status, "note": why})
	tx.SaveCalls([]*core.Call{call}, nil)
	return false, nil
}

// abandon fails a call that cannot be sent. One whose earlier attempt may have worked goes to a person instead.
func (s *shipment) abandon(tx *store.TaskTx, call *core.Call, why string) {
	if call.Status == core.CallSending {
		call.RetryAt, call.Note = nil, tx.Mask("an earlier attempt got no answer, and "+why)
	} else {
		tx.GiveUp(core.System, call, core.CallFailed, why)
		halt(tx, s.work)
		s.stopped = s.stopped || !s.work.Continues
	}
	tx.SaveCalls([]*core.Call{call}, nil)
	s.passedOver = true
}
