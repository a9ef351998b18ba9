package api

import (
	"cmp"
	"context"
	"net/http"

	"countersign/internal/core"
	"countersign/internal/learning"
	"countersign/internal/skills"
)

// Complaint says what was wrong with a replay.
type Complaint struct {
	Comment string `json:"comment,omitempty" maxLength:"1000" doc:"For the admin who will look at the skill."`
}

// Sentence is a request to try against the skills of a namespace.
type Sentence struct {
	Input     string         `json:"input"`
	Namespace core.Namespace `json:"namespace,omitempty" doc:"By default, your first."`
}

// DraftSource names the task to make a skill of.
type DraftSource struct {
	TaskID string `json:"task_id" maxLength:"64"`
}

// ShareTarget names the namespace that gets a copy of a skill.
type ShareTarget struct {
	Namespace core.Namespace `json:"namespace"`
}

func (s *server) learningRoutes() {
	route(s, operation(http.MethodPost, "/api/tasks/{id}/wrong", "markReplayWrong", "Say that a replay was wrong, which suspends its learned skill"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByID
			Body *Complaint
		}) (core.Task, error) {
			return s.Learning.MarkWrong(ctx, caller, in.ID, cmp.Or(in.Body, &Complaint{}).Comment)
		})

	route(s, operation(http.MethodPost, "/api/admin/skills/match", "matchSkill", "Say what a request would match, or why nothing does; it runs nothing"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body Sentence }) (skills.SkillMatch, error) {
			return s.Skills.Try(ctx, caller, in.Body.Namespace, in.Body.Input)
		})

	route(s, creation("/api/admin/skills/draft", "draftSkill", "Make a draft of a skill from one task that a model has done"),
		func(ctx context.Context, caller core.Principal, in *struct{ Body DraftSource }) (core.Listing, error) {
			return s.Learning.Draft(ctx, caller, in.Body.TaskID)
		})

	route(s, creation("/api/admin/skills/{name}/share", "shareSkill", "Copy a learned skill to another namespace, as a draft"),
		func(ctx context.Context, caller core.Principal, in *struct {
			ByName
			Body ShareTarget
		}) (core.Listing, error) {
			return s.Skills.Share(ctx, caller, in.Name, in.Body.Namespace)
		})

	route(s, operation(http.MethodGet, "/api/admin/learned", "listLearned", "List the learned skills with their evidence, replays and savings"),
		func(ctx context.Context, caller core.Principal, in *Paged) (core.Page[learning.SkillReport], error) {
			return s.Learning.Reports(ctx, caller, in.paging())
		})

	route(s, operation(http.MethodGet, "/api/admin/learned/{name}", "getLearned", "Get a learned skill's versions, evidence, replays and savings"),
		func(ctx context.Context, caller core.Principal, in *ByName) (learning.SkillReport, error) {
			return s.Learning.Report(ctx, caller, in.Name)
		})
}
