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
	// guards is the number of the call that this read is the recheck of.
	guards int
	trace  string
}

func triesAllowed(work core.Work, call *core.Call) int {
	if work.Direct && call.Risk == core.RiskRead {
		return maxDirectReadTries
	}
	return maxTries
}

// claim is the last gate. Under the task's lock, and the one that admins' changes wait for, it
// checks everything again and records each attempt before it is made.
func (s *shipment) claim(ctx context.Context, tx *store.TaskTx, landed []outcome) ([]claim, error) {
	progress := &tx.Task.Progress
	over := func() bool {
		s.stopped = s.stopped || tx.Task.Status.Final() || progress.Halted && !s.work.Aside || progress.Round != s.work.Round ||
			s.sources.Out(core.SourceOf(s.work.Tool))
		return s.stopped
	}
	if over() {
		return nil, nil
	}
	gate := s.gate(tx.Standing)
	calls, err := s.next(ctx, tx, gate, landed)
	if err != nil || len(calls) == 0 || over() {
		return nil, err
	}
	if calls, err = s.stillCleared(ctx, tx, gate, calls); err != nil || len(calls) == 0 {
		return nil, err
	}
	if slices.ContainsFunc(calls, progress.MayHaveSent) {
		s.stopped = true
		cleared, err := tx.StepCallsIn(ctx, s.work.Step, core.CallReady)
		tx.Suspect(cleared)
		return nil, err
	}
	if calls, err = s.firstOfKey(ctx, tx, calls); err != nil || len(calls) == 0 {
		return nil, err
	}
	if err := s.charge(ctx, tx, len(calls)); err != nil || over() {
		return nil, err
	}
	claims := make([]claim, len(calls))
	for i, call := range calls {
		timeout := s.timeouts[core.SourceOf(call.Tool)]
		call.InDoubt = call.Status == core.CallSending && call.Risk != core.RiskRead
		call.Attempt++
		call.Tries++
		call.Status, call.Note, call.RetryAt, call.Deadline = core.CallSending, "", nil, new(tx.Now.Add(timeout+claimGrace))
		if gate.Tool(call.Tool).Repeatable(call) && call.Tries < triesAllowed(s.work, call) {
			call.RetryAt = &tx.Now
		}
		tx.Announce(call)
		tx.Record(tx.Task.Requester, "call.claimed", call.Tool, store.Detail{
			"call": call.ID(), "digest": call.Digest, "attempt": call.Attempt, "requests": call.Requests,
		})
		claims[i] = claim{call: *call, requester: tx.Task.Requester, namespace: tx.Task.Namespace, giveUpAt: tx.Began.Add(timeout), guards: s.guarded[call.N], trace: progress.Trace}
	}
	tx.SaveCalls(calls, nil)
	return claims, nil
}

// next returns the calls whose rechecks have just passed, and then as many more, or their rechecks, as there is room for.
func (s *shipment) next(ctx context.Context, tx *store.TaskTx, gate *boundary.Gate, landed []outcome) ([]*core.Call, error) {
	passed, err := s.rechecked(ctx, tx, gate, landed)
	room := s.work.Width - s.inFlight - len(passed)
	if err != nil || s.exhausted || room == 0 {
		return passed, err
	}
	calls, err := s.candidates(ctx, tx, room)
	if err == nil && s.work.Recheck != "" {
		calls, err = s.rechecksOf(ctx, tx, calls)
	}
	return append(passed, calls...), err
}

func (s *shipment) candidates(ctx context.Context, tx *store.TaskTx, room int) ([]*core.Call, error) {
	if s.sent == 0 && s.work.Width == 1 && s.work.Calls > 1 {
		// An earlier attempt of this activity may have left a call in doubt, which the rest must not pass.
		open, err := tx.StepCallsIn(ctx, s.work.Step, core.CallSending, core.CallUnknown)
		if err != nil || slices.ContainsFunc(open, func(call *core.Call) bool { return call.RetryAt == nil }) {
			s.stopped = true
			return nil, err
		}
	}
	calls, err := tx.Claimable(ctx, s.work, room+1)
	if early := slices.IndexFunc(calls, func(call *core.Call) bool { return call.RetryAt.After(tx.Now) }); early >= 0 {
		calls = calls[:early]
	}
	s.exhausted, calls = len(calls) <= room, calls[:min(len(calls), room)]
	if s.sent += len(calls); len(calls) > 0 {
		s.work.After = calls[len(calls)-1].N
	}
	if s.sent >= chunkCalls && !s.exhausted {
		s.exhausted, s.more = true, true
	}
	return calls, err
}

// firstOfKey skips the calls whose business key is taken, and returns the rest.
func (s *shipment) firstOfKey(ctx context.Context, tx *store.TaskTx, calls []*core.Call) ([]*core.Call, error) {
	if !slices.ContainsFunc(calls, func(call *core.Call) bool { return call.OnceKey != "" }) {
		return calls, nil
	}
	tx.LockOnceKeys(s.work.Tool)
	skipped, err := tx.SkipTaken(ctx, calls)
	tx.SaveCalls(skipped, nil)
	s.passedOver = s.passedOver || len(skipped) > 0
	return slices.DeleteFunc(calls, func(call *core.Call) bool { return call.Status == core.CallSkipped }), err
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
		s.stopped, s.sent = true, 0 // So that the workflow pauses before it tries again.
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
