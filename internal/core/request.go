package core

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind is what a request asks of a person.
type Kind string

// Kinds of request.
const (
	KindConfirm   Kind = "confirm"
	KindApprove   Kind = "approve"
	KindReconcile Kind = "reconcile"
	KindInput     Kind = "input"
)

// Decision is a person's answer to a request.
type Decision string

// Decisions.
const (
	DecisionApprove    Decision = "approve"
	DecisionReject     Decision = "reject"
	DecisionRevise     Decision = "revise"
	DecisionAnswer     Decision = "answer"
	DecisionApplied    Decision = "applied"
	DecisionNotApplied Decision = "not_applied"
)

// Decisions lists the answers that a kind of request takes: yes, no, and then any other.
func (k Kind) Decisions() []Decision {
	switch k {
	case KindReconcile:
		return []Decision{DecisionApplied, DecisionNotApplied}
	case KindInput:
		return []Decision{DecisionAnswer, DecisionReject}
	}
	return []Decision{DecisionApprove, DecisionReject, DecisionRevise}
}

// Consents reports whether this kind of request lets calls be sent.
func (k Kind) Consents() bool { return k == KindConfirm || k == KindApprove }

// RequestStatus is whether a request is open, or how it closed.
type RequestStatus string

// Request statuses.
const (
	RequestOpen     RequestStatus = "open"
	RequestApproved RequestStatus = "approved"
	RequestRejected RequestStatus = "rejected"
	RequestExpired  RequestStatus = "expired"
	RequestRevised  RequestStatus = "revised"
	// RequestSettled is a question that was answered, or one about a call whose outcome became known.
	RequestSettled RequestStatus = "settled"
	// RequestWithdrawn lost its purpose, as when its task ended.
	RequestWithdrawn RequestStatus = "withdrawn"
)

// Request puts exact calls before people.
type Request struct {
	ID        string        `json:"id"`
	TaskID    string        `json:"task_id"`
	Kind      Kind          `json:"kind" enum:"confirm,approve,reconcile,input"`
	Status    RequestStatus `json:"status" enum:"open,approved,rejected,revised,expired,settled,withdrawn"`
	Requester string        `json:"requester"`
	Audience
	Digest  string    `json:"digest" doc:"Send it back with a decision. It covers the request's id and each call's tool, definition, arguments and shown values."`
	Summary string    `json:"summary" doc:"A restatement built from the calls, never from a model's prose."`
	Calls   []Line    `json:"calls"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
	Terms
	Quorum    int        `json:"quorum"`
	Votes     []Vote     `json:"votes"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at" doc:"Null for reconcile, which never expires."`
}

// Terms are the parts that only some requests have.
type Terms struct {
	Totals []Total `json:"totals,omitempty"`
	// Step and Schema are those of a question.
	Step   string          `json:"step,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty" doc:"What the answer to a question must fit. Without it, the answer is text."`

	RemindAt    *time.Time `json:"remind_at,omitempty"`
	RemindEvery int64      `json:"remind_every_ms,omitempty"`
	EscalateAt  *time.Time `json:"escalate_at,omitempty" doc:"When escalate_to joins the roles that may decide."`
	EscalateTo  string     `json:"escalate_to,omitempty"`
}

// Total adds up the amounts of a tool's calls in one currency. Negative amounts have a total of their own.
type Total struct {
	Tool     string `json:"tool"`
	Currency string `json:"currency"`
	Amount   string `json:"amount" doc:"An exact decimal."`
	Calls    int    `json:"calls"`
}

// LeftOut is what a step's `when` did not keep.
type LeftOut struct {
	Step  string   `json:"step"`
	When  string   `json:"when"`
	Count int      `json:"count"`
	Items []string `json:"items" doc:"The first 1,000, as JSON cut to 300 bytes each."`
}

// Deciders says who must do what, as in "2 with the role controller to approve".
func (r Request) Deciders() string {
	who := r.Requester
	if len(r.Roles) > 0 {
		who = fmt.Sprintf("%d with the role %s", r.Quorum, strings.Join(r.Roles, " or "))
	}
	if r.Kind == KindInput {
		return who + " to answer"
	}
	return who + " to " + string(r.Kind)
}

// Audience is who decides a request.
type Audience struct {
	Roles     []string  `json:"roles" doc:"Anyone but the requester who holds one of these over namespace decides. If empty, the requester does."`
	Namespace Namespace `json:"namespace"`
}

// Admits reports whether user may decide for a task that requester submitted.
func (a Audience) Admits(user User, requester string) bool {
	if len(a.Roles) == 0 {
		return user.ID == requester && !user.Disabled && user.Reaches(a.Namespace)
	}
	return user.ID != requester && slices.ContainsFunc(a.Roles, func(role string) bool { return user.Holds(role, a.Namespace) })
}

// Line is a call as a request shows it.
type Line struct {
	ID       string            `json:"id"`
	Tool     string            `json:"tool"`
	Risk     Risk              `json:"risk" enum:"read,write,outbound,dangerous"`
	Args     json.RawMessage   `json:"args"`
	Show     json.RawMessage   `json:"show,omitempty" doc:"Values that the plan shows beside the call. They are not sent."`
	Undoes   string            `json:"undoes,omitempty" doc:"The call that this one reverses, if the plan fails later."`
	Amount   string            `json:"amount,omitempty" doc:"What the line adds to the totals, as an exact decimal."`
	Currency string            `json:"currency,omitempty"`
	Origins  map[string]string `json:"origins,omitempty" doc:"For each value, by its path, which for a shown value begins with show:. It is request, model, computed, countersign, or the tool whose result held it."`
	Warnings []string          `json:"warnings,omitempty"`
}

// Vote is one person's decision, with the roles that they held then.
type Vote struct {
	Voter    string    `json:"voter"`
	Roles    []string  `json:"roles"`
	Decision Decision  `json:"decision" enum:"approve,reject,revise,applied,not_applied,answer"`
	Comment  string    `json:"comment,omitempty"`
	Skip     []string  `json:"skip,omitempty"`
	At       time.Time `json:"at"`
}

// Consent is an approved request, with those who approved it as they are now.
type Consent struct {
	RequestID string
	Kind      Kind
	Audience
	Quorum int
	Voters []User
}

// Stands reports whether a quorum of the voters is still eligible.
func (c Consent) Stands(requester string) bool {
	eligible := 0
	for _, voter := range c.Voters {
		if c.Admits(voter, requester) {
			eligible++
		}
	}
	return eligible >= c.Quorum
}
