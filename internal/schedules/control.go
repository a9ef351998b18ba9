package schedules

import (
	"cmp"
	"context"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Pause stops a schedule. Once it returns, no further run starts by the clock. Open tasks go on.
func (s *Service) Pause(ctx context.Context, caller core.Principal, ref string) (core.Schedule, error) {
	return s.change(ctx, caller, ref, "schedule.paused", func(tx *store.ScheduleTx) error {
		// An admin's pause must not replace the owner's, which no admin may lift.
		if tx.Schedule.PausedBy != tx.Schedule.Owner {
			tx.Schedule.PausedBy, tx.Schedule.DueAt = caller.ID, nil
		}
		return nil
	})
}

// Resume lets a schedule run from its next time on. If its key has been revoked, its owner gives it theirs.
func (s *Service) Resume(ctx context.Context, caller core.Principal, ref string) (core.Schedule, error) {
	return s.change(ctx, caller, ref, "schedule.resumed", func(tx *store.ScheduleTx) error {
		schedule := &tx.Schedule
		if caller.ID == schedule.Owner {
			if err := actsFor(caller, *schedule); err != nil {
				return err
			}
			// A schedule that was made with a narrowed key keeps its bounds while that key lives.
			if _, err := tx.PrincipalOfKey(ctx, schedule.KeyID); isMissing(err) {
				schedule.KeyID = caller.KeyID
			} else if err != nil {
				return err
			}
		} else if schedule.PausedBy == schedule.Owner {
			return core.Errorf(core.CodeForbidden, "%s paused it, and only they may resume it, as it runs in their name", schedule.Owner)
		}
		times, err := parseTimetable(schedule.Cron, schedule.TimeZone)
		if err == nil && schedule.PausedBy != "" {
			schedule.PausedBy, schedule.DueAt = "", new(times.next(tx.Now))
		}
		return err
	})
}

// Delete ends a schedule for good. Its tasks and audit events stay.
func (s *Service) Delete(ctx context.Context, caller core.Principal, ref string) (core.Schedule, error) {
	return s.change(ctx, caller, ref, "schedule.deleted", func(tx *store.ScheduleTx) error {
		tx.Schedule.Deleted, tx.Schedule.DueAt = true, nil
		return nil
	})
}

func (s *Service) change(ctx context.Context, caller core.Principal, ref, action string, change func(*store.ScheduleTx) error) (core.Schedule, error) {
	schedule, err := s.locked(ctx, caller, ref, func(tx *store.ScheduleTx) error {
		if !caller.Controls(tx.Schedule.Owner, tx.Schedule.Namespace) {
			return core.Errorf(core.CodeForbidden, "only its owner or an admin may change a schedule")
		}
		err := change(tx)
		tx.Schedule.Version++
		audit(tx.Tx, tx.Schedule, caller.ID, action, "", store.Detail{"key_id": tx.Schedule.KeyID})
		return err
	})
	if err != nil {
		return schedule, err
	}
	s.nudge(ctx, schedule.ID)
	return s.present(ctx, schedule)
}

// actsFor reports why the caller may not set a schedule's calls going.
func actsFor(caller core.Principal, schedule core.Schedule) error {
	switch {
	case caller.ID != schedule.Owner:
		return core.Errorf(core.CodeForbidden, "only its owner may run a schedule, as its calls are made in their name")
	case caller.KeyID != schedule.KeyID && caller.Scope.Narrows():
		return core.Errorf(core.CodeForbidden, "a narrowed key may run only the schedules that it made")
	}
	return nil
}

// RunNow starts a run at once, even of a paused schedule. Sent again with the same key, it returns the same run.
func (s *Service) RunNow(ctx context.Context, caller core.Principal, ref, idempotencyKey string) (core.ScheduleRun, error) {
	var run core.ScheduleRun
	schedule, err := s.locked(ctx, caller, ref, func(tx *store.ScheduleTx) error {
		if run = newRun(caller.ID, tx.Now); idempotencyKey != "" {
			run.TaskKey = "schedule/" + core.Digest(tx.Schedule.ID, idempotencyKey)
		}
		earlier, err := tx.RunWithKey(ctx, tx.Schedule.ID, run.TaskKey)
		if earlier.ID == "" {
			tx.PutRun(run)
		}
		return cmp.Or(actsFor(caller, tx.Schedule), err)
	})
	if err != nil {
		return run, err
	}
	if err := s.startPending(ctx, schedule.ID); err != nil {
		return run, err
	}
	if run, err = s.store.RunWithKey(ctx, schedule.ID, run.TaskKey); err == nil && run.Status != core.RunStarted {
		err = core.Errorf(core.CodeConflict, "the run was skipped: %s", cmp.Or(run.Reason, "the schedule has been deleted"))
	}
	return run, err
}

// PauseAll pauses every schedule, as after a restore, and returns how many were running.
// It needs no Temporal: the pause holds at once, and the sweeper passes it on.
func PauseAll(ctx context.Context, db *store.Store, reason string) (paused int, err error) {
	err = db.Write(ctx, func(tx *store.Tx) error {
		all, err := tx.PauseSchedules(ctx, core.System)
		for _, schedule := range all {
			audit(tx, schedule, core.System, "schedule.paused", "", store.Detail{"reason": reason})
		}
		paused = len(all)
		return err
	})
	return paused, err
}
