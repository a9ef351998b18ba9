package preview

import (
	"cmp"
	"fmt"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// Kinds of the steps that accompany a tool step.
const (
	KindUndo    = "undo"
	KindRecheck = "recheck"
)

// Steps sets a round's plan against what has become of it, which is all that will if it has ended.
// With no plan, the steps are a model's own calls.
func Steps(planned *plan.Plan, summaries []store.StepSummary, ended bool) []core.StepView {
	byID, views := map[string]store.StepSummary{}, []core.StepView{}
	add := func(view core.StepView, listed bool) {
		summary := byID[view.ID]
		view.Tool, view.After = cmp.Or(summary.Tool, view.Tool), append([]string{}, view.After...)
		view.Calls, view.Items, view.LeftOut, view.Error = summary.Calls, summary.Items, summary.LeftOut, summary.Error
		view.Status = statusOf(summary, view.Kind, listed, ended)
		views = append(views, view)
	}
	for _, summary := range summaries {
		if byID[summary.ID] = summary; planned == nil && !strings.Contains(summary.ID, ":") {
			add(core.StepView{ID: summary.ID, Kind: string(plan.KindTool)}, false)
		}
	}
	var addAll func(steps []plan.Step, parent string)
	addAll = func(steps []plan.Step, parent string) {
		for _, s := range steps {
			view := core.StepView{ID: s.ID, Kind: string(s.Kind()), Tool: s.Tool, Parent: parent, After: s.After()}
			if s.Steps == nil && s.Body() != nil {
				view.Kind = string(s.Body()[0].Kind())
			}
			if add(view, s.ForEach != ""); s.Recheck != nil {
				add(core.StepView{ID: s.ID + core.SuffixRecheck, Kind: KindRecheck, Tool: s.Recheck.Tool, Parent: s.ID}, false)
			}
			if s.Undo != nil {
				add(core.StepView{ID: s.ID + core.SuffixUndo, Kind: KindUndo, Tool: s.Undo.Tool, Parent: s.ID}, false)
			}
			addAll(s.Steps, s.ID)
		}
	}
	if planned != nil {
		addAll(planned.Steps, "")
	}
	return views
}

func statusOf(s store.StepSummary, kind string, listed, ended bool) string {
	count := store.Tally{Counts: s.Calls}.Count
	unsent, begun := count(core.CallProposed, core.CallReady, core.CallNotSent), count(core.CallSucceeded, core.CallFailed, core.CallSending) > 0
	open := s.Runs == 0 || s.Over < s.Runs || unsent > 0
	switch {
	case count(core.CallUnknown) > 0, !ended && (count(core.CallProposed) > 0 || open && s.Runs > 0 && kind == string(plan.KindInput)):
		return "waiting"
	case count(core.CallSending) > 0, !ended && open && s.Runs > 0 && (begun || len(s.Calls) == 0):
		return "running"
	case s.Error != "" || s.Failed+count(core.CallFailed, core.CallDenied) > 0:
		return "failed"
	case open && ended:
		return "not_run"
	case open:
		return "pending"
	case listed && len(s.Calls) == 0 && s.Skipped == 0: // Even with every item left out, it has a value.
	case s.Skipped == s.Runs || !begun && s.Items == 0 && s.LeftOut+count(core.CallSkipped) >= s.Runs:
		return "skipped"
	}
	return "succeeded"
}

// Outcomes gives a line for each step that made calls, or did not simply succeed.
func Outcomes(steps []core.StepView) (lines []string) {
	for _, s := range steps {
		outcome, name := strings.ReplaceAll(s.Status, "_", " "), s.ID
		if s.Tool != "" {
			name += " (" + s.Tool + ")"
		}
		counts := map[core.CallStatus]int{}
		for status, n := range s.Calls {
			if status == core.CallProposed || status == core.CallReady {
				status = core.CallNotSent
			}
			counts[status] += n
		}
		if len(counts) > 0 && s.Error == "" {
			outcome = core.Tally(counts)
		}
		if s.LeftOut > 0 {
			outcome += fmt.Sprintf("; %d left out", s.LeftOut)
		}
		unused := (s.Kind == KindUndo || s.Kind == KindRecheck) && s.Error == "" && counts[core.CallSucceeded]+counts[core.CallFailed] == 0
		if !unused && (s.Tool != "" || outcome != "succeeded") {
			lines = append(lines, name+": "+outcome)
		}
	}
	return lines
}
