package schedules

import (
	"context"
	"errors"
	"fmt"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// A run takes two transactions. The first records that it is due, with the Idempotency-Key of its
// task, and the second submits that task. So a crash anywhere leads to exactly one.

// quietSpell is how long runs that are skipped for one cause share a notice.
const quietSpell = time.Hour

func isMissing(err error) bool { return errors.Is(err, store.ErrMissing) }

func newRun(by string, due time.Time) core.ScheduleRun {
	id := core.NewID()
	return core.ScheduleRun{ID: id, Due: due, Times: 1, StartedBy: by, TaskKey: "schedule/" + id, Status: core.RunPending}
}

// Fire is the activity behind each of Temporal's firings. It says what it found.
func (s *Service) Fire(ctx context.Context, id string) (string, error) {
	wasDue, err := s.noteDue(ctx, id, core.ByTemporal)
	switch {
	case isMissing(err):
		return "there is no such schedule", s.unmirror(ctx, id)
	case err != nil:
		return "", err
	case !wasDue:
		return "no run is due", nil
	}
	return "a run was due", s.startPending(ctx, id)
}

// noteDue turns the times that have come into pending runs.
func (s *Service) noteDue(ctx context.Context, id, by string) (wasDue bool, err error) {
	err = s.store.WithSchedule(ctx, id, func(tx *store.ScheduleTx) error {
		schedule := &tx.Schedule
		wasDue = schedule.DueAt != nil && !schedule.DueAt.After(tx.Now)
		if wasDue && by == core.BySweeper || !wasDue && by == core.ByTemporal {
			// Temporal fired too late or too soon, so its copy may have been edited.
			schedule.Version++
		}
		if !wasDue {
			return nil
		}
		times, err := parseTimetable(schedule.Cron, schedule.TimeZone)
		if err != nil {
			return err
		}
		latest, missed := times.arrears(*schedule.DueAt, tx.Now, schedule.CatchUp.Duration)
		if missed > 0 {
			run := newRun(by, *schedule.DueAt)
			run.Times, run.Cause = missed, core.SkipMissed
			tx.PutRun(run)
		}
		if !latest.IsZero() {
			tx.PutRun(newRun(by, latest))
		}
		schedule.DueAt = new(times.next(tx.Now))
		return nil
	})
	return wasDue, err
}

// startPending submits under the schedule's lock, so that a pause or another process cannot come between.
func (s *Service) startPending(ctx context.Context, id string) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.store.WithSchedule(ctx, id, func(tx *store.ScheduleTx) error {
		pending, err := tx.PendingRuns(ctx)
		for i := 0; i < len(pending) && err == nil; i++ {
			if pending[i], err = s.attempt(ctx, tx, pending[i]); err == nil {
				err = record(ctx, tx, pending[i])
			}
		}
		return err
	})
	if isMissing(err) {
		return nil
	}
	return err
}

// attempt returns the run as started, as skipped, or as still pending if a quota has no room yet.
func (s *Service) attempt(ctx context.Context, tx *store.ScheduleTx, run core.ScheduleRun) (core.ScheduleRun, error) {
	schedule := tx.Schedule
	skip := func(cause, format string, args ...any) (core.ScheduleRun, error) {
		run.Status, run.Cause, run.Reason = core.RunSkipped, cause, s.secrets.Mask(fmt.Sprintf(format, args...))
		return run, nil
	}
	var err error
	if run.TaskID, _, err = tx.Submitted(ctx, schedule.Owner, run.TaskKey); !isMissing(err) {
		run.Status, run.Reason = core.RunStarted, ""
		return run, err
	}
	previous, err := tx.LastStarted(ctx)
	switch late := run.Cause == core.SkipMissed || tx.Now.Sub(run.Due) > schedule.CatchUp.Duration; {
	case err != nil:
		return run, err
	case schedule.Deleted || schedule.PausedBy != "" && !run.OnDemand():
		return skip(core.SkipPaused, "the schedule was stopped before the run could start")
	case late && run.Reason != "":
		return skip(core.SkipRefused, "%s", run.Reason)
	case late:
		return skip(core.SkipMissed, "the service was down or behind; only the latest run is made up for, and only within %s", schedule.CatchUp)
	case previous.TaskStatus != "" && !previous.TaskStatus.Final():
		run.TaskID, run.TaskStatus = previous.TaskID, previous.TaskStatus
		return skip(core.SkipOverlap, "task %s, of the previous run, is still %s", previous.TaskID, previous.TaskStatus)
	}
	owner, err := tx.PrincipalOfKey(ctx, schedule.KeyID)
	switch {
	case isMissing(err):
		return skip(core.SkipRights, "the key that it was made with has been revoked; %s can resume it with another", schedule.Owner)
	case err != nil:
		return run, err
	case owner.Disabled:
		return skip(core.SkipRights, "%s is disabled", schedule.Owner)
	}
	task, err := s.tasks.Submit(ctx, owner, submissionOf(schedule), run.TaskKey)
	switch refusal, refused := errors.AsType[*core.Error](err); {
	case !refused:
		run.Status, run.TaskID, run.Reason = core.RunStarted, task.ID, ""
		return run, err
	case refusal.Retryable && !run.OnDemand():
		run.Reason = s.secrets.Mask(refusal.Message)
		return run, nil
	case refusal.Code == core.CodeForbidden || refusal.Code == core.CodeNotFound:
		return skip(core.SkipRights, "%s may no longer run it: %s", schedule.Owner, refusal.Message)
	default:
		return skip(core.SkipRefused, "%s could not submit it: %s", schedule.Owner, refusal.Message)
	}
}

// record saves what came of a run, audits it, and gives notice of a skip.
func record(ctx context.Context, tx *store.ScheduleTx, run core.ScheduleRun) error {
	schedule, actor := tx.Schedule, core.System
	if run.OnDemand() {
		actor = run.StartedBy
	}
	tx.PutRun(run)
	detail := store.Detail{"due": run.Due.UTC(), "started_by": run.StartedBy}
	if run.Status == core.RunStarted {
		audit(tx.Tx, schedule, actor, "schedule.ran", run.TaskID, detail)
	}
	if run.Status != core.RunSkipped {
		return nil
	}
	detail["times"], detail["cause"], detail["reason"] = run.Times, run.Cause, run.Reason
	audit(tx.Tx, schedule, actor, "schedule.skipped", "", detail)
	if run.OnDemand() {
		return nil
	}
	before, err := tx.RunBefore(ctx, run)
	if before.Status == core.RunSkipped && before.Cause == run.Cause && !before.OnDemand() && run.Due.Sub(before.Due) < quietSpell {
		tx.MergeRun(before, run)
		return nil
	}
	news := core.Tidings{Namespace: schedule.Namespace, Schedule: &core.ScheduleNews{
		ID: schedule.ID, Name: schedule.Name, Owner: schedule.Owner, Due: run.Due.UTC(), Cause: run.Cause, Reason: run.Reason,
	}}
	if run.TaskID != "" {
		news.Task = &core.TaskNews{ID: run.TaskID, Status: run.TaskStatus, Requester: schedule.Owner, Skill: schedule.Skill}
	}
	tx.Notify(core.NotifySkipped, news)
	return err
}
