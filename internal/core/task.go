package core

import (
	"encoding/json"
	"time"
)

// Status is where a task stands.
type Status string

// Statuses. The first three are open and the rest are final.
const (
	StatusRunning   Status = "running"
	StatusWaiting   Status = "waiting"
	StatusPaused    Status = "paused"
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusDenied    Status = "denied"
	StatusRejected  Status = "rejected"
	StatusExpired   Status = "expired"
	StatusCancelled Status = "cancelled"
)

// Final reports whether the task has ended.
func (s Status) Final() bool { return s != StatusRunning && s != StatusWaiting && s != StatusPaused }

// Route is where a task's steps come from.
type Route string

// Routes.
const (
	RouteModel Route = "model"
	RouteSkill Route = "skill"
	RoutePlan  Route = "plan"
)

// Task is one job, from its request to its answer.
type Task struct {
	ID        string             `json:"id"`
	Status    Status             `json:"status" enum:"running,waiting,paused,succeeded,failed,denied,rejected,expired,cancelled"`
	Reason    string             `json:"reason,omitempty" doc:"What a waiting or paused task is held by."`
	Route     Route              `json:"route" enum:"model,skill,plan"`
	Requester string             `json:"requester"`
	Namespace Namespace          `json:"namespace"`
	Input     string             `json:"input,omitempty"`
	Skill     string             `json:"skill,omitempty" doc:"NAME@VERSION."`
	DryRun    bool               `json:"dry_run,omitempty" doc:"It only reads, and stops at the preview."`
	Output    string             `json:"output"`
	Error     *Error             `json:"error,omitempty"`
	Usage     Usage              `json:"usage"`
	Calls     map[CallStatus]int `json:"calls,omitempty" doc:"The task's calls, counted by status. Lists leave it out."`
	Events    int64              `json:"last_event_id" doc:"Follow its events after this one to see only what is new."`
	CreatedAt time.Time          `json:"created_at"`
	EndedAt   *time.Time         `json:"ended_at,omitempty"`

	KeyID     string   `json:"-"`
	Rights    Rights   `json:"-"`
	Confirmed bool     `json:"-"`
	Progress  Progress `json:"-"`
	// WakeAt is when the sweeper should wake the workflow, unless that has looked at the task by then.
	WakeAt *time.Time `json:"-"`
}

// Progress is the executor's own record of a task.
type Progress struct {
	// Run counts retries, and Started is true once this run's workflow has been seen to work.
	Run     int  `json:"run"`
	Started bool `json:"started"`
	// Round is the one under way. Round 0 is the requester's plan; each later one is a model's turn.
	Round int `json:"round"`
	// Turns is the last round whose turn is stored.
	Turns int `json:"turns"`
	// RoundsBefore is how many model rounds earlier runs used.
	RoundsBefore int `json:"rounds_before"`
	Calls        int `json:"calls"`
	// Halted is true once a step of the round has failed and does not let the rest go on.
	Halted bool `json:"halted,omitempty"`
	// Dropped is true once the halted round's unsent calls have been given up, and Undone once any undo has been due.
	Dropped bool `json:"dropped,omitempty"`
	Undone  bool `json:"undone,omitempty"`
	// Revision is what a person asked the model to change in the round.
	Revision string `json:"revision,omitempty"`
	// ReadFrom is the source that all the task's results came from, or "*" if there are several.
	ReadFrom string `json:"read_from,omitempty"`
	// Looks counts the times that the task has been advanced.
	Looks int `json:"looks,omitempty"`
	// Steps counts the runs of steps inside groups.
	Steps int `json:"steps,omitempty"`
	// Unless these are true, there is no call for the gate, no open request, and no answer from a person.
	Proposed bool `json:"proposed,omitempty"`
	Asked    bool `json:"asked,omitempty"`
	Heard    bool `json:"heard,omitempty"`
	// Stumbles counts the model's turns in a row that were of no use.
	Stumbles int `json:"stumbles,omitempty"`
	// Streaming names the attempt that has streamed text for a turn that is not stored yet.
	Streaming string `json:"streaming,omitempty"`
	// Outage is set while every model fails.
	Outage *Outage `json:"outage,omitempty"`
	// Secrets are credentials that the task's tools have returned.
	Secrets []string `json:"secrets,omitempty"`
	// Trace is the W3C traceparent of its submission, if that was traced.
	Trace string `json:"trace,omitempty"`
	// Restored names the last restore that took the task back in time.
	Restored string `json:"restored,omitempty"`
	// Conversation is the one that the task came from, and Place the number of its message there.
	Conversation string `json:"conversation,omitempty"`
	Place        int    `json:"place,omitempty"`
	// Follows is true if the request may lean on something that was said before it.
	Follows bool `json:"follows,omitempty"`
	// ModelTime is how long its turns have waited for the model.
	ModelTime time.Duration `json:"model_time,omitempty"`
	Replay    Replay        `json:"replay,omitzero"`
}

// MayHaveSent reports whether a write could have been sent in the time that a restore erased, and nobody has been asked.
func (p Progress) MayHaveSent(call *Call) bool {
	return p.Restored != "" && call.Risk != RiskRead && call.Ties.Restored != p.Restored
}

// NoteRead keeps ReadFrom up to date.
func (p *Progress) NoteRead(source string) {
	if p.ReadFrom != "" && p.ReadFrom != source {
		source = "*"
	}
	p.ReadFrom = source
}

// Outage is a spell in which no model answers.
type Outage struct {
	Since   time.Time `json:"since"`
	RetryAt time.Time `json:"retry_at"`
	Cause   string    `json:"cause"`
}

// Round is one plan to execute: the requester's own, or one turn of the model.
type Round struct {
	N      int
	Plan   json.RawMessage
	Params json.RawMessage
	Turn   *Message
	// Replies are what the model is told once the round is over.
	Replies []Message
	// At is the round's clock, so that `now` never changes under it.
	At time.Time
}

// MaxListBody is the largest body that the API takes: that of a whole payment run.
const MaxListBody = 32 << 20
