package activities

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/preview"
)

// requestLife is how long people have to decide, unless a rule says otherwise.
const requestLife = 30 * 24 * time.Hour

// askPeople opens the requester's request or, once that is given, the approvers'.
func (r *round) askPeople(judged []judgment, history *history) error {
	var demands []boundary.Demand
	for _, j := range judged {
		for _, demand := range j.unmet.Approvals {
			demands = boundary.Merge(demands, demand)
		}
	}
	demanding := func(demand boundary.Demand) []judgment {
		return those(judged, func(unmet boundary.Unmet) bool { return slices.ContainsFunc(unmet.Approvals, demand.SameAudience) })
	}
	for _, demand := range demands {
		users, err := r.tx.UsersWithRole(r.ctx, demand.Role)
		if err != nil {
			return err
		}
		if why := r.gate.Shortage(demand, users); why != "" {
			first := demanding(demand)[0]
			first.verdict.Denials = []boundary.Reason{{Line: boundary.LineRule, Text: why}}
			return deny(r.ctx, r.tx, first.call, first.verdict, core.CodeNoApprover)
		}
	}
	if unconfirmed := those(judged, func(unmet boundary.Unmet) bool { return unmet.Confirm }); len(unconfirmed) > 0 {
		requester := core.Audience{Roles: []string{}, Namespace: r.tx.Task.Namespace}
		return r.request(core.Request{Kind: core.KindConfirm, Audience: requester, Quorum: 1}, unconfirmed, history)
	}
	for _, demand := range demands {
		if err := r.request(core.Request{Kind: core.KindApprove, Audience: demand.Audience(), Quorum: demand.Quorum}, demanding(demand), history); err != nil {
			return err
		}
	}
	return nil
}

func those(judged []judgment, lacking func(boundary.Unmet) bool) []judgment {
	return slices.DeleteFunc(slices.Clone(judged), func(j judgment) bool { return !lacking(j.unmet) })
}

func (r *round) request(request core.Request, judged []judgment, history *history) error {
	origins, err := history.Origins()
	if err != nil {
		return err
	}
	if err := history.loadTwins(r.proposed); err != nil {
		return err
	}
	var calls []*core.Call
	var reasons []string
	var life time.Duration
	for _, j := range judged {
		calls = append(calls, j.call)
		request.Calls = append(request.Calls, line(j.call, origins.Of(j.call, r.gate.Tool(j.call.Tool)), history.warnings(j.call)))
		for _, reason := range j.verdict.Reasons {
			if !slices.Contains(reasons, reason.Text) {
				reasons = append(reasons, reason.Text)
			}
		}
		life = boundary.Sooner(life, j.verdict.Expires)
	}
	request.ExpiresAt = new(r.tx.Now.Add(cmp.Or(life, requestLife)))
	heading := fmt.Sprintf("%s asks to send %s in %s.", r.tx.Task.Requester, core.Count(len(calls), "call"), r.tx.Task.Namespace)
	request.Summary = preview.Restate(r.gate.Catalog, heading, request.Calls, reasons)
	r.tx.OpenRequest(&request, calls)
	r.open = append(r.open, request)
	return nil
}

func line(call *core.Call, origins map[string]string, warnings []string) core.Line {
	return core.Line{ID: call.ID(), Tool: call.Tool, Risk: call.Risk, Args: call.Args, Origins: origins, Warnings: warnings}
}
