package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/telemetry"
)

// MaxInput bounds a request in words. A long list belongs in a plan's params.
const MaxInput = 256 << 10

// Submission is a new task: one of a request in words, a skill, or a plan.
type Submission struct {
	Input     string          `json:"input,omitempty" doc:"A request in words. It goes to the skill whose phrasing it matches, or else to the model."`
	UseModel  bool            `json:"use_model,omitempty" doc:"Give input to the model even if it matches a skill."`
	Skill     string          `json:"skill,omitempty" maxLength:"80" doc:"NAME or NAME@VERSION of a skill that is installed for you."`
	Plan      json.RawMessage `json:"plan,omitempty" doc:"Steps to run with no model."`
	Params    json.RawMessage `json:"params,omitempty" doc:"An object: the params of the skill or plan."`
	Namespace core.Namespace  `json:"namespace,omitempty" doc:"By default, the caller's first."`
	Confirmed bool            `json:"confirmed,omitempty" doc:"Stands for the requester's confirmation of a skill or plan. It never stands for an approval."`
	DryRun    bool            `json:"dry_run,omitempty" doc:"Make the reads, and stop at the preview."`
	SessionID string          `json:"session_id,omitempty" doc:"The conversation that the task follows on from, and that its outcome joins."`
	// Said is what a chat knows of the message. Submit completes it.
	Said *store.Utterance `json:"-"`
}

// Submit stores a task and starts it. Sent again with the same key, it returns the same task.
func (s *Service) Submit(ctx context.Context, caller core.Principal, submission Submission, idempotencyKey string) (core.Task, error) {
	if err := submission.normalise(); err != nil {
		return core.Task{}, err
	}
	stored := &store.Submission{IdempotencyKey: idempotencyKey, BodyDigest: submission.digest()}
	if idempotencyKey != "" {
		if task, err := s.resubmitted(ctx, caller, stored); !errors.Is(err, store.ErrMissing) {
			return task, err
		}
	}
	if s.Admit != nil {
		if err := s.Admit(ctx); err != nil {
			return core.Task{}, err
		}
	}
	gate, err := OpenGate(ctx, s.store, s.policy, caller, submission.Namespace)
	if err != nil {
		return core.Task{}, err
	}
	stored.Task = gate.Task()
	stored.Task.ID, stored.Task.Status, stored.Task.Confirmed = core.NewID(), core.StatusRunning, submission.Confirmed
	stored.Task.DryRun = submission.DryRun
	said, err := s.utterance(ctx, submission, &stored.Task)
	if err != nil {
		return core.Task{}, err
	}
	if err := s.route(ctx, gate, submission, stored); err != nil {
		return core.Task{}, err
	}
	ctx, span := telemetry.Start(ctx, telemetry.Internal, "submit", "task")
	defer func() { span.End(err != nil) }()
	span.Set("countersign.task", stored.Task.ID)
	stored.Task.Progress.Trace = telemetry.Parent(ctx)
	err = s.store.CreateTask(ctx, stored, func(tx *store.Tx) error {
		if err := admit(ctx, tx, gate.Authority, stored.Task); err != nil {
			return err
		}
		return join(ctx, tx, said, &stored.Task)
	})
	if errors.Is(err, store.ErrKeyUsed) {
		return s.resubmitted(ctx, caller, stored)
	} else if err != nil {
		return core.Task{}, err
	}
	s.nudge(ctx, stored.Task, s.start)
	return stored.Task, nil
}

func (s *Submission) normalise() (err error) {
	for _, raw := range []*json.RawMessage{&s.Plan, &s.Params} {
		if string(*raw) == "null" {
			*raw = nil
		}
	}
	hasInput := strings.TrimSpace(s.Input) != ""
	switch {
	case hasInput && (s.Skill != "" || s.Plan != nil), !hasInput && (s.Skill != "") == (s.Plan != nil):
		return core.Errorf(core.CodeInvalid, "give exactly one of input, skill and plan")
	case len(s.Input) > MaxInput:
		return core.Errorf(core.CodeTooLarge, "input has %d bytes, and the limit is %d", len(s.Input), MaxInput)
	case hasInput && s.Confirmed:
		return core.Errorf(core.CodeInvalid, "confirmed cannot go with input: nobody has seen the calls that the model will make")
	case !hasInput && s.UseModel:
		return core.Errorf(core.CodeInvalid, "use_model goes with input, not with a skill or a plan")
	case hasInput && s.Params != nil:
		return core.Errorf(core.CodeInvalid, "params go with a skill or a plan, not with input")
	case s.Params == nil:
		return nil
	}
	if s.Params, err = core.Canonical(s.Params); err != nil || s.Params[0] != '{' {
		return core.Errorf(core.CodeInvalid, "params must be a JSON object")
	}
	return nil
}

func (s Submission) digest() string {
	steps, _ := core.Canonical(s.Plan)
	return core.Digest(s.Input, s.Skill, string(steps), string(s.Params), string(s.Namespace), fmt.Sprint(s.Confirmed, s.DryRun, s.UseModel), s.SessionID)
}

func (s *Service) resubmitted(ctx context.Context, caller core.Principal, again *store.Submission) (core.Task, error) {
	id, digest, err := s.store.Submitted(ctx, caller.ID, again.IdempotencyKey)
	if err != nil {
		return core.Task{}, err
	}
	if digest == "" {
		return core.Task{}, core.Errorf(core.CodeConflict, "this Idempotency-Key was used for task %s, which has ended and been removed", id)
	} else if digest != again.BodyDigest {
		return core.Task{}, core.Errorf(core.CodeConflict, "this Idempotency-Key was used for task %s, whose body was different", id)
	}
	return s.store.Task(ctx, caller.User, id)
}

// admit refuses a task for which its namespace's quotas have no room.
func admit(ctx context.Context, tx *store.Tx, authority *core.Authority, task core.Task) error {
	quotas := authority.QuotasOver(task.Namespace)
	var need store.Use
	if task.Progress.Round > task.Progress.Turns {
		need.Tokens = 1
	}
	// This also locks the quotas, so that two submissions cannot both take the last place.
	refusal, err := tx.Afford(ctx, quotas, need)
	if err != nil || refusal != nil {
		return cmp.Or(err, error(refusal))
	}
	for _, quota := range quotas {
		if quota.Running == nil {
			continue
		}
		if active, err := tx.Active(ctx, quota.Namespace); err != nil {
			return err
		} else if active >= *quota.Running {
			return &core.Error{Code: core.CodeQuota, Retryable: true,
				Message: fmt.Sprintf("%s may run %s at once, and has no room for another now", quota.Namespace, core.Count(int(*quota.Running), "task"))}
		}
	}
	return nil
}
