package activities

import (
	"context"
	"slices"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// claimGrace is how long past its source's timeout a claim stays open, for its result to be stored.
	claimGrace = 3 * time.Second
	// maxTries bounds the attempts of a call that can safely be repeated. None is made while its source is out.
	maxTries = 8
	// maxDirectReadTries is lower, because the model can do something else.
	maxDirectReadTries = 3
)

// A claim is leave to send a call once.
type claim struct {
	call      core.Call
	requester string
	namespace core.Namespace
	// giveUpAt is by this process's clock, and before the deadline that the ledger holds.
	giveUpAt time.Time
}

func triesAllowed(work core.Work, call *core.Call) int {
	if work.Direct && call.Risk == core.RiskRead {
		return maxDirectReadTries
	}
	return maxTries
}

// claim is the last gate. Under the task's lock, and the one that admins' changes wait for, it
// checks everything again and records each attempt before it is made.
func (s *shipment) claim(ctx context.Context, tx *store.TaskTx) ([]claim, error) {
	source := core.SourceOf(s.work.Tool)
	if tx.Task.Status.Final() || tx.Task.Progress.Halted || tx.Task.Progress.Round != s.work.Round || s.sources.Out(source) {
		s.stopped = true
		return nil, nil
	}
	calls, err := s.candidates(ctx, tx)
	if err != nil || len(calls) == 0 {
		return nil, err
	}
	gate := s.gate(tx.Standing)
	if calls, err = s.stillCleared(ctx, tx, gate, calls); err != nil || len(calls) == 0 {
		return nil, err
	}
	if err := s.charge(ctx, tx, len(calls)); err != nil || tx.Task.Status.Final() {
		return nil, err
	}
	claims := make([]claim, len(calls))
	for i, call := range calls {
		call.InDoubt = call.Status == core.CallSending && call.Risk != core.RiskRead
		call.Attempt++
		call.Tries++
		call.Status, call.Note, call.RetryAt = core.CallSending, "", nil
		call.Deadline = new(tx.Now.Add(s.timeouts[source] + claimGrace))
		if gate.Tool(call.Tool).Repeatable(call) && call.Tries < triesAllowed(s.work, call) {
			call.RetryAt = &tx.Now
		}
		tx.Announce(call)
		tx.Record(tx.Task.Requester, "call.claimed", call.Tool, store.Detail{
			"call": call.ID(), "digest": call.Digest, "attempt": call.Attempt, "requests": call.Requests,
		})
		claims[i] = claim{*call, tx.Task.Requester, tx.Task.Namespace, tx.Began.Add(s.timeouts[source])}
		s.work.After = call.N
	}
	tx.SaveCalls(calls, nil)
	if s.sent += len(calls); s.sent >= chunkCalls && !s.stopped {
		s.stopped, s.more = true, true
	}
	return claims, nil
}

// candidates returns the next calls in order, as many as there is room for.
func (s *shipment) candidates(ctx context.Context, tx *store.TaskTx) ([]*core.Call, error) {
	if s.sent == 0 && s.work.Width == 1 && s.work.Calls > 1 {
		// An earlier attempt of this activity may have left a call in doubt, which the rest must not pass.
		open, err := tx.StepCallsIn(ctx, s.work.Step, core.CallSending, core.CallUnknown)
		if err != nil || slices.ContainsFunc(open, func(call *core.Call) bool { return call.RetryAt == nil }) {
			s.stopped = true
			return nil, err
		}
	}
	room := s.work.Width - s.inFlight
	calls, err := tx.Claimable(ctx, s.work, room+1)
	if early := slices.IndexFunc(calls, func(call *core.Call) bool { return call.RetryAt.After(tx.Now) }); early >= 0 {
		calls = calls[:early]
	}
	s.stopped = len(calls) <= room
	return calls[:min(len(calls), room)], err
}

// stillCleared returns calls if the gate passes them all. Otherwise it returns none, and deals with the cause.
func (s *shipment) stillCleared(ctx context.Context, tx *store.TaskTx, gate *boundary.Gate, calls []*core.Call) ([]*core.Call, error) {
	consents, err := tx.Consents(ctx, calls)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		verdict := gate.Check(call)
		switch {
		case call.Findings.Policy != gate.Digest:
			err = sendBack(ctx, tx, call.Step, "the policy has changed")
		case verdict.Denied():
			err = deny(ctx, tx, call, verdict, core.CodeDenied)
		case verdict.Hold != nil:
		case !gate.Unmet(call, verdict, consents).None():
			err = sendBack(ctx, tx, call.Step, "the consent that was given no longer suffices")
		default:
			continue
		}
		s.stopped = true
		return nil, err
	}
	return calls, nil
}

// sendBack returns a step's calls to the gate. A write in doubt goes to a person instead.
func sendBack(ctx context.Context, tx *store.TaskTx, step, why string) error {
	calls, err := tx.StepCallsIn(ctx, step, core.CallReady, core.CallSending)
	for _, call := range calls {
		if call.RetryAt = nil; call.Status == core.CallReady || call.Risk == core.RiskRead {
			call.Status = core.CallProposed
		}
	}
	tx.SaveCalls(calls, nil)
	tx.Record(core.System, "step.held", "", store.Detail{"step": step, "calls": len(calls), "note": why})
	return err
}

// deny ends a task over one call. If that is an open claim it stays one, as it may have happened.
func deny(ctx context.Context, tx *store.TaskTx, call *core.Call, verdict boundary.Verdict, code core.Code) error {
	if call.Status != core.CallSending {
		tx.Conclude(call, core.CallDenied, verdict.Denial())
		tx.SaveCalls([]*core.Call{call}, nil)
	}
	tx.Record(tx.Task.Requester, "call.denied", call.Tool, verdictDetail(call, verdict))
	return tx.End(ctx, core.System, core.StatusDenied, core.Errorf(code, "%s was denied: %s", call.Tool, verdict.Denial()))
}

// charge counts calls against the quotas, or ends the task if they do not fit.
func (s *shipment) charge(ctx context.Context, tx *store.TaskTx, calls int) error {
	quotas, use := tx.Authority.QuotasOver(tx.Task.Namespace), store.Use{Calls: int64(calls)}
	refusal, err := tx.Afford(ctx, quotas, use)
	if err != nil {
		return err
	} else if refusal != nil {
		s.stopped = true
		return tx.End(ctx, core.System, core.StatusFailed, refusal)
	}
	_, err = tx.Spend(ctx, quotas, use)
	return err
}
