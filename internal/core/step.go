package core

import (
	"strconv"
	"strings"
	"time"
)

// A step's id says where in its round it stands: `pay` at the top of the plan, and `hosts[3].drain`
// in the frame `hosts[3]`, which is the group hosts run for its third item. The calls that
// accompany a step have steps of their own, whose ids add a suffix.
const (
	SuffixUndo    = ":undo"
	SuffixRecheck = ":recheck"
	SuffixVerify  = ":verify"
)

// FrameID names the run of a group for one item, counted from 1.
func FrameID(group string, item int) string { return group + "[" + strconv.Itoa(item) + "]" }

// FrameOf returns the frame that a step is in, which is "" at the top. A frame is in itself.
func FrameOf(id string) string {
	if strings.HasSuffix(id, "]") {
		return id
	}
	return id[:max(strings.LastIndex(id, "."), 0)]
}

// Step is how far a step or a frame has come.
type Step struct {
	ID, Tool, Error string
	// Over is true once the step will add no more calls. Skipped is true if it came after one that was struck out.
	Over, Skipped bool
	// LeftOut counts the items that `when` did not keep.
	LeftOut int
	// UndoOrder places the step among those that may have to be undone, or is zero.
	UndoOrder int64
	State     StepState
}

// StepState is what only some kinds of step keep.
type StepState struct {
	// Run is the task's run that wrote it.
	Run int `json:"run,omitempty"`
	// Wake ends a sleep or the pause between two reads. GiveUp ends an until.
	Wake   *time.Time `json:"wake,omitempty"`
	GiveUp *time.Time `json:"give_up,omitempty"`

	// A group goes through its Items twice: to work out their calls until it is Prepared, and
	// then to run them. In each pass it has Begun so many, of which some are still Open.
	Items    int   `json:"items,omitempty"`
	Prepared bool  `json:"prepared,omitempty"`
	Begun    int   `json:"begun,omitempty"`
	Open     []int `json:"open,omitempty"`
	Failed   int   `json:"failed,omitempty"`

	// Tally is kept once the step's calls can change no more.
	Tally map[CallStatus]int `json:"tally,omitempty"`

	// Broken is set on a frame that a failure has stopped, and Armed on an undo that must run.
	Broken bool `json:"broken,omitempty"`
	Armed  bool `json:"armed,omitempty"`
}

// StepView is a step of a plan as people see it. One inside a group stands for all its runs.
type StepView struct {
	Round   int                `json:"round" doc:"0 for the requester's plan, and then each turn of the model."`
	ID      string             `json:"id"`
	Kind    string             `json:"kind" enum:"tool,steps,value,guard,sleep,ask,input,undo,recheck"`
	Tool    string             `json:"tool,omitempty"`
	Parent  string             `json:"parent,omitempty" doc:"The group that it is in, or the step that an undo or recheck belongs to."`
	After   []string           `json:"after" doc:"The steps that it waits for."`
	Status  string             `json:"status" enum:"pending,waiting,running,succeeded,failed,skipped,not_run"`
	Calls   map[CallStatus]int `json:"calls,omitempty"`
	Items   int                `json:"items,omitempty" doc:"How many items a group has."`
	LeftOut int                `json:"left_out,omitempty" doc:"How many items its when did not keep."`
	Error   string             `json:"error,omitempty"`
}
