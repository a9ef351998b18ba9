package activities

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/preview"
	"countersign/internal/store"
)

// openClaims gives up on the claims that are past their deadline, and returns the round's steps as they then stand.
func (m *advance) openClaims() ([]store.StepProgress, error) {
	steps, err := m.tx.Steps(m.ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(steps, func(s store.StepProgress) bool { return s.Deadline != nil && !s.Deadline.After(m.tx.Now) }) {
		if err := m.doubtOverdue(); err != nil {
			return nil, err
		}
		if steps, err = m.tx.Steps(m.ctx); err != nil {
			return nil, err
		}
	}
	for _, s := range steps {
		m.lookAgain(s.Deadline)
	}
	return steps, nil
}

// watchOpenClaims is all that is left to do for a task that has ended.
func (m *advance) watchOpenClaims() error {
	m.due = nil
	if m.tx.Task.Status == core.StatusSucceeded {
		return nil
	}
	_, err := m.openClaims()
	return err
}

func (m *advance) doubtOverdue() error {
	calls, err := m.tx.CallsIn(m.ctx, core.CallSending)
	if err != nil {
		return err
	}
	calls = slices.DeleteFunc(calls, func(call *core.Call) bool { return call.RetryAt != nil || call.Deadline.After(m.tx.Now) })
	consents, err := m.tx.Consents(m.ctx, calls)
	if err != nil {
		return err
	}
	for _, call := range calls {
		why := cmp.Or(call.Note, "no result was stored, as when the service stops in the middle of a call")
		status := core.CallUnknown
		if call.Risk == core.RiskRead {
			status = core.CallFailed
		}
		m.tx.Conclude(call, status, why)
		m.tx.Record(core.System, "call."+string(status), call.Tool, store.Detail{"call": call.ID(), "attempt": call.Attempt, "note": why})
		if status == core.CallUnknown {
			m.askToReconcile(call, consents)
		}
	}
	m.tx.SaveCalls(calls, nil)
	return nil
}

// askToReconcile asks those who allowed a call: its approvers, else its requester.
func (m *advance) askToReconcile(call *core.Call, consents []core.Consent) {
	request := core.Request{
		Kind: core.KindReconcile, Quorum: 1, Calls: []core.Line{line(call, nil, nil)},
		Audience: core.Audience{Roles: []string{}, Namespace: m.tx.Task.Namespace},
	}
	for _, consent := range consents {
		if consent.Kind == core.KindApprove && slices.Contains(call.Requests, consent.RequestID) {
			request.Roles, request.Namespace = append(request.Roles, consent.Roles...), consent.Namespace
		}
	}
	heading := fmt.Sprintf("This call may or may not have happened. Look in %s, then answer applied or not_applied. Only not_applied sends it again.",
		core.SourceOf(call.Tool))
	request.Summary = preview.Restate(m.gate.Catalog, heading, request.Calls, []string{call.Note})
	m.tx.OpenRequest(&request, []*core.Call{call})
}
