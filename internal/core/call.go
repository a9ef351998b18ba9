package core

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// CallStatus is where a call stands in the ledger.
type CallStatus string

// Call statuses.
const (
	// CallProposed is not cleared yet: the gate has not seen it, or it waits for people.
	CallProposed CallStatus = "proposed"
	CallReady    CallStatus = "ready"
	// CallSending is an open claim.
	CallSending CallStatus = "sending"
	// CallUnknown may or may not have happened, and waits for a person to say which.
	CallUnknown   CallStatus = "unknown"
	CallSucceeded CallStatus = "succeeded"
	CallFailed    CallStatus = "failed"
	CallSkipped   CallStatus = "skipped"
	CallDenied    CallStatus = "denied"
	// CallNotSent was still to be sent when its task ended.
	CallNotSent CallStatus = "not_sent"
)

// CallStatuses lists the statuses in the order in which they are reported.
var CallStatuses = []CallStatus{
	CallSucceeded, CallFailed, CallSkipped, CallDenied, CallNotSent, CallUnknown, CallSending, CallReady, CallProposed,
}

// Call is one entry of the ledger. Its tool, pin and arguments never change.
type Call struct {
	TaskID string
	N      int
	Round  int
	Step   string
	Tool   string
	Pin    string
	Risk   Risk
	Args   json.RawMessage
	Digest string
	// Fingerprint is the same for calls that mean the same, however their numbers are spelled.
	Fingerprint string
	// OnceKey is the digest of its business key, if its tool has one.
	OnceKey string
	Ties    Ties

	Status CallStatus
	// Note says why the call failed, or was skipped or denied.
	Note     string
	Findings Findings
	// Requests are those that have shown this call to people.
	Requests []string

	// Attempt numbers the claims. Tries counts those since a person last asked for one.
	Attempt int
	Tries   int
	// InDoubt is true if an earlier attempt may have had its effect.
	InDoubt bool
	// Deadline is when an open claim is given up on.
	Deadline *time.Time
	// RetryAt is when the call may be claimed. It is nil unless sending it is safe.
	RetryAt *time.Time
}

// Ties are what a plan, and the people who saw it, have attached to a call.
type Ties struct {
	// Show is for people, and Item for the expressions that run after the call.
	Show json.RawMessage `json:"show,omitempty"`
	Item json.RawMessage `json:"item,omitempty"`
	// Recheck is the number of the read that comes just before it. Undoes is that of the call that it reverses.
	Recheck int `json:"recheck,omitempty"`
	Undoes  int `json:"undoes,omitempty"`
	// Continues is true of a later page or poll that tells its source nothing which the first read did not.
	Continues bool `json:"continues,omitempty"`
	// Undoable is true if its step has an undo.
	Undoable bool `json:"undoable,omitempty"`
	// Held says what a recheck found, and Found is the digest of that. Once people have approved it, the same finding passes.
	Held  string `json:"held,omitempty"`
	Found string `json:"found,omitempty"`
	// Restored names the last restore that put the call in doubt.
	Restored string `json:"restored,omitempty"`
	// Revised says who sent the call back to its requester. Edited names the editor of each argument.
	Revised string            `json:"revised,omitempty"`
	Edited  map[string]string `json:"edited,omitempty"`
}

// Findings are the facts about a call that only the whole task reveals. The gate works them
// out when the call is proposed, and relies on them when it is sent.
type Findings struct {
	// Policy is the digest of the policy that they hold under. It is empty until the gate has run.
	Policy string `json:"policy,omitempty"`
	// Verdict is the digest of the last verdict that was audited.
	Verdict string `json:"verdict,omitempty"`
	// RulesMet are the rules over `calls` whose condition was true.
	RulesMet []int `json:"rules_met,omitempty"`
	// RuleError says why one of those rules could not be evaluated.
	RuleError string `json:"rule_error,omitempty"`
	// Leak says how a read might carry data out.
	Leak string `json:"leak,omitempty"`
	// Repeats is the id of an earlier call of the task that this one repeats.
	Repeats string `json:"repeats,omitempty"`
}

// ID is unique across tasks.
func (c Call) ID() string { return CallID(c.TaskID, c.N) }

// ContentDigest binds the call's id to what will be sent.
func (c Call) ContentDigest() string { return Digest(c.ID(), c.Tool, c.Pin, string(c.Args)) }

// Arguments decodes Args, which the ledger guarantees to be an object.
func (c Call) Arguments() map[string]any { return DecodeObject(c.Args) }

// CallID names the nth call of a task.
func CallID(taskID string, n int) string { return taskID + "." + strconv.Itoa(n) }

// Fingerprint is the same for two calls that mean the same.
func Fingerprint(tool string, args map[string]any) string {
	normal, _ := Encode(MapLeaves(args, func(_ string, leaf any) any {
		if number, isNumber := leaf.(json.Number); isNumber {
			return NormalNumber(number)
		}
		return leaf
	}))
	return Digest(tool, string(normal))[:32]
}

// IdempotencyKey is what a tool's idempotency_arg carries, the same on each attempt of a call.
func IdempotencyKey(callID string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(callID)).String()
}

// CallNumber is the inverse of CallID.
func CallNumber(taskID, id string) (int, bool) {
	digits, found := strings.CutPrefix(id, taskID+".")
	n, err := strconv.ParseInt(digits, 10, 32)
	return int(n), found && err == nil
}

// CallView is a call as people see it.
type CallView struct {
	ID       string          `json:"id"`
	Step     string          `json:"step"`
	Tool     string          `json:"tool"`
	Risk     Risk            `json:"risk" enum:"read,write,outbound,dangerous"`
	Args     json.RawMessage `json:"args"`
	Show     json.RawMessage `json:"show,omitempty"`
	Status   CallStatus      `json:"status" enum:"proposed,ready,sending,unknown,succeeded,failed,skipped,denied,not_sent"`
	Note     string          `json:"note,omitempty" doc:"Why the call failed, or was skipped or denied."`
	Attempts int             `json:"attempts"`
	Result   any             `json:"result" doc:"The structured content, else the text parsed as JSON, else the text."`
	// Content is left out where Result says the same.
	Content []json.RawMessage `json:"content,omitempty" doc:"The MCP content blocks, if they hold more than result does."`
	Raw     []byte            `json:"raw,omitempty" doc:"Only if the result is not valid UTF-8, which JSON cannot carry: its exact bytes."`
}

// View presents the call with its result, if it has one.
func (c Call) View(result *Result) CallView {
	view := CallView{ID: c.ID(), Step: c.Step, Tool: c.Tool, Risk: c.Risk, Args: c.Args, Show: c.Ties.Show, Status: c.Status, Note: c.Note, Attempts: c.Attempt}
	if result == nil {
		return view
	}
	view.Result = result.Value()
	if !result.isUTF8() {
		view.Raw, _ = Encode(result)
	} else if !result.Plain() {
		view.Content = result.Content
	}
	return view
}

// Tally writes counts as "3 succeeded, 1 failed".
func Tally(counts map[CallStatus]int) string {
	var parts []string
	for _, status := range CallStatuses {
		if n := counts[status]; n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+strings.ReplaceAll(string(status), "_", " "))
		}
	}
	if len(parts) == 0 {
		return "no calls"
	}
	return strings.Join(parts, ", ")
}
