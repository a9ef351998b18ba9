package schedules

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	sweepInterval = 2 * time.Second
	// firingGrace is how long Temporal has to fire before the sweeper starts the run itself.
	firingGrace = 5 * time.Second
	// tellTimeout bounds the attempt that comes with a change. The sweeper makes the next.
	tellTimeout = 3 * time.Second
)

// TemporalID is the id of a schedule's copy in Temporal.
func TemporalID(id string) string { return "countersign-" + id }

// Sweep mends what a crash or an operator left between Postgres and Temporal, until ctx ends.
// Any number of processes may run it.
func (s *Service) Sweep(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() {
		background.Every(ctx, s.log, sweepInterval, "start overdue schedules", func(ctx context.Context) error {
			ids, err := s.store.UnsettledSchedules(ctx, firingGrace)
			for _, id := range ids {
				if _, failure := s.noteDue(ctx, id, core.BySweeper); !isMissing(failure) {
					err = errors.Join(err, failure, s.startPending(ctx, id))
				}
			}
			return err
		})
	})
	background.Every(ctx, s.log, sweepInterval, "give Temporal its schedules", func(ctx context.Context) error {
		ids, err := s.store.UnmirroredSchedules(ctx)
		for _, id := range ids {
			err = errors.Join(err, s.mirror(ctx, id))
		}
		return err
	})
	loops.Wait()
}

func (s *Service) nudge(ctx context.Context, id string) {
	background.Nudge(ctx, s.log, slog.String("schedule", id), tellTimeout, func(ctx context.Context) error { return s.mirror(ctx, id) })
}

// mirror makes Temporal's copy say what the row says.
func (s *Service) mirror(ctx context.Context, id string) error {
	schedule, err := s.store.ScheduleHead(ctx, id)
	switch {
	case isMissing(err):
		return nil
	case err != nil:
	case schedule.Deleted:
		err = s.unmirror(ctx, id)
	default:
		err = s.put(ctx, schedule)
	}
	if err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		tx.Mirrored(schedule)
		return nil
	})
}

func (s *Service) unmirror(ctx context.Context, id string) error {
	err := s.temporal.GetHandle(ctx, TemporalID(id)).Delete(ctx)
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return nil
	}
	return err
}

func (s *Service) put(ctx context.Context, schedule core.Schedule) error {
	times, err := parseTimetable(schedule.Cron, schedule.TimeZone)
	if err != nil {
		return err
	}
	wanted := client.ScheduleOptions{
		ID: TemporalID(schedule.ID), Spec: times.spec(), Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE, CatchupWindow: schedule.CatchUp.Duration,
		Paused: schedule.PausedBy != "", Note: "Change it with `countersign schedules`. Changes made here have no effect, and are undone.",
		Action: &client.ScheduleWorkflowAction{
			ID: "firing-" + schedule.ID, Workflow: core.WorkflowFiring, Args: []any{schedule.ID}, TaskQueue: core.ScheduleQueue,
			StaticSummary: fmt.Sprintf("schedule %s of %s", schedule.Name, schedule.Owner),
		},
	}
	if _, err = s.temporal.Create(ctx, wanted); !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return s.temporal.GetHandle(ctx, wanted.ID).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			return &client.ScheduleUpdate{Schedule: &client.Schedule{
				Action: wanted.Action, Spec: &wanted.Spec, State: &client.ScheduleState{Paused: wanted.Paused, Note: wanted.Note},
				Policy: &client.SchedulePolicies{Overlap: wanted.Overlap, CatchupWindow: wanted.CatchupWindow},
			}}, nil
		},
	})
}

// spec spells the timetable out for Temporal, so that only one parser ever reads the cron text.
func (t timetable) spec() client.ScheduleSpec {
	if t.calendar == nil {
		return client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: t.every}}}
	}
	ranges := func(bits uint64) (set []client.ScheduleRange) {
		for n := range 60 {
			switch {
			case bits>>n&1 == 0:
			case len(set) > 0 && set[len(set)-1].End == n-1:
				set[len(set)-1].End = n
			default:
				set = append(set, client.ScheduleRange{Start: n, End: n})
			}
		}
		return set
	}
	c := t.calendar
	return client.ScheduleSpec{TimeZoneName: t.zone.String(), Calendars: []client.ScheduleCalendarSpec{{
		Minute: ranges(c.Minute), Hour: ranges(c.Hour), DayOfMonth: ranges(c.Dom), Month: ranges(c.Month), DayOfWeek: ranges(c.Dow),
	}}}
}
