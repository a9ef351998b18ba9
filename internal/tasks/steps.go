package tasks

import (
	"context"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/preview"
	"countersign/internal/store"
)

// Steps returns a task's plans as a graph, with how far each step has come.
func (s *Service) Steps(ctx context.Context, caller core.Principal, id string) ([]core.StepView, error) {
	task, err := s.store.Task(ctx, caller.User, id)
	if err != nil {
		return nil, err
	}
	rounds, err := s.store.Rounds(ctx, id)
	if err != nil {
		return nil, err
	}
	summaries, err := s.store.StepSummaries(ctx, id, 0)
	views := []core.StepView{}
	for _, round := range rounds {
		own := slices.DeleteFunc(slices.Clone(summaries), func(summary store.StepSummary) bool { return summary.Round != round.N })
		planned, _ := plan.Parse(plan.Of(round)) // A round that holds no plan is the model's own calls.
		for _, view := range preview.Steps(planned, own, task.Status.Final() || round.N < task.Progress.Round) {
			view.Round = round.N
			views = append(views, view)
		}
	}
	return views, err
}
