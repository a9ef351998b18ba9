package activities

import (
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// A judgment is a proposed call before the gate.
type judgment struct {
	call    *core.Call
	verdict boundary.Verdict
	unmet   boundary.Unmet
}

// clear puts the proposed calls before the gate. Reads that need nobody go at once. The rest
// wait until those are in, and are then released together or not at all.
func (r *round) clear(live bool) (err error) {
	if !r.tx.Task.Progress.Proposed || !live && (!r.tx.Task.DryRun || r.tx.Task.Progress.Halted) {
		return nil
	}
	history := &history{round: r}
	calls, err := r.releaseReads(r.fresh, history)
	if err == nil && r.backlog && !r.ended() && !r.gathering() && !r.awaitsConsent() {
		if calls, err = r.tx.CallsIn(r.ctx, core.CallProposed); err == nil {
			r.backlog = false
			calls, err = r.releaseReads(calls, history)
		}
	}
	r.tx.Task.Progress.Proposed = r.backlog || len(calls) > 0
	if err != nil || len(calls) == 0 || r.ended() || r.gathering() || r.awaitsConsent() {
		return err
	}
	judged, err := r.judge(calls, history)
	if err != nil || r.ended() {
		return err
	}
	if err := r.clearTogether(calls, judged, history); err != nil || r.ended() {
		return err
	}
	r.tx.Task.Progress.Proposed = false // Unless some still are, which saving them notes.
	r.tx.SaveCalls(calls, nil)
	return nil
}

func (r *round) clearTogether(calls []*core.Call, judged []judgment, history *history) error {
	// An undo may never be sent, so it takes no key from the others.
	taken, err := r.tx.SkipTaken(r.ctx, slices.DeleteFunc(slices.Clone(calls), func(call *core.Call) bool { return call.Ties.Undoes != 0 }))
	switch r.again = len(taken) > 0; {
	case err != nil || r.again:
		return err
	case r.tx.Task.DryRun:
		return r.stopAtPreview(judged, history)
	case slices.ContainsFunc(judged, func(j judgment) bool { return !j.unmet.None() }):
		return r.askPeople(judged, history)
	}
	// All at once, so that a quota does not run out in the middle of a payment run.
	refusal, err := r.tx.Afford(r.ctx, r.tx.Authority.QuotasOver(r.tx.Task.Namespace), store.Use{Calls: int64(len(judged))})
	if err != nil {
		return err
	} else if refusal != nil {
		return r.end(core.StatusFailed, refusal)
	}
	r.release(judged)
	return nil
}

// releaseReads returns the calls that are still proposed.
func (r *round) releaseReads(calls []*core.Call, history *history) ([]*core.Call, error) {
	reads := slices.DeleteFunc(slices.Clone(calls), func(call *core.Call) bool { return call.Risk != core.RiskRead })
	judged, err := r.judge(reads, history)
	if err != nil || r.ended() {
		return nil, err
	}
	r.release(slices.DeleteFunc(judged, func(j judgment) bool { return !j.unmet.None() }))
	r.tx.SaveCalls(reads, nil)
	return slices.DeleteFunc(calls, func(call *core.Call) bool { return call.Status != core.CallProposed }), nil
}

// gathering reports whether answers are on their way that may lead to more calls for the same request.
func (r *round) gathering() bool {
	return len(r.asks) > 0 || slices.ContainsFunc(r.lanes, func(l lane) bool { return l.gathers && l.row.Count(core.CallReady, core.CallSending) > 0 })
}

// judge gives each call its verdict. One denial ends the task.
func (r *round) judge(calls []*core.Call, history *history) ([]judgment, error) {
	if err := history.markRepeats(calls); err != nil {
		return nil, err
	}
	if err := r.gate.Examine(calls, history); err != nil {
		return nil, err
	}
	consents, err := r.tx.Consents(r.ctx, calls)
	if err != nil {
		return nil, err
	}
	judged := make([]judgment, len(calls))
	for i, call := range calls {
		verdict := r.gate.Check(call)
		if verdict.Denied() {
			return nil, deny(r.ctx, r.tx, call, verdict, core.CodeDenied)
		}
		judged[i] = judgment{call, verdict, r.gate.Unmet(call, verdict, consents)}
	}
	for _, j := range judged {
		if digest := j.verdict.Digest(); digest != j.call.Findings.Verdict {
			j.call.Findings.Verdict = digest
			r.tx.Record(r.tx.Task.Requester, "call.judged", j.call.Tool, verdictDetail(j.call, j.verdict))
		}
	}
	return judged, nil
}

func verdictDetail(call *core.Call, verdict boundary.Verdict) store.Detail {
	return store.Detail{"call": call.ID(), "digest": call.Digest, "risk": call.Risk, "args": call.Args, "verdict": verdict}
}

func (r *round) release(judged []judgment) {
	for _, j := range judged {
		j.call.Status, j.call.RetryAt = core.CallReady, &r.tx.Now
		row := r.rows[j.call.Step]
		if row == nil {
			continue // Its frame is not open yet.
		}
		row.Counts[core.CallProposed]--
		row.Counts[core.CallReady]++
		row.Approved = row.Approved || len(j.call.Requests) > 0
		if row.Claimable++; row.Claimable == 1 || j.call.N < row.First {
			row.First = j.call.N
		}
	}
}
