package activities

import (
	"fmt"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// verifyPatience is how long a verify read may take before a person is asked after all.
	verifyPatience = 5 * time.Minute
	// maxVerifiedAttempts keeps a write that always times out from being sent for ever.
	maxVerifiedAttempts = 3
)

// verify tries to settle an overdue write by the read that the operator gave its tool. It
// reports whether it has, or is still trying.
func (r *round) verify(call *core.Call) (handled bool, err error) {
	tool := r.gate.Tool(call.Tool)
	if tool == nil || tool.Verify == nil || call.Risk == core.RiskRead {
		return false, nil
	}
	// Each attempt has a read of its own, and so has each restore, since which there may have been another.
	id := fmt.Sprintf("%s%s:%d:%d:%.8s", call.Step, core.SuffixVerify, call.N, call.Attempt, core.Digest(call.Ties.Restored))
	row := r.rows[id]
	if row == nil {
		if row = r.proposeVerify(id, tool.Verify, call); row == nil {
			return false, nil
		}
	}
	if !finished(row) {
		return r.awaitVerify(row)
	}
	read, err := r.tx.LastOutcome(r.ctx, id)
	if err != nil || read.Status != core.CallSucceeded {
		return false, err
	}
	finding := tool.Verify.Finding(call, read.Value())
	if finding == "" || finding == core.DecisionNotApplied && call.Attempt >= maxVerifiedAttempts {
		call.Note += fmt.Sprintf("; %s did not settle it, and gave %s", read.Tool, core.Shorten(asText(read.Value()), 300))
		return false, nil
	}
	r.tx.Reconcile(core.System, "the read "+read.ID(), call, finding)
	r.tx.SaveCalls([]*core.Call{call}, nil)
	r.again = true
	return true, nil
}

// proposeVerify returns nil if the read could not be made without a person, who may as well be asked about the write.
func (r *round) proposeVerify(id string, verify *boundary.Verification, about *core.Call) *store.StepProgress {
	tool := r.gate.Tool(verify.Tool)
	args, fault := verify.Args(about)
	if tool == nil || tool.Risk != core.RiskRead || fault != nil {
		return nil
	}
	read, fault := tool.NewCall(core.CallID(r.tx.Task.ID, r.tx.Task.Progress.Calls+1), args)
	if fault != nil {
		return nil
	}
	read.Digest = read.ContentDigest()
	if verdict := r.gate.Check(read); verdict.Outcome() != core.ActionAllow {
		return nil
	}
	row := r.put(core.Step{ID: id, Tool: read.Tool, Over: true, State: core.StepState{GiveUp: new(r.tx.Now.Add(verifyPatience))}}, store.StepData{})
	r.propose(row, []*core.Call{read})
	return row
}

func (r *round) awaitVerify(row *store.StepProgress) (waiting bool, err error) {
	if r.tx.Task.Progress.Restored != "" && r.gate.Halted(r.gate.Tool(row.Tool)) != "" {
		// A restore turns the kill switch on, which must not hand people all that a read can settle.
		row.State.GiveUp = new(r.tx.Now.Add(verifyPatience))
		r.save(row)
	}
	if giveUp := row.State.GiveUp; giveUp != nil && giveUp.After(r.tx.Now) && row.Count(core.CallNotSent) == 0 {
		r.lookAgain(giveUp)
		r.lanes = append(r.lanes, lane{row: row, Work: core.Work{Width: 1, Continues: true, Aside: true}})
		return true, nil
	}
	reads, err := r.tx.StepCallsIn(r.ctx, row.ID, core.CallProposed, core.CallReady, core.CallSending)
	r.giveUp(reads, core.CallFailed, "it was given up")
	return false, err
}
