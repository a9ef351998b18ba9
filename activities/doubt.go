package activities

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/preview"
	"countersign/internal/store"
)

// watchClaims deals with a step's claims that are past their deadline.
func (r *round) watchClaims(row *store.StepProgress) error {
	if row.Deadline == nil || row.Deadline.After(r.tx.Now) {
		r.lookAgain(row.Deadline)
		return nil
	}
	open, err := r.tx.StepCallsIn(r.ctx, row.ID, core.CallSending)
	if err != nil {
		return err
	}
	var doubted []*core.Call
	for _, call := range r.overdue(open) {
		if handled, err := r.verify(call); err != nil {
			return err
		} else if !handled {
			doubted, r.again = append(doubted, call), true
		}
	}
	return r.doubt(doubted)
}

// watchOpenClaims is all that is left to do for a task that has ended.
func (m *advance) watchOpenClaims() error {
	m.due = nil
	if m.tx.Task.Status == core.StatusSucceeded {
		return nil
	}
	open, err := m.tx.CallsIn(m.ctx, core.CallSending)
	if err != nil {
		return err
	}
	return m.doubt(m.overdue(open))
}

// overdue returns the claims that may not be sent again and whose time is up, and sees that the others are looked at.
func (m *advance) overdue(open []*core.Call) []*core.Call {
	return slices.DeleteFunc(open, func(call *core.Call) bool {
		inTime := call.Deadline.After(m.tx.Now)
		if inTime && call.RetryAt == nil {
			m.lookAgain(call.Deadline)
		}
		return inTime || call.RetryAt != nil
	})
}

// doubt gives up on claims. A read has then failed, and a write goes to a person.
func (m *advance) doubt(calls []*core.Call) error {
	consents, err := m.tx.Consents(m.ctx, calls)
	if err != nil {
		return err
	}
	for _, call := range calls {
		why := cmp.Or(call.Note, "no result was stored, as when the service stops in the middle of a call")
		if call.Risk == core.RiskRead {
			m.tx.GiveUp(core.System, call, core.CallFailed, why)
		} else {
			m.tx.GiveUp(core.System, call, core.CallUnknown, why)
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
	preview.Restate(m.gate.Catalog, &request, heading, []string{call.Note})
	m.remindEvery(&request, remindAfter)
	m.tx.OpenRequest(&request, []*core.Call{call})
}
