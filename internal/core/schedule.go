package core

import (
	"encoding/json"
	"time"
)

// Names of what a Temporal Schedule starts. Their input is a schedule's id, which grants nothing.
const (
	ScheduleQueue  = "countersign-schedules"
	WorkflowFiring = "Firing"
	ActivityFire   = "Fire"
)

// Schedule submits a skill or a plan at set times, in its owner's name.
type Schedule struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Owner     string          `json:"owner"`
	Namespace Namespace       `json:"namespace"`
	Cron      string          `json:"cron"`
	TimeZone  string          `json:"time_zone"`
	CatchUp   Duration        `json:"catch_up"`
	Skill     string          `json:"skill,omitempty" doc:"NAME@VERSION."`
	Plan      json.RawMessage `json:"plan,omitempty" doc:"Lists leave it out."`
	Params    json.RawMessage `json:"params,omitempty" doc:"Lists leave them out."`
	Confirmed bool            `json:"confirmed"`
	PausedBy  string          `json:"paused_by,omitempty" doc:"Set while it is paused."`
	NextRuns  []time.Time     `json:"next_runs"`
	LastRun   *ScheduleRun    `json:"last_run,omitempty"`
	CreatedAt time.Time       `json:"created_at"`

	KeyID   string `json:"-"`
	Deleted bool   `json:"-"`
	// DueAt is the first time that no run accounts for yet. It is nil while the schedule is paused.
	DueAt   *time.Time `json:"-"`
	Version int64      `json:"-"`
}

// Statuses of a schedule's run.
const (
	RunPending = "pending"
	RunStarted = "started"
	RunSkipped = "skipped"
)

// Causes of a skipped run.
const (
	SkipOverlap = "overlap"
	SkipMissed  = "missed"
	SkipRights  = "rights"
	SkipRefused = "refused"
	SkipPaused  = "paused"
)

// What starts a run, unless its owner does. No user can have these ids.
const (
	ByTemporal = "(temporal)"
	BySweeper  = "(sweeper)"
)

// ScheduleRun is what came of a time at which a schedule was due.
type ScheduleRun struct {
	ID         string    `json:"id"`
	Due        time.Time `json:"due"`
	Times      int       `json:"times" doc:"How many due times it stands for, from due on. Only a skipped run stands for several."`
	StartedBy  string    `json:"started_by" doc:"(temporal), (sweeper), or the owner for a run on demand."`
	TaskKey    string    `json:"-"`
	Status     string    `json:"status" enum:"pending,started,skipped"`
	TaskID     string    `json:"task_id,omitempty" doc:"The task that it made or, after an overlap, the one that was still open."`
	TaskStatus Status    `json:"task_status,omitempty"`
	Cause      string    `json:"cause,omitempty" enum:"overlap,missed,rights,refused,paused"`
	Reason     string    `json:"reason,omitempty"`
}

// OnDemand reports whether a person asked for the run.
func (r ScheduleRun) OnDemand() bool { return r.StartedBy != ByTemporal && r.StartedBy != BySweeper }
