package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

// A paused task is woken when what holds it is gone. These timers are in case that is missed.
const (
	firstPause = 2 * time.Second
	longPause  = time.Minute
)

// Advance takes a task as far as it can go without a model or a tool, and says what is next.
// It is one transaction, so a task is never left between two of its stages.
func (a *Activities) Advance(ctx context.Context, ask core.Advance) (core.Next, error) {
	if ask.First {
		if next, err := a.open(ctx, ask.TaskID); err != nil {
			return core.Next{}, err
		} else if next != nil {
			return *next, nil
		}
	}
	var next core.Next
	err := a.store.WithTask(ctx, ask.TaskID, func(tx *store.TaskTx) (err error) {
		next, err = a.look(ctx, tx, ask.Busy)
		return err
	})
	return next, err
}

func (a *Activities) look(ctx context.Context, tx *store.TaskTx, busy []string) (core.Next, error) {
	move := &advance{Activities: a, ctx: ctx, tx: tx, gate: a.gate(tx.Standing), busy: busy}
	tx.Task.WakeAt, tx.Task.Progress.Started = nil, true
	tx.Task.Progress.Looks++
	if err := move.run(); err != nil {
		return core.Next{}, err
	}
	next := move.report()
	if len(next.Work) == 1 && len(busy) == 0 {
		next.Work[0].Look = tx.Task.Progress.Looks
	}
	return next, nil
}

// advance is one run of Advance.
type advance struct {
	*Activities
	ctx  context.Context
	tx   *store.TaskTx
	gate *boundary.Gate
	busy []string

	work []core.Work
	open []core.Request
	// held says why work that is ready cannot start.
	held string
	// due is when the task must next be looked at.
	due *time.Time
}

func (m *advance) ended() bool { return m.tx.Task.Status.Final() }

func (m *advance) end(status core.Status, cause *core.Error) error {
	return m.tx.End(m.ctx, core.System, status, cause)
}

func (m *advance) run() error {
	if why := m.gate.Anonymous(); why != "" {
		if err := m.end(core.StatusDenied, core.Errorf(core.CodeDenied, "%s", why)); err != nil {
			return err
		}
	}
	for !m.ended() {
		number := m.tx.Task.Progress.Round
		stage := m.execute
		if number > m.tx.Task.Progress.Turns {
			stage = m.askModel
		}
		err := stage()
		if err != nil || !m.ended() && m.tx.Task.Progress.Round == number {
			return err
		}
	}
	return m.watchOpenClaims()
}

// askModel dispatches the model's turn, unless a bound or a pause forbids it.
func (m *advance) askModel() error {
	pace := time.Duration(m.modelPace.Load())
	return m.useModel(core.Work{TaskID: m.tx.Task.ID, Round: m.tx.Task.Progress.Round, Quick: pace > 0 && pace < quickBudget/2})
}

func (m *advance) useModel(work core.Work) error {
	outage := m.tx.Task.Progress.Outage
	if outage != nil {
		m.held = "no model answers: " + outage.Cause
	}
	if slices.Contains(m.busy, work.Key()) {
		return nil
	}
	if cause, err := m.refuseTurn(); err != nil {
		return err
	} else if cause != nil && settleForData(m.tx) {
		return nil
	} else if cause != nil {
		return m.end(core.StatusFailed, cause)
	}
	switch halted := m.gate.Halted(nil); {
	case halted != "":
		m.hold(halted)
	case outage != nil && outage.RetryAt.After(m.tx.Now):
		m.lookAgain(&outage.RetryAt)
	default:
		m.work = append(m.work, work)
	}
	return nil
}

// maxStumbles is how many useless turns in a row a model is allowed.
const maxStumbles = 4

func (m *advance) refuseTurn() (*core.Error, error) {
	task := &m.tx.Task
	quotas := m.tx.Authority.QuotasOver(task.Namespace)
	rounds := int64(m.llm.MaxRounds)
	for _, quota := range quotas {
		if quota.Rounds != nil {
			rounds = min(rounds, *quota.Rounds)
		}
	}
	switch {
	case len(m.llm.Providers()) == 0:
		return &core.Error{Code: core.CodeNoModel, Message: "no model is configured: add [llm] to agent.toml, or submit a plan or a skill", Retryable: true}, nil
	case task.Progress.Stumbles >= maxStumbles:
		return &core.Error{Code: core.CodeModelFailed, Retryable: true, Message: fmt.Sprintf(
			"the model's last %d replies were cut off, or called tools that do not exist or with arguments that do not fit", maxStumbles)}, nil
	case int64(task.Progress.Round-task.Progress.RoundsBefore) > rounds:
		return &core.Error{Code: core.CodeTooManyRounds, Retryable: true, Message: fmt.Sprintf(
			"the model gave no answer within %s; a retry allows as many again", core.Count(int(rounds), "round"))}, nil
	}
	return m.tx.Afford(m.ctx, quotas, store.Use{Tokens: 1})
}

func (m *advance) hold(why string) {
	pause := firstPause
	if m.tx.Task.Status == core.StatusPaused {
		pause = longPause
	}
	m.held = why
	m.lookAgain(new(m.tx.Now.Add(pause)))
}

func (m *advance) lookAgain(at *time.Time) {
	if at != nil && (m.due == nil || at.Before(*m.due)) {
		m.due = at
	}
}

// report settles the task's status, and tells the workflow.
func (m *advance) report() core.Next {
	tx := m.tx
	if m.ended() {
		// The workflow is free to finish: the sweeper starts another when an open claim is due.
		tx.Task.WakeAt = m.due
		return core.Next{Status: tx.Task.Status}
	}
	working := len(m.work)+len(m.busy) > 0 && tx.Task.Progress.Outage == nil
	switch {
	case !working && len(m.open) > 0:
		tx.SetStatus(core.StatusWaiting, "waiting for "+m.open[0].Deciders())
	case !working && m.held != "":
		tx.SetStatus(core.StatusPaused, m.held)
	default:
		tx.SetStatus(core.StatusRunning, "")
	}
	next := core.Next{Status: tx.Task.Status, Work: m.work}
	for _, request := range m.open[:min(len(m.open), maxListedRequests)] {
		next.Requests = append(next.Requests, core.RequestRef{
			ID: request.ID, Kind: request.Kind, Digest: request.Digest, For: request.Deciders(), Link: core.RequestLink(m.publicURL, request.ID),
		})
	}
	for _, request := range m.open {
		m.lookAgain(request.ExpiresAt)
		m.lookAgain(request.EscalateAt)
		m.lookAgain(request.RemindAt)
	}
	if m.due != nil {
		next.Sleep = max(m.due.Sub(tx.Now), time.Millisecond)
	}
	return next
}

// maxListedRequests bounds what one look at a task adds to its history.
const maxListedRequests = 10
