// Package schedules submits skills and plans at set times. Temporal Schedules keep the time, and
// Postgres holds the authority: a firing only asks whether the stored schedule has a run due.
package schedules

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

const (
	defaultCatchUp = "10m"
	minCatchUp     = 10 * time.Second
	maxCatchUp     = 24 * time.Hour
	maxPerOwner    = 100
	shownRuns      = 5
)

// Service acts on schedules for authenticated callers, and starts their runs.
type Service struct {
	store    *store.Store
	tasks    *tasks.Service
	temporal client.ScheduleClient
	secrets  core.Secrets
	log      *slog.Logger
	// turn lets one schedule at a time start its runs. That holds a connection while it takes
	// another, so many at once could empty the pool and wait for each other.
	turn chan struct{}
}

// New returns a Service. It masks secrets in what it shows of a schedule.
func New(db *store.Store, submitter *tasks.Service, temporal client.Client, secrets core.Secrets, log *slog.Logger) *Service {
	return &Service{store: db, tasks: submitter, temporal: temporal.ScheduleClient(), secrets: secrets, log: log, turn: make(chan struct{}, 1)}
}

// NewSchedule describes a schedule, which runs either a skill or a plan.
type NewSchedule struct {
	Name      string          `json:"name" doc:"Unique among your schedules."`
	Cron      string          `json:"cron" maxLength:"500" example:"0 9 * * MON"`
	TimeZone  string          `json:"time_zone" maxLength:"64" example:"Europe/Berlin"`
	CatchUp   string          `json:"catch_up,omitempty" maxLength:"32" doc:"How late a run may still start: from 10s to 24h, and by default 10m."`
	Skill     string          `json:"skill,omitempty" maxLength:"80" doc:"NAME or NAME@VERSION. The version is pinned now."`
	Plan      json.RawMessage `json:"plan,omitempty"`
	Params    json.RawMessage `json:"params,omitempty"`
	Namespace core.Namespace  `json:"namespace,omitempty" doc:"By default, the caller's first."`
	Confirmed bool            `json:"confirmed,omitempty" doc:"Stands for the owner's confirmation of every run. It never stands for an approval."`
}

func submissionOf(s core.Schedule) tasks.Submission {
	return tasks.Submission{Skill: s.Skill, Plan: s.Plan, Params: s.Params, Namespace: s.Namespace, Confirmed: s.Confirmed}
}

// Create stores a schedule that the caller could run now.
func (s *Service) Create(ctx context.Context, caller core.Principal, wanted NewSchedule) (core.Schedule, error) {
	schedule := core.Schedule{
		ID: core.NewID(), Name: wanted.Name, Owner: caller.ID, KeyID: caller.KeyID, Namespace: wanted.Namespace, Cron: wanted.Cron, TimeZone: wanted.TimeZone,
		Skill: wanted.Skill, Plan: wanted.Plan, Params: wanted.Params, Confirmed: wanted.Confirmed,
	}
	times, err := parseTimetable(wanted.Cron, wanted.TimeZone)
	if err = cmp.Or(core.CheckName("schedule name", wanted.Name), err); err != nil {
		return schedule, err
	}
	if err := schedule.CatchUp.UnmarshalText([]byte(cmp.Or(wanted.CatchUp, defaultCatchUp))); err != nil || schedule.CatchUp.Duration < minCatchUp || schedule.CatchUp.Duration > maxCatchUp {
		return schedule, core.Errorf(core.CodeInvalid, "catch_up must be a duration from 10s to 24h")
	}
	if wanted.Skill == "" && wanted.Plan == nil {
		return schedule, core.Errorf(core.CodeInvalid, "a schedule needs a skill or a plan")
	}
	task, err := s.tasks.Check(ctx, caller, submissionOf(schedule))
	if err != nil {
		return schedule, err
	}
	if task.Progress.Replay.Learned {
		return schedule, core.Errorf(core.CodeInvalid, "a learned skill changes as it learns, so it cannot be scheduled; export it, publish it under a new name, and schedule that")
	}
	schedule.Skill, schedule.Namespace = task.Skill, task.Namespace
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		schedule.CreatedAt, schedule.DueAt = tx.Now, new(times.next(tx.Now))
		audit(tx, schedule, caller.ID, "schedule.created", "", store.Detail{
			"cron": schedule.Cron, "time_zone": schedule.TimeZone, "skill": schedule.Skill, "confirmed": schedule.Confirmed,
			"key_id": schedule.KeyID, "body_digest": core.Digest(string(schedule.Plan), string(schedule.Params)),
		})
		return tx.AddSchedule(ctx, schedule, maxPerOwner)
	})
	if err != nil {
		return schedule, err
	}
	s.nudge(ctx, schedule.ID)
	return s.present(ctx, schedule)
}

// Get returns a schedule by its id or, if it is the caller's own, its name.
func (s *Service) Get(ctx context.Context, caller core.Principal, ref string) (core.Schedule, error) {
	schedule, err := s.store.Schedule(ctx, caller.User, ref)
	if err != nil {
		return schedule, err
	}
	return s.present(ctx, schedule)
}

// List returns the caller's schedules, and those that they oversee.
func (s *Service) List(ctx context.Context, caller core.Principal, paging store.Paging) (core.Page[core.Schedule], error) {
	page, err := s.store.Schedules(ctx, caller.User, paging)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i], err = s.present(ctx, page.Items[i])
	}
	return page, err
}

// Runs lists what came of a schedule's times, newest first.
func (s *Service) Runs(ctx context.Context, caller core.Principal, ref string, paging store.Paging) (core.Page[core.ScheduleRun], error) {
	schedule, err := s.store.Schedule(ctx, caller.User, ref)
	if err != nil {
		return core.Page[core.ScheduleRun]{}, err
	}
	return s.store.ScheduleRuns(ctx, schedule.ID, paging)
}

func (s *Service) present(ctx context.Context, schedule core.Schedule) (core.Schedule, error) {
	runs, err := s.store.ScheduleRuns(ctx, schedule.ID, store.Paging{Limit: 1})
	if len(runs.Items) > 0 {
		schedule.LastRun = &runs.Items[0]
	}
	for _, raw := range []*json.RawMessage{&schedule.Plan, &schedule.Params} {
		if value, _ := core.Decode(*raw); value != nil {
			*raw, _ = core.Encode(s.secrets.MaskValue(value))
		}
	}
	return foretold(schedule), err
}

// foretold adds the next times, in the schedule's own zone.
func foretold(schedule core.Schedule) core.Schedule {
	schedule.NextRuns = []time.Time{}
	if times, err := parseTimetable(schedule.Cron, schedule.TimeZone); err == nil && schedule.DueAt != nil {
		for at := schedule.DueAt.In(times.zone); !at.IsZero() && len(schedule.NextRuns) < shownRuns; at = times.next(at) {
			schedule.NextRuns = append(schedule.NextRuns, at)
		}
	}
	return schedule
}

// locked runs change on a schedule that the caller may see, under its lock.
func (s *Service) locked(ctx context.Context, caller core.Principal, ref string, change func(*store.ScheduleTx) error) (core.Schedule, error) {
	schedule, err := s.store.Schedule(ctx, caller.User, ref)
	if err != nil {
		return schedule, err
	}
	err = s.store.WithSchedule(ctx, schedule.ID, func(tx *store.ScheduleTx) error {
		if tx.Schedule.Deleted {
			return store.ErrMissing
		}
		err := change(tx)
		schedule = tx.Schedule
		return err
	})
	if errors.Is(err, store.ErrMissing) {
		err = store.NoSchedule(ref)
	}
	return schedule, err
}

func audit(tx *store.Tx, schedule core.Schedule, actor, action, taskID string, detail store.Detail) {
	detail["schedule"], detail["name"], detail["owner"] = schedule.ID, schedule.Name, schedule.Owner
	tx.Audit(store.Act{Actor: actor, Action: action, Namespace: schedule.Namespace, TaskID: taskID, Detail: detail})
}
