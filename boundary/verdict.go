package boundary

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/internal/core"
)

// Line names what a reason comes from: one of the seven red lines, or the policy around them.
type Line string

// The seven red lines, and the rest.
const (
	LineDecay        Line = "permission_decay"
	LineIsolation    Line = "code_isolation"
	LineGovernance   Line = "governance"
	LineExfiltration Line = "exfiltration"
	LineKillSwitch   Line = "kill_switch"
	LineIdentity     Line = "identity"
	LineSupplyChain  Line = "supply_chain"

	LineRisk     Line = "risk"
	LineRule     Line = "rule"
	LineRepeat   Line = "repeat"
	LineRecheck  Line = "recheck"
	LineRevision Line = "revision"
)

// Reason is one ground of a verdict. Its text quotes no argument's value.
type Reason struct {
	Line Line   `json:"line"`
	Text string `json:"text"`
}

// Demand is an approval that a call needs.
type Demand struct {
	Role string `json:"role"`
	// Namespace is where an approver must hold the role, or above.
	Namespace core.Namespace `json:"namespace"`
	Quorum    int            `json:"quorum"`
}

// Audience is who can meet the demand.
func (d Demand) Audience() core.Audience {
	return core.Audience{Roles: []string{d.Role}, Namespace: d.Namespace}
}

// SameAudience reports whether two demands go to the same people.
func (d Demand) SameAudience(other Demand) bool {
	return d.Role == other.Role && d.Namespace == other.Namespace
}

// Escalation lets a second role decide a request that the first has left open.
type Escalation struct {
	From, To string
	After    time.Duration
}

// Verdict is what stands between a call and its source. The zero value is nothing.
type Verdict struct {
	// Denials end the task. No person can approve them away.
	Denials []Reason `json:"denials,omitempty"`
	// Hold is set while a kill switch covers the call.
	Hold      *Reason  `json:"hold,omitempty"`
	Confirm   bool     `json:"confirm"`
	Approvals []Demand `json:"approvals,omitempty"`
	// Reasons say why people are, or are not, needed.
	Reasons []Reason `json:"reasons,omitempty"`
	// Expires is the shortest life that a rule gives the call's requests, and Remind the shortest pause between reminders, or zero.
	Expires, Remind time.Duration `json:"-"`
	Escalations     []Escalation  `json:"-"`
}

// Denied reports whether the call may never be sent.
func (v *Verdict) Denied() bool { return len(v.Denials) > 0 }

// Outcome is the strictest thing that the verdict asks for.
func (v *Verdict) Outcome() core.Action {
	switch {
	case v.Denied():
		return core.ActionDeny
	case len(v.Approvals) > 0:
		return core.ActionApprove
	case v.Confirm:
		return core.ActionConfirm
	}
	return core.ActionAllow
}

// Denial joins the reasons for a denial.
func (v *Verdict) Denial() string {
	texts := make([]string, len(v.Denials))
	for i, reason := range v.Denials {
		texts[i] = reason.Text
	}
	return strings.Join(texts, "; ")
}

// Digest is a short mark that changes when what the verdict asks of people does.
func (v *Verdict) Digest() string {
	return core.Digest(fmt.Sprint(v.Confirm, v.Approvals, v.Reasons))[:16]
}

// Sooner returns the shorter of two lives, where zero is none given.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (v *Verdict) deny(line Line, format string, args ...any) {
	v.Denials = append(v.Denials, Reason{line, fmt.Sprintf(format, args...)})
}

func (v *Verdict) needConfirmation(line Line, text string) {
	v.Confirm = true
	v.Reasons = append(v.Reasons, Reason{line, text})
}

// Merge adds a demand to a list, in which each role and namespace stands once with its largest quorum.
func Merge(demands []Demand, demand Demand) []Demand {
	at := slices.IndexFunc(demands, demand.SameAudience)
	if at < 0 {
		return append(demands, demand)
	}
	demands[at].Quorum = max(demands[at].Quorum, demand.Quorum)
	return demands
}
