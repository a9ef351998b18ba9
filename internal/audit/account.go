package audit

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"countersign/internal/core"
)

const actionSubmitted = "task.submitted"

// An account is what a task's events say happened. A bundle's other parts are held to it, when
// they leave the database and again offline.
type account struct {
	problems *problems
	taskID   string

	requester string
	status    core.Status
	policies  []string
	calls     map[string]*callAccount
	requests  map[string]*Request
	// opened has the ids of requests in order.
	opened []string
}

type callAccount struct {
	digest string
	status core.CallStatus
	// answers are the digests of results: of all, until one succeeds, and then of those that did.
	answers []string
	worked  bool
	shown   bool
}

func newAccount(taskID string, found *problems) *account {
	return &account{taskID: taskID, problems: found, calls: map[string]*callAccount{}, requests: map[string]*Request{}}
}

// facts are the fields of a detail that an account uses.
type facts struct {
	Call, Request, Digest, Status, Comment string

	ResultDigest  string `json:"result_digest"`
	PreviewDigest string `json:"preview_digest"`
	IsError       bool   `json:"is_error"`
	Kind          core.Kind
	Decision      core.Decision
	Roles, Skip   []string
	Quorum        int
}

func (a *account) add(event core.AuditEvent) {
	var said facts
	_ = json.Unmarshal(event.Detail, &said) // Other actions may use a name for another type; the rest is still read.
	if event.Policy != "" && !slices.Contains(a.policies, event.Policy) {
		a.policies = append(a.policies, event.Policy)
	}
	request := cmp.Or(a.requests[said.Request], &Request{})
	switch event.Action {
	case actionSubmitted:
		a.requester = event.Actor
	case "task.retried":
		a.status = ""
	case "task.ended":
		a.status = core.Status(said.Status)
	case "request.opened":
		a.opened = append(a.opened, said.Request)
		a.requests[said.Request] = &Request{
			ID: said.Request, Kind: said.Kind, Status: core.RequestOpen, Roles: said.Roles, Quorum: said.Quorum,
			Digest: said.Digest, PreviewDigest: said.PreviewDigest, Votes: []core.Vote{},
		}
	case "request.voted":
		request.Votes = append(request.Votes,
			core.Vote{Voter: event.Actor, Roles: said.Roles, Decision: said.Decision, Comment: said.Comment, Skip: said.Skip, At: event.At})
	case "request." + core.NoticeEscalated:
		request.Roles = said.Roles
	case "request.closed":
		request.Status = core.RequestStatus(said.Status)
	}
	if what, ofCall := strings.CutPrefix(event.Action, "call."); ofCall && said.Call != "" {
		if a.calls[said.Call] == nil {
			a.calls[said.Call] = &callAccount{status: core.CallNotSent}
		}
		a.calls[said.Call].add(what, said)
	}
}

func (c *callAccount) add(what string, said facts) {
	c.digest = cmp.Or(c.digest, said.Digest)
	status := core.CallStatus(cmp.Or(said.Status, what))
	if worked := status == core.CallSucceeded && !said.IsError; said.ResultDigest != "" && (worked || !c.worked) {
		if worked && !c.worked {
			c.answers, c.worked = nil, true
		}
		c.answers = append(c.answers, said.ResultDigest)
	}
	switch {
	case c.status == core.CallSucceeded, status == core.CallDenied && c.status == core.CallSending:
	case what == "claimed":
		c.status = core.CallSending
	case said.Decision == core.DecisionApplied:
		c.status = core.CallSucceeded
	case said.Decision == core.DecisionNotApplied, status == core.CallReady, status == core.CallProposed:
		c.status = core.CallNotSent
	case slices.Contains(core.CallStatuses, status):
		c.status = status
	}
}

// checkCall holds a call to its events. The digest of a masked part cannot be worked out again.
func (a *account) checkCall(call Call) {
	told := a.calls[call.ID]
	if told == nil || told.shown {
		a.problems.add(RecordChanged, "", "call %.60q is in no event, or appears twice", call.ID)
		return
	}
	told.shown = true
	n, _ := core.CallNumber(a.taskID, call.ID)
	digest := core.Call{TaskID: a.taskID, N: n, Tool: call.Tool, Pin: call.Pin, Args: call.Args}.ContentDigest()
	if call.Status != told.status || !slices.Contains(call.Masked, "args") && digest != told.digest {
		a.problems.add(RecordChanged, digest, "the tool, arguments or status of call %.60q are not those in its events", call.ID)
	}
	result := core.Digest(string(call.Result))
	if call.Result == nil && told.worked || call.Result != nil && !slices.Contains(call.Masked, "result") && !slices.Contains(told.answers, result) {
		a.problems.add(RecordChanged, result, "the result of call %.60q is not the one in its events", call.ID)
	}
}

// checkRequest holds a request to its events.
func (a *account) checkRequest(request Request) {
	told := cmp.Or(a.requests[request.ID], &Request{})
	delete(a.requests, request.ID)
	if digest := request.preview().Digest(); len(request.Masked) == 0 && digest != told.PreviewDigest {
		a.problems.add(RecordChanged, digest, "the preview of request %.60q is not the one that people were shown", request.ID)
	}
	request.Summary, request.Calls, request.Masked = "", nil, nil
	if core.JSONText(request) != core.JSONText(told) {
		a.problems.add(RecordChanged, "", "the terms or votes of request %.60q are not those in its events", request.ID)
	}
}

// close notes what the events name and no part has shown.
func (a *account) close() {
	if a.requester == "" {
		a.problems.add(EventsChanged, a.taskID, "the task's first event, %s, is missing", actionSubmitted)
	}
	for _, id := range slices.Sorted(maps.Keys(a.calls)) {
		if told := a.calls[id]; told.digest != "" && !told.shown {
			a.problems.add(RecordChanged, "", "call %.60q is missing", id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.requests)) {
		a.problems.add(RecordChanged, "", "request %.60q is missing", id)
	}
}
