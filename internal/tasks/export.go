package tasks

import (
	"context"
	"io"
	"maps"
	"slices"

	"countersign/internal/core"
	"countersign/internal/lists"
	"countersign/internal/store"
)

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
		return s.Calls(ctx, caller, id, true, store.Paging{Limit: exportPage, Cursor: cursor})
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
