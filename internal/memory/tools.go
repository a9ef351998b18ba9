package memory

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"countersign/internal/core"
	"countersign/internal/sources"
	"countersign/internal/store"
)

// recalledAtOnce is how many memories a task gets from one search.
const recalledAtOnce = 10

// Answer is the built-in source. The gate has passed each call, and names its user and namespace.
func (s *Service) Answer(ctx context.Context, call sources.Call) (core.Result, error) {
	value, err := s.run(ctx, call)
	if refusal, refused := errors.AsType[*core.Error](err); refused {
		block, _ := core.Encode(map[string]string{"type": "text", "text": refusal.Message})
		return core.Result{Content: []json.RawMessage{block}, IsError: true}, nil
	} else if err != nil {
		return core.Result{}, err
	}
	structured, err := core.Encode(value)
	return core.Result{Structured: structured}, err
}

func (s *Service) run(ctx context.Context, call sources.Call) (any, error) {
	var args struct{ Query, Text string }
	if json.Unmarshal(call.Args, &args) != nil {
		return nil, core.Errorf(core.CodeInvalid, "query and text must be strings")
	}
	shelf := store.Shelf{User: call.User, Namespace: call.Namespace}
	switch name := call.Source + "." + call.Tool; name {
	case core.ToolRecall:
		return s.recall(ctx, shelf, args.Query, recalledAtOnce)
	case core.ToolForget:
		return s.forgetText(ctx, shelf, args.Text)
	default:
		kept, err := s.keep(ctx, shelf, args.Text, name == core.ToolShare)
		return map[string]any{"id": kept.ID, "shared": kept.Shared}, err
	}
}

// forgetText goes by the text, which is what the user is shown and confirms.
func (s *Service) forgetText(ctx context.Context, shelf store.Shelf, text string) (any, error) {
	found, err := s.store.MemoriesLike(ctx, shelf, []string{digestOf(text)}, nil)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(kept store.KeptMemory) bool { return kept.Text == "" })
	own := slices.DeleteFunc(slices.Clone(found), func(kept store.KeptMemory) bool { return kept.Author != shelf.User })
	switch {
	case len(found) == 0:
		return nil, core.Errorf(core.CodeNotFound, "no note that was written through Countersign has exactly this text")
	case len(own) == 0:
		return nil, errNotAuthor
	}
	return map[string]int{"forgotten": len(own)}, s.erase(ctx, shelf, own)
}
