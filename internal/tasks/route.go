package tasks

import (
	"context"
	"fmt"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// route decides where the task's steps come from.
func (s *Service) route(ctx context.Context, gate *boundary.Gate, submission Submission, stored *store.Submission) error {
	switch task := &stored.Task; {
	case submission.Skill != "":
		return s.routeToSkill(ctx, gate, submission, stored)
	case submission.Plan == nil:
		task.Route, task.Input, task.Progress.Round = core.RouteModel, submission.Input, 1
		return nil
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
	task := &stored.Task
	task.Route, task.Skill, task.Rights.SkillTools = core.RouteSkill, skill.Ref(), withVerifiers(gate, skill.Steps.Tools())
	stored.First = &core.Round{Plan: skill.Plan, Params: params}
	return checkPlan(gate, skill.Steps)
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
