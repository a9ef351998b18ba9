//go:build unix

package chaos

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"countersign/internal/audit"
	"countersign/internal/client"
	"countersign/internal/core"
)

// A tally says how the writes that got no answer in time were settled.
type tally struct {
	unknown, byPerson, byVerify, byKey int
	events                             int64
}

// judge holds Countersign's record to the bank's, once all is quiet.
func (c *campaign) judge() (t tally) {
	for _, n := range slices.Concat(c.cluster.apis, c.cluster.workers) {
		for _, sign := range []string{"panic: ", "fatal error: "} {
			if _, rest, found := strings.Cut(c.cluster.log(n), sign); found {
				c.violated("%s met a %s%s", n.name, sign, core.Shorten(rest, 2000))
			}
		}
	}
	if c.ctx.Err() != nil {
		return t
	}
	c.stop = func() {} // From here on, one violation must not hide the rest.
	log, err := insist[audit.LogReport](c, administrator, http.MethodGet, "/api/admin/audit/verify", nil)
	if t.events = log.Events; err != nil || !log.OK {
		c.violated("the audit log does not verify: %v %+v", err, log.Problems)
	}
	if known, err := all[core.Task](c, "/api/tasks?limit=1000"); err != nil || len(known) != len(c.runs) {
		c.violated("%d runs were submitted, and there are %d tasks: %v", len(c.runs), len(known), err)
	}
	on, errOn := all[core.AuditEvent](c, "/api/admin/audit?action=killswitch.on")
	off, errOff := all[core.AuditEvent](c, "/api/admin/audit?action=killswitch.off")
	if err := errors.Join(errOn, errOff); err != nil {
		c.violated("%v", err)
	}
	flips := slices.Concat(on, off)
	slices.SortFunc(flips, func(a, b core.AuditEvent) int { return cmp.Compare(a.ID, b.ID) })
	for _, r := range c.runs {
		if err := r.judge(flips, &t); err != nil {
			r.violated("task %s: %v", r.task.ID, err)
		}
	}
	if len(c.bank.arrivals) > 0 && len(c.violations) == 0 {
		c.violated("the bank got calls that no evidence holds: %s", core.Shorten(fmt.Sprint(c.bank.arrivals), 1000))
	}
	return t
}

func all[Item any](c *campaign, path string) (items []Item, err error) {
	for cursor := new(""); cursor != nil; {
		page, err := insist[core.Page[Item]](c, administrator, http.MethodGet, client.Query(path, "cursor", *cursor), nil)
		if err != nil {
			return nil, err
		}
		items, cursor = append(items, page.Items...), page.Next
	}
	return items, nil
}

type bundle struct {
	Events []core.AuditEvent
	Calls  []audit.Call
}

func (r *run) judge(flips []core.AuditEvent, t *tally) error {
	raw, err := insist[json.RawMessage](r.campaign, administrator, http.MethodGet, "/api/tasks/"+r.task.ID+"/evidence", nil)
	if err != nil {
		return err
	}
	report, err := audit.CheckEvidence(bytes.NewReader(raw), r.cluster.auditKey)
	if err != nil || !report.OK || report.Status != r.task.Status {
		return fmt.Errorf("its evidence does not verify, or does not say %s: %+v", r.task.Status, []any{err, report})
	}
	var evidence bundle
	if err := json.Unmarshal(raw, &evidence); err != nil {
		return err
	}
	told, err := readStory(evidence.Events, flips, t)
	if err != nil {
		return err
	}
	statuses, succeeded := map[effect]core.CallStatus{}, 0
	for _, call := range evidence.Calls {
		if statuses[effectOf(call.Tool, call.Args)] = call.Status; call.Status == core.CallSucceeded {
			succeeded++
		}
		if err := r.judgeCall(call, told, t); err != nil {
			return fmt.Errorf("call %s of %s (%s): %w", call.ID, call.Tool, call.Status, err)
		}
	}
	if succeeded != r.task.Calls[core.CallSucceeded] {
		return fmt.Errorf("its evidence has %d calls that succeeded, and its ledger has %s", succeeded, core.Tally(r.task.Calls))
	}
	return r.judgeEnding(statuses)
}

// A story is what a task's audit events say.
type story struct {
	// claims has the event ids of each call's claims, and approved that at which each request reached its quorum.
	claims   map[string][]int64
	approved map[string]int64
}

// readStory also checks that nothing was claimed after the task had ended, or while the kill switch was on.
func readStory(events, flips []core.AuditEvent, t *tally) (story, error) {
	told, ended := story{map[string][]int64{}, map[string]int64{}}, false
	for _, event := range events {
		var detail struct{ Call, Request, Status string }
		if err := json.Unmarshal(event.Detail, &detail); err != nil {
			return told, err
		}
		switch event.Action {
		case "task.ended", "task.retried":
			ended = event.Action == "task.ended"
		case "request.closed":
			if detail.Status == string(core.RequestApproved) {
				told.approved[detail.Request] = event.ID
			}
		case "call.unknown":
			t.unknown++
		case "call.reconciled":
			if event.Actor == core.System {
				t.byVerify++
			} else {
				t.byPerson++
			}
		case "call.claimed":
			next, _ := slices.BinarySearchFunc(flips, event.ID, func(flip core.AuditEvent, id int64) int { return cmp.Compare(flip.ID, id) })
			if ended || next > 0 && flips[next-1].Action == "killswitch.on" {
				return told, fmt.Errorf("event %d claims call %s after the task's end, or under the kill switch", event.ID, detail.Call)
			}
			told.claims[detail.Call] = append(told.claims[detail.Call], event.ID)
		}
	}
	return told, nil
}

func (r *run) judgeCall(call audit.Call, told story, t *tally) error {
	what := effectOf(call.Tool, call.Args)
	if !slices.Contains(bankWrites, what.tool) {
		return nil
	}
	r.bank.mu.Lock()
	arrivals, happened := r.bank.arrivals[call.ID], r.bank.effects[what] == call.ID
	delete(r.bank.arrivals, call.ID)
	r.bank.mu.Unlock()
	claims := told.claims[call.ID]
	switch {
	case happened != (call.Status == core.CallSucceeded):
		return fmt.Errorf("by the bank's record, that it happened is %t", happened)
	case len(arrivals) > len(claims):
		return fmt.Errorf("it was claimed %d times, and sent %d times", len(claims), len(arrivals))
	case slices.ContainsFunc(arrivals, func(came arrival) bool { return came != arrival{what, string(call.Args)} }):
		return fmt.Errorf("the evidence has %s, and the bank got %v", call.Args, arrivals)
	case len(claims) > 0 && !slices.ContainsFunc(r.shown[call.ID], func(a approval) bool {
		return told.approved[a.request] != 0 && told.approved[a.request] < claims[0]
	}):
		return errors.New("it was claimed before any request that showed it to its signer was approved")
	case what.tool == payKeyed && len(arrivals) > 1:
		t.byKey++
	}
	return nil
}

// judgeEnding checks that the task did all its work, unless its fault gave it cause not to.
func (r *run) judgeEnding(statuses map[effect]core.CallStatus) error {
	failedAs := func(code core.Code) bool { return r.task.Status == core.StatusFailed && r.task.Error.Code == code }
	switch {
	case r.task.Status == r.fault.ending:
		return nil
	case r.style == grouped && failedAs(core.CodeTerminated):
		return nil // A task that has begun to undo cannot be retried.
	case r.style == grouped && !failedAs(core.CodeStepFailed), r.style != grouped && r.task.Status != core.StatusSucceeded:
		return fmt.Errorf("it ended as %s: %s", r.task.Status, fmt.Sprint(r.task.Error))
	}
	for _, due := range r.invoices {
		did := func(tool string) bool { return r.bank.state(effect{tool, due.ID}) == applied }
		status := statuses[effect{r.tool, due.ID}]
		excused := due.ID == r.unwanted || due.ID == r.refused || r.style == oncePer && status == core.CallSkipped ||
			r.task.Output == bankWasOut && status == ""
		if !did(r.tool) && !excused {
			return fmt.Errorf("%s was never paid; its call is %q, and the output is %q", due.ID, status, r.task.Output)
		}
		if r.style == grouped && (!did(reserve) || did(release) == did(r.tool)) {
			return fmt.Errorf("%s was not reserved and then either paid or released", due.ID)
		}
	}
	return nil
}
