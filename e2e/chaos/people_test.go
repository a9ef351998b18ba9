//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/admin"
	"countersign/internal/auth"
	"countersign/internal/client"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/rig"
)

const (
	// stallLimit is how long a task, a request to the API or a process may stand still.
	stallLimit = 4 * time.Minute
	maxRetries = 5
)

// A person is a key, with any headers.
type person = client.Client

var administrator = person{Key: rig.AdminKey}

// insist makes a request at one API process after another, until one gives an answer that stands.
func insist[Reply any](c *campaign, who person, method, path string, body any) (Reply, error) {
	for began, patience := time.Now(), 6*time.Second; ; patience += 2 * time.Second {
		who.URL = c.cluster.url(c.cluster.apis[rand.IntN(len(c.cluster.apis))].name)
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		reply, err := client.Call[Reply](ctx, who, method, path, body)
		if cancel(); err == nil {
			return reply, nil
		}
		if core.CodeOf(err) != core.CodeUnavailable || c.ctx.Err() != nil || time.Since(began) > stallLimit {
			return reply, fmt.Errorf("%s %s: %w", method, path, err)
		}
		c.sleep(250 * time.Millisecond)
	}
}

// attempt is insist for an act that may lose a race, or may have worked although its reply was lost.
func (r *run) attempt(who person, path string, body any) (won bool) {
	_, err := insist[json.RawMessage](r.campaign, who, http.MethodPost, path, body)
	if err != nil && core.CodeOf(err) != core.CodeConflict && r.ctx.Err() == nil {
		r.violated("%v", err)
	}
	return err == nil
}

func (c *campaign) enrol(t *testing.T, id, role string) person {
	user, err := insist[auth.Enrolled](c, administrator, http.MethodPost, "/api/admin/users",
		auth.NewUser{ID: id, Roles: []string{role}, Namespaces: []core.Namespace{rig.Finance}})
	require.NoError(t, err)
	return person{Key: user.Key}
}

func (c *campaign) awaitTools(t *testing.T) {
	rig.Until(t, "the bank's tools", func() bool {
		tools, err := insist[json.RawMessage](c, c.alice, http.MethodGet, "/api/tools", nil)
		require.NoError(t, err)
		return strings.Contains(string(tools), payPlain)
	})
}

// see submits the run, and does whatever it asks of people until it has ended and nothing is in doubt.
func (r *run) see() (err error) {
	if r.task, err = insist[core.Task](r.campaign, r.alice.With("Idempotency-Key", r.name), http.MethodPost, "/api/tasks", r.submission); err != nil {
		return err
	}
	path := "/api/tasks/" + r.task.ID
	for moved, retries := time.Now(), 0; ; {
		events := r.task.Events
		if r.task, err = insist[core.Task](r.campaign, r.alice, http.MethodGet, path+"?wait=3s", nil); err != nil {
			return fmt.Errorf("the task was acknowledged, and then: %w", err)
		}
		switch {
		case r.task.Events != events:
			moved = time.Now()
		case time.Since(moved) > stallLimit:
			return fmt.Errorf("task %s has stalled as %s (%s), with %s", r.task.ID, r.task.Status, r.task.Reason, core.Tally(r.task.Calls))
		case r.task.Status != core.StatusRunning:
			r.sleep(500 * time.Millisecond)
		}
		switch doubts := r.task.Calls[core.CallUnknown]; {
		case r.task.Status == core.StatusWaiting || doubts > 0:
			err = errors.Join(r.answer(r.alice), r.answer(r.bob))
		case r.task.Status == core.StatusPaused:
			r.clearStaleSwitch()
		case r.worthRetrying() && retries < maxRetries:
			retries++
			r.attempt(r.alice, path+"/retry", nil)
		case r.task.Status.Final() && r.task.Calls[core.CallSending] == 0:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *run) worthRetrying() bool {
	return r.task.Status == core.StatusFailed && r.task.Error.Retryable && r.task.Error.Code != core.CodeInternal &&
		(r.style != grouped || r.task.Error.Code != core.CodeStepFailed)
}

func (r *run) answer(who person) error {
	inbox, err := insist[core.Page[core.Request]](r.campaign, who, http.MethodGet, "/api/approvals?task_id="+r.task.ID, nil)
	for _, request := range inbox.Items {
		switch {
		case request.Kind == core.KindApprove, request.Kind == core.KindConfirm && r.tool == postEntry:
			r.approve(who, request)
		case request.Kind == core.KindReconcile:
			r.reconcile(who, request)
		default:
			r.vote(who, request, tasks.Ballot{Decision: core.DecisionApprove})
		}
	}
	return err
}

func (r *run) vote(who person, request core.Request, ballot tasks.Ballot) {
	ballot.Digest = request.Digest
	r.attempt(who, rig.DecisionPath(request), ballot)
}

// approve gives the last signature that a call needs.
func (r *run) approve(signer person, request core.Request) {
	ballot := tasks.Ballot{Decision: core.DecisionApprove}
	r.record.Lock()
	for _, line := range request.Calls {
		if effectOf(line.Tool, line.Args).invoice == r.unwanted {
			ballot.Skip = append(ballot.Skip, line.ID)
		} else {
			r.shown[line.ID] = append(r.shown[line.ID], approval{request.ID, core.Line{Tool: line.Tool, Args: line.Args}})
		}
	}
	r.record.Unlock()
	vote := func() { r.vote(signer, request, ballot) }
	if r.fault.atVote == nil || r.voted {
		vote()
		return
	}
	r.voted = true
	r.fault.atVote(r, request, vote)
}

// reconcile looks in the bank and tells the truth. While the bank is still at work, there is none to tell.
func (r *run) reconcile(who person, request core.Request) {
	switch r.bank.state(effectOf(request.Calls[0].Tool, request.Calls[0].Args)) {
	case applied:
		r.vote(who, request, tasks.Ballot{Decision: core.DecisionApplied})
	case absent:
		r.vote(who, request, tasks.Ballot{Decision: core.DecisionNotApplied})
	}
}

func effectOf(tool string, raw json.RawMessage) effect {
	var args arguments
	_ = json.Unmarshal(raw, &args)
	return effect{strings.TrimPrefix(tool, "bank."), args.Invoice}
}

func (r *run) flip(on bool) {
	r.attempt(administrator, "/api/admin/killswitch", admin.Flip{Enabled: on})
}

// clearStaleSwitch undoes a request to stop that a frozen API process carried out only when it thawed.
func (r *run) clearStaleSwitch() {
	if strings.Contains(r.task.Reason, "kill switch") && r.switching.TryLock() {
		defer r.switching.Unlock()
		r.flip(false)
	}
}
