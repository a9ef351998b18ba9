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
func (r *round) clear() error {
	if len(r.proposed) == 0 || r.tx.Task.Progress.Halted || r.awaitsConsent() {
		return nil
	}
	history := &history{round: r}
	reads := slices.DeleteFunc(slices.Clone(r.proposed), func(call *core.Call) bool { return call.Risk != core.RiskRead })
	judged, err := r.judge(reads, history)
	if err != nil || r.ended() {
		return err
	}
	r.release(slices.DeleteFunc(judged, func(j judgment) bool { return !j.unmet.None() }))
	r.tx.SaveCalls(reads, nil)

	r.proposed = slices.DeleteFunc(r.proposed, func(call *core.Call) bool { return call.Status != core.CallProposed })
	if len(r.proposed) == 0 || slices.ContainsFunc(r.steps, func(s *step) bool {
		return s.read && s.count(core.CallReady, core.CallSending) > 0 && r.maySend(s)
	}) {
		return nil
	}
	if judged, err = r.judge(r.proposed, history); err != nil || r.ended() {
		return err
	}
	if slices.ContainsFunc(judged, func(j judgment) bool { return !j.unmet.None() }) {
		err = r.askPeople(judged, history)
	} else {
		err = r.releaseWithinQuota(judged)
	}
	if !r.ended() {
		r.tx.SaveCalls(r.proposed, nil)
	}
	return err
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

// releaseWithinQuota keeps a quota from running out in the middle of a payment run.
func (r *round) releaseWithinQuota(judged []judgment) error {
	refusal, err := r.tx.Afford(r.ctx, r.tx.Authority.QuotasOver(r.tx.Task.Namespace), store.Use{Calls: int64(len(judged))})
	if err != nil {
		return err
	} else if refusal != nil {
		return r.end(core.StatusFailed, refusal)
	}
	r.release(judged)
	return nil
}

func (r *round) release(judged []judgment) {
	for _, j := range judged {
		j.call.Status, j.call.RetryAt = core.CallReady, &r.tx.Now
		r.recount(j.call, core.CallProposed)
	}
}
