package core

import (
	"strconv"
	"time"
)

// What follows crosses between the workflow and its activities, and so enters Temporal's
// history. It holds ids and names only: never arguments, results or text.

// Names of the workflow, its activities and its signals.
const (
	TaskQueue    = "countersign"
	WorkflowTask = "Task"

	ActivityAdvance  = "Advance"
	ActivityAskModel = "AskModel"
	ActivitySend     = "SendCalls"
	ActivityAbort    = "Abort"

	// SignalWake makes a workflow look at its task again. It carries nothing and grants nothing.
	SignalWake = "wake"
)

// Names of the search attributes on each task's workflow.
const (
	AttributeStatus    = "CountersignStatus"
	AttributeNamespace = "CountersignNamespace"
	AttributeRequester = "CountersignRequester"
)

// SearchAttributes lists the attributes, all keywords, that a Temporal namespace must have.
var SearchAttributes = []string{AttributeStatus, AttributeNamespace, AttributeRequester}

// TaskRef is the input of a task's workflow.
type TaskRef struct {
	TaskID string `json:"task_id"`
}

// Advance asks what a task should do next.
type Advance struct {
	TaskID string `json:"task_id"`
	// Busy are the keys of the work under way.
	Busy []string `json:"busy,omitempty"`
	// First is true if the workflow has only just started.
	First bool `json:"first,omitempty"`
}

// Next is what a task should do now.
type Next struct {
	Status Status `json:"status"`
	Work   []Work `json:"work,omitempty"`
	// Sleep, if positive, is how soon to look again though nothing else happens.
	Sleep time.Duration `json:"sleep,omitempty"`
	// Requests are the open ones.
	Requests []RequestRef `json:"requests,omitempty"`
}

// RequestRef points to an open request.
type RequestRef struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Digest string `json:"digest"`
	// For says who must do what. Link is a bare path if no public URL is set.
	For  string `json:"for"`
	Link string `json:"link"`
}

// Work is a step's calls if it has a Tool. Otherwise it is for the model: an ask step, or with no Step its turn.
type Work struct {
	TaskID string `json:"task_id"`
	Round  int    `json:"round"`
	Step   string `json:"step,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Calls  int    `json:"calls,omitempty"`
	// Recheck is the tool that is read just before each call.
	Recheck string `json:"recheck,omitempty"`
	// Width is how many calls may be in flight, and Continues whether the step outlives a failed one.
	Width     int  `json:"width,omitempty"`
	Continues bool `json:"continues,omitempty"`
	// Contained work halts no round by failing, and Aside work, an undo or a verify, runs in one that has halted.
	Contained bool `json:"contained,omitempty"`
	Aside     bool `json:"aside,omitempty"`
	// Direct calls are the model's own, which would rather hear of an outage than wait it out.
	Direct bool `json:"direct,omitempty"`
	// Quick work is tried as a local activity first.
	Quick bool `json:"quick,omitempty"`
	// Look is set on a task's only work: the number of the look that found it.
	Look int `json:"look,omitempty"`
	// After is the last call that earlier chunks dealt with.
	After int `json:"after,omitempty"`
}

// Key tells pieces of work apart within a task.
func (w Work) Key() string { return strconv.Itoa(w.Round) + "/" + w.Step }

// Chunk reports on a turn of the model, or on one stretch of a step's calls.
type Chunk struct {
	Sent int `json:"sent"`
	// More is true if the step goes on after the call numbered After.
	More  bool `json:"more,omitempty"`
	After int  `json:"after,omitempty"`
	// Next is set if the work's end came with a look at the task, which saves an Advance.
	Next *Next `json:"next,omitempty"`
}

// Abort ends a task from its workflow.
type Abort struct {
	TaskID string `json:"task_id"`
	Code   Code   `json:"code"`
}
