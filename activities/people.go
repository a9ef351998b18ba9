package activities

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/preview"
)

// askPeople opens the requester's request or, once that is given, the approvers'.
func (r *round) askPeople(judged []judgment, history *history) error {
	demands, err := r.demands(judged)
	if err != nil || r.ended() {
		return err
	}
	if unconfirmed := those(judged, func(unmet boundary.Unmet) bool { return unmet.Confirm }); len(unconfirmed) > 0 {
		return r.request(core.Request{Kind: core.KindConfirm, Audience: r.requester(), Quorum: 1}, unconfirmed, history)
	}
	for _, demand := range demands {
		if err := r.request(core.Request{Kind: core.KindApprove, Audience: demand.Audience(), Quorum: demand.Quorum}, demanding(judged, demand), history); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) requester() core.Audience {
	return core.Audience{Roles: []string{}, Namespace: r.tx.Task.Namespace}
}

// demands merges the approvals that calls lack. It ends the task if too few people could give one.
func (r *round) demands(judged []judgment) (demands []boundary.Demand, err error) {
	for _, j := range judged {
		for _, demand := range j.unmet.Approvals {
			demands = boundary.Merge(demands, demand)
		}
	}
	for _, demand := range demands {
		users, err := r.tx.UsersWithRole(r.ctx, demand.Role)
		if err != nil {
			return nil, err
		}
		if why := r.gate.Shortage(demand, users); why != "" {
			first := demanding(judged, demand)[0]
			first.verdict.Denials = []boundary.Reason{{Line: boundary.LineRule, Text: why}}
			return nil, deny(r.ctx, r.tx, first.call, first.verdict, core.CodeNoApprover)
		}
	}
	return demands, nil
}

func demanding(judged []judgment, demand boundary.Demand) []judgment {
	return those(judged, func(unmet boundary.Unmet) bool { return slices.ContainsFunc(unmet.Approvals, demand.SameAudience) })
}

func those(judged []judgment, lacking func(boundary.Unmet) bool) []judgment {
	return slices.DeleteFunc(slices.Clone(judged), func(j judgment) bool { return !lacking(j.unmet) })
}

func (r *round) request(request core.Request, judged []judgment, history *history) error {
	heading := fmt.Sprintf("%s asks to send %s", r.tx.Task.Requester, core.Count(len(judged), "call"))
	if r.tx.Task.Namespace != core.Everywhere {
		heading += " in " + string(r.tx.Task.Namespace)
	}
	if err := r.restate(&request, heading+".", judged, history); err != nil {
		return err
	}
	calls := make([]*core.Call, len(judged))
	var life, pause time.Duration
	for i, j := range judged {
		calls[i], life, pause = j.call, boundary.Sooner(life, j.verdict.Expires), boundary.Sooner(pause, j.verdict.Remind)
		for _, escalation := range j.verdict.Escalations {
			if at := r.tx.Now.Add(escalation.After); slices.Contains(request.Roles, escalation.From) && (request.EscalateAt == nil || at.Before(*request.EscalateAt)) {
				request.EscalateAt, request.EscalateTo = &at, escalation.To
			}
		}
	}
	r.openRequest(request, calls, life, pause)
	return nil
}

func (r *round) restate(request *core.Request, heading string, judged []judgment, history *history) error {
	origins, err := history.Origins()
	if err != nil {
		return err
	}
	calls := make([]*core.Call, len(judged))
	for i, j := range judged {
		calls[i] = j.call
	}
	if err := history.loadTwins(calls); err != nil {
		return err
	}
	var reasons []string
	for _, j := range judged {
		request.Calls = append(request.Calls, line(j.call, r.originsOf(j.call, origins), history.warnings(j.call)))
		for _, reason := range j.verdict.Reasons {
			if !slices.Contains(reasons, reason.Text) {
				reasons = append(reasons, reason.Text)
			}
		}
	}
	if request.LeftOut, err = r.tx.LeftOut(r.ctx); err == nil {
		preview.Restate(r.gate.Catalog, request, heading, reasons)
	}
	return err
}

func (r *round) originsOf(call *core.Call, all *boundary.Origins) map[string]string {
	origins := all.Of(call, r.gate.Tool(call.Tool))
	if call.Ties.Show != nil {
		// What is shown could mislead as well as what is sent.
		for path, origin := range all.Of(&core.Call{Round: call.Round, Args: call.Ties.Show}, nil) {
			origins[preview.ShowPrefix+path] = origin
		}
	}
	for path, origin := range origins {
		argument := path[:strings.IndexAny(path+".", ".[")]
		if editor := cmp.Or(call.Ties.Edited[path], call.Ties.Edited[argument]); editor != "" {
			origins[path] = "an edit by " + editor
		} else if origin == boundary.OriginComputed && (r.script.asks || r.tx.Task.Progress.Replay.Learned) {
			origins[path] = boundary.OriginModel // The plan may have had it from an ask, or learned it from a model.
		}
	}
	return origins
}

func line(call *core.Call, origins map[string]string, warnings []string) core.Line {
	shown := core.Line{ID: call.ID(), Tool: call.Tool, Risk: call.Risk, Args: call.Args, Show: call.Ties.Show, Origins: origins, Warnings: warnings}
	if call.Ties.Undoes != 0 {
		shown.Undoes = core.CallID(call.TaskID, call.Ties.Undoes)
	}
	if call.Ties.Held != "" {
		shown.Warnings = append(shown.Warnings, call.Ties.Held)
	}
	if call.Ties.Edited != nil && (call.Ties.Show != nil || call.Ties.Recheck != 0) {
		shown.Warnings = append(shown.Warnings, "edited: what is shown beside it, and its recheck, are from before the edit")
	}
	return shown
}

// stopAtPreview ends a dry run with what people would have been shown.
func (r *round) stopAtPreview(judged []judgment, history *history) error {
	demands, err := r.demands(judged)
	if err != nil || r.ended() {
		return err
	}
	var shown core.Request
	if err := r.restate(&shown, fmt.Sprintf("Dry run: nothing was changed. It would send %s.", core.Count(len(judged), "call")), judged, history); err != nil {
		return err
	}
	for _, demand := range demands {
		shown.Summary += "\nIt would wait for " + core.Request{Kind: core.KindApprove, Audience: demand.Audience(), Quorum: demand.Quorum}.Deciders() + "."
	}
	err = r.tx.DropUnsent(r.ctx)
	r.tx.Succeed(shown.Summary)
	return err
}
