package activities

import (
	"context"
	"encoding/json"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/search"
	"countersign/internal/skills"
	"countersign/internal/store"
)

const (
	skillPrefix = "skill_"
	// maxSkillFunctions is how many skills a model is offered: those closest to the request.
	maxSkillFunctions = 8
	// wholeRequest is the argument by which the model says that the task needs no further turn.
	wholeRequest = "is_whole_request"
)

// A skillFunction is a skill as a model sees it.
type skillFunction struct {
	llm.Function
	skill *skills.Runnable
}

func (a *Activities) skillFunctions(ctx context.Context, gate *boundary.Gate) (functions []skillFunction, _ error) {
	offered, err := a.market.Offered(ctx, gate)
	if len(offered) > maxSkillFunctions {
		hits := search.Rank(offered, gate.Task().Input, func(s *skills.Runnable) string { return s.Name + " " + s.Description })
		for i, hit := range hits {
			offered[i] = hit.Item
		}
	}
	for _, skill := range offered {
		if len(functions) == maxSkillFunctions {
			break
		}
		description, params, public := skill.Function(gate.Catalog)
		out := slices.ContainsFunc(skill.Steps.Tools(), func(tool string) bool { return a.sources.Out(core.SourceOf(tool)) })
		if public && !out && !slices.ContainsFunc(functions, func(f skillFunction) bool { return f.skill.Name == skill.Name }) {
			functions = append(functions, skillFunction{llm.Function{
				Name: skillPrefix + skill.Name, Description: core.Shorten(description, 950) + " Call it alone in its reply.", Parameters: skillParameters(params),
			}, skill})
		}
	}
	return functions, err
}

func skillParameters(params json.RawMessage) json.RawMessage {
	properties, required := map[string]any{}, []string{wholeRequest}
	for name, schema := range core.DecodeObject(params) {
		fields, _ := schema.(map[string]any)
		delete(fields, "accepts")
		if properties[name] = fields; fields["default"] == nil {
			required = append(required, name)
		}
	}
	properties[wholeRequest] = map[string]any{"type": "boolean", "description": "True only if this one call does all that the user asked. Its result is then the answer."}
	slices.Sort(required)
	encoded, _ := core.Encode(map[string]any{"type": "object", "properties": properties, "required": required})
	return encoded
}

// offer adds skills to a request, as far as it has room.
func offer(request *llm.Request, functions []skillFunction) {
	for _, f := range functions[:min(len(functions), llm.MaxFunctions-len(request.Functions))] {
		request.Functions = append(request.Functions, f.Function)
	}
}

// callSkill gives a round the plan of the skill that its turn calls, if it calls one and nothing else.
func callSkill(tx *store.TaskTx, round *core.Round, functions []skillFunction) error {
	replay, calls := &tx.Task.Progress.Replay, round.Turn.Calls
	replay.Learned, replay.Running = false, ""
	at := slices.IndexFunc(functions, func(f skillFunction) bool { return len(calls) == 1 && calls[0].Name == f.Name })
	if at < 0 {
		return nil
	}
	args := core.DecodeObject([]byte(calls[0].Arguments))
	if args == nil {
		return core.Errorf(core.CodeInvalid, "the arguments must be a JSON object")
	}
	skill, whole := functions[at].skill, args[wholeRequest] == true
	delete(args, wholeRequest)
	given, _ := core.Encode(args)
	params, err := skill.Inputs.Fill(given)
	if err != nil {
		return err
	}
	round.Plan, round.Params, replay.Learned, replay.Running = skill.Plan, params, skill.Learned, skill.Ref()
	if whole && round.N == 1 && tx.Task.Route == core.RouteModel {
		replay.Called, replay.Answers = skill.Ref(), skill.ModelAnswers
	}
	tx.Record(tx.Task.Requester, "skill.called", "", store.Detail{"skill": skill.Ref(), "round": round.N})
	return nil
}
