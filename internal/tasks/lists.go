package tasks

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"countersign/internal/core"
	"countersign/internal/lists"
	"countersign/internal/store"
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

const (
	exportPage = 500
	// maxArgColumns is how many arguments get a column of their own.
	maxArgColumns = 100
)

// ExportCalls writes a task's calls as CSV, a page at a time. It reads them twice, as the header names their arguments.
func (s *Service) ExportCalls(ctx context.Context, caller core.Principal, id string, w io.Writer) error {
	var names []string
	err := s.eachCall(ctx, caller, id, func(_ core.CallView, args map[string]any) error {
		for _, name := range slices.Sorted(maps.Keys(args)) {
			if len(names) < maxArgColumns && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	out, err := lists.NewWriter(w)
	if err != nil {
		return err
	}
	header := []any{"call", "step", "tool", "status", "note"}
	for _, name := range names {
		header = append(header, "args."+name)
	}
	if err := out.Write(append(header, "other_args", "result")...); err != nil {
		return err
	}
	err = s.eachCall(ctx, caller, id, func(call core.CallView, args map[string]any) error {
		n, _ := core.CallNumber(id, call.ID)
		cells := []any{n, call.Step, call.Tool, string(call.Status), call.Note}
		for _, name := range names {
			cells = append(cells, args[name])
			delete(args, name)
		}
		var others any
		if len(args) > 0 {
			others = args
		}
		return out.Write(append(cells, others, call.Result)...)
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func (s *Service) eachCall(ctx context.Context, caller core.Principal, id string, visit func(core.CallView, map[string]any) error) error {
	read := func(cursor string) (core.Page[core.CallView], error) {
		return s.Calls(ctx, caller, id, store.Paging{Limit: exportPage, Cursor: cursor})
	}
	for call, err := range core.AllItems(read) {
		if err == nil {
			err = visit(call, core.DecodeObject(call.Args))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
