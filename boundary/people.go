package boundary

import (
	"fmt"
	"slices"

	"countersign/internal/core"
)

// Unmet is what a call still needs from people.
type Unmet struct {
	Confirm   bool
	Approvals []Demand
}

// None reports whether the call has all the consent that it needs.
func (u Unmet) None() bool { return !u.Confirm && len(u.Approvals) == 0 }

// Unmet sets a call's verdict against the consents of its task. A consent counts only if
// it showed this very call, and a quorum of its voters is still eligible.
func (g *Gate) Unmet(call *core.Call, verdict Verdict, consents []core.Consent) Unmet {
	task := g.facts.Task
	given := func(fits func(core.Consent) bool) bool {
		return slices.ContainsFunc(consents, func(consent core.Consent) bool {
			return slices.Contains(call.Requests, consent.RequestID) && fits(consent) && consent.Stands(task.Requester)
		})
	}
	// Confirming in advance covers what the requester submitted, never what a model or a reviser adds.
	// A call that a recheck held must be seen again by someone.
	inAdvance := task.Confirmed && call.Round == 0 && call.Ties.Revised == "" && (call.Ties.Held == "" || len(verdict.Approvals) > 0)
	unmet := Unmet{
		Confirm: verdict.Confirm && !inAdvance && !given(func(c core.Consent) bool { return c.Kind == core.KindConfirm }),
	}
	for _, demand := range verdict.Approvals {
		if !given(func(c core.Consent) bool {
			// A second role is the one that the request was escalated to.
			return c.Kind == core.KindApprove && c.Quorum >= demand.Quorum && slices.Index(c.Roles, demand.Role) == 0 && c.Namespace.Covers(demand.Namespace)
		}) {
			unmet.Approvals = append(unmet.Approvals, demand)
		}
	}
	return unmet
}

// Eligible returns the ids of the users who could meet a demand.
func (g *Gate) Eligible(demand Demand, users []core.User) []string {
	eligible := []string{}
	for _, user := range users {
		if demand.Audience().Admits(user, g.facts.Task.Requester) {
			eligible = append(eligible, user.ID)
		}
	}
	return eligible
}

// Shortage says how to mend things if too few of users could meet a demand, or "" if enough could.
func (g *Gate) Shortage(demand Demand, users []core.User) string {
	eligible := len(g.Eligible(demand, users))
	if eligible >= demand.Quorum {
		return ""
	}
	return fmt.Sprintf("it needs %s with the role %s over %s, other than %s, and has %d. "+
		"An admin can add one: countersign users add NAME --role %[2]s --namespace '%[3]s'",
		core.Count(demand.Quorum, "approver"), demand.Role, demand.Namespace, g.facts.Task.Requester, eligible)
}
