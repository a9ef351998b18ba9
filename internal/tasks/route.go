package tasks

import (
	"context"
	"encoding/json"
	"fmt"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/skills"
	"countersign/internal/store"
)

// route decides where the task's steps come from.
func (s *Service) route(ctx context.Context, gate *boundary.Gate, submission Submission, stored *store.Submission) error {
	switch {
	case submission.Skill != "":
		return s.routeToSkill(ctx, gate, submission, stored)
	case submission.Plan == nil:
		return s.routeWords(ctx, gate, submission, stored)
	}
	parsed, err := plan.Parse(submission.Plan)
	if err != nil {
		return err
	}
	stored.Task.Route, stored.First = core.RoutePlan, &core.Round{Plan: submission.Plan, Params: submission.Params}
	return checkPlan(gate, parsed)
}

func (s *Service) routeToSkill(ctx context.Context, gate *boundary.Gate, submission Submission, stored *store.Submission) error {
	skill, err := s.skills.Runnable(ctx, gate, submission.Skill)
	if err != nil {
		return err
	}
	params, err := skill.Inputs.Fill(submission.Params)
	if err != nil {
		return err
	}
	useSkill(gate, skill, params, stored)
	return checkPlan(gate, skill.Steps)
}

// routeWords gives a request to the skill that it matches, or else to the model. What follows on
// from a conversation may lean on it, and always goes to the model.
func (s *Service) routeWords(ctx context.Context, gate *boundary.Gate, submission Submission, stored *store.Submission) error {
	task := &stored.Task
	if task.Input = submission.Input; !submission.UseModel && !task.Progress.Follows {
		skill, params, err := s.skills.Match(ctx, gate, submission.Input)
		if err != nil {
			return err
		}
		if skill != nil && checkPlan(gate, skill.Steps) == nil {
			useSkill(gate, skill, params, stored)
			return nil
		}
	}
	task.Route, task.Progress.Round = core.RouteModel, 1
	return nil
}

func useSkill(gate *boundary.Gate, skill *skills.Runnable, params json.RawMessage, stored *store.Submission) {
	task := &stored.Task
	task.Route, task.Skill, stored.First = core.RouteSkill, skill.Ref(), &core.Round{Plan: skill.Plan, Params: params}
	task.Progress.Replay = core.Replay{Learned: skill.Learned, Answers: skill.ModelAnswers}
	// A learned skill may hand the request to the model, which then needs the requester's other tools.
	if !skill.Learned || !task.Matched() {
		task.Rights.SkillTools = withVerifiers(gate, skill.Steps.Tools())
	}
}

// withVerifiers adds the reads by which the operator has the unknown outcomes of tools settled.
func withVerifiers(gate *boundary.Gate, tools []string) []string {
	for _, name := range tools {
		if tool := gate.Tool(name); tool != nil && tool.Verify != nil {
			tools = append(tools, tool.Verify.Tool)
		}
	}
	return tools
}

// checkPlan refuses a plan whole, before any of it runs.
func checkPlan(gate *boundary.Gate, steps *plan.Plan) error {
	err := steps.Check(func(name string) (*plan.Schema, error) {
		tool := gate.Tool(name)
		if tool == nil || !gate.Holds(tool) {
			return nil, fmt.Errorf("you have no tool named %.140q in %s; `countersign tools` lists yours", name, gate.Task().Namespace)
		}
		return tool.Schema()
	})
	if err != nil {
		return err
	}
	return steps.CheckReads(func(name string) bool { return gate.Tool(name).Risk == core.RiskRead })
}
