package tasks

import (
	"context"
	"encoding/json"

	"countersign/internal/core"
	"countersign/internal/lists"
)

// Upload is a file that is meant for one parameter of a skill or a plan.
type Upload struct {
	File      []byte          `json:"file" doc:"The CSV file's bytes, in base64."`
	Param     string          `json:"param" minLength:"1" maxLength:"128"`
	Skill     string          `json:"skill,omitempty" maxLength:"80" doc:"NAME or NAME@VERSION, whose schema types the columns."`
	Plan      json.RawMessage `json:"plan,omitempty" doc:"In place of a skill: a column has the type of the tool's argument that it fills."`
	Namespace core.Namespace  `json:"namespace,omitempty" doc:"By default, the caller's first."`
	lists.Options
}

// ReadList turns a file into a parameter's value. It stores and runs nothing.
func (s *Service) ReadList(ctx context.Context, caller core.Principal, upload Upload) (lists.List, error) {
	if (upload.Skill == "") == (upload.Plan == nil) {
		return lists.List{}, core.Errorf(core.CodeInvalid, "give exactly one of skill and plan")
	}
	gate, err := OpenGate(ctx, s.store, s.policy, caller, upload.Namespace)
	if err != nil {
		return lists.List{}, err
	}
	if upload.Plan != nil {
		return lists.Read(upload.File, upload.Param, lists.SchemaInPlan(upload.Plan, upload.Param, func(name string) json.RawMessage {
			if tool := gate.Tool(name); tool != nil && gate.Holds(tool) {
				return tool.Parameters
			}
			return nil
		}), upload.Options)
	}
	skill, err := s.skills.Runnable(ctx, gate, upload.Skill)
	if err != nil {
		return lists.List{}, err
	}
	var schemas map[string]json.RawMessage
	if json.Unmarshal(skill.Params, &schemas) != nil || schemas[upload.Param] == nil {
		return lists.List{}, core.Errorf(core.CodeInvalid, "%s has no parameter %q", skill.Ref(), upload.Param)
	}
	return lists.Read(upload.File, upload.Param, schemas[upload.Param], upload.Options)
}
