package activities

import (
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// maxQuickCalls is the most calls that are tried in a local activity.
const maxQuickCalls = 50

// A lane is a step whose turn it is to send, with the terms of its work.
type lane struct {
	core.Work
	row *store.StepProgress
	// gathers is true of reads that a request should wait for, and undoable of calls that have an undo.
	gathers, undoable bool
}

func (r *round) laneOf(s *step) lane {
	l := lane{
		row: s.row, gathers: r.reads(s.row.Tool) && s.Until == "", undoable: s.Undo != nil,
		Work: core.Work{Width: s.Width(), Continues: r.continues(s), Contained: s.frame.contained(), Direct: r.script.direct},
	}
	if recheck := r.rows[s.id+core.SuffixRecheck]; recheck != nil {
		l.Recheck = recheck.Tool
	}
	return l
}

// doubtLimit is how many calls of a step may have an unknown outcome before the rest wait for
// a person. A step that sends one at a time keeps its order, and so waits at the first.
func doubtLimit(width int) int {
	if width == 1 {
		return 1
	}
	return 4 * width
}

// dispatch hands the workflow each step that can call a tool or the model now.
func (r *round) dispatch() error {
	for _, l := range r.lanes {
		if l.Direct && l.row.Claimable > 0 && r.reads(l.row.Tool) && r.sources.Out(core.SourceOf(l.row.Tool)) && !slices.Contains(r.busy, r.workOf(l).Key()) {
			calls, err := r.tx.StepCallsIn(r.ctx, l.row.ID, core.CallReady, core.CallSending)
			r.giveUp(calls, core.CallFailed, fmt.Sprintf("source %s cannot be reached now", core.SourceOf(l.row.Tool)))
			return err
		}
	}
	for _, l := range r.lanes {
		if recheck := r.rows[l.row.ID+core.SuffixRecheck]; l.row.Claimable > 0 && (recheck == nil || recheck.Count(core.CallProposed) == 0) {
			r.dispatchLane(l)
		}
	}
	for _, id := range r.asks {
		if err := r.useModel(core.Work{TaskID: r.tx.Task.ID, Round: r.tx.Task.Progress.Round, Step: id}); err != nil || r.ended() {
			return err
		}
	}
	return nil
}

func (r *round) workOf(l lane) core.Work {
	work, row := l.Work, l.row
	work.TaskID, work.Round, work.Step, work.Tool = r.tx.Task.ID, r.tx.Task.Progress.Round, row.ID, row.Tool
	work.Calls, work.After = row.Claimable, row.First-1
	work.Quick = row.Claimable <= maxQuickCalls && (r.reads(row.Tool) || !row.Approved)
	return work
}

func (r *round) dispatchLane(l lane) {
	work, row := r.workOf(l), l.row
	doubts := row.Count(core.CallReady, core.CallSending, core.CallUnknown) - row.Claimable
	switch obstacle := r.obstacle(work.Tool, work.Recheck); {
	case slices.Contains(r.busy, work.Key()):
	case obstacle != "":
		r.hold(obstacle)
	case row.RetryAt != nil && row.RetryAt.After(r.tx.Now):
		r.lookAgain(row.RetryAt)
	case doubts < doubtLimit(work.Width):
		r.work = append(r.work, work)
		if l.undoable && row.UndoOrder == 0 {
			row.UndoOrder = r.tx.Task.Events + 1
			r.save(row)
		}
	}
}

// obstacle says what keeps any of tools from being called now, if anything does.
func (r *round) obstacle(tools ...string) string {
	for _, name := range tools {
		if halted := r.gate.Halted(r.gate.Tool(name)); halted != "" {
			return halted
		} else if source := core.SourceOf(name); r.sources.Out(source) {
			return fmt.Sprintf("source %s cannot be reached", source)
		}
	}
	return ""
}
