package sources

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

const (
	maxPages        = 1000
	maxListingBytes = 64 << 20
)

// listing is the tools that one session offered at one time.
type listing struct {
	session *session
	// changes is the session's count when the listing began.
	changes int64
	tools   []core.Tool
	byName  map[string]core.Tool
	broken  []error
}

func (l *listing) fresh() bool {
	return l != nil && l.changes == l.session.changes.Load() && !l.session.isRetired()
}

// digest ignores order, which servers do not keep.
func (l *listing) digest() string {
	var parts []string
	for _, tool := range l.tools {
		parts = append(parts, tool.Pin)
	}
	for _, err := range l.broken {
		parts = append(parts, err.Error())
	}
	slices.Sort(parts)
	return core.Digest(parts...)
}

func (s *source) list(ctx context.Context, c *session) (*listing, error) {
	l := &listing{session: c, changes: c.changes.Load(), byName: map[string]core.Tool{}}
	definitions, err := c.definitions(ctx, s.probeEvery)
	if err != nil {
		return nil, fmt.Errorf("list its tools: %w", err)
	}
	ambiguous := map[string]bool{}
	for _, definition := range definitions {
		tool, err := c.parseTool(s.Name, definition)
		earlier, repeated := l.byName[tool.Name]
		switch {
		case err != nil:
			l.broken = append(l.broken, errors.New(s.describe(err)))
		case repeated:
			l.broken = append(l.broken, errors.New(s.describe(fmt.Errorf("tool %q is listed more than once", tool.Name))))
			// Nothing says which of two different definitions a call would run.
			ambiguous[tool.Name] = ambiguous[tool.Name] || earlier.Pin != tool.Pin
		default:
			l.tools, l.byName[tool.Name] = append(l.tools, tool), tool
		}
	}
	l.tools = slices.DeleteFunc(l.tools, func(tool core.Tool) bool { return ambiguous[tool.Name] })
	maps.DeleteFunc(l.byName, func(name string, _ core.Tool) bool { return ambiguous[name] })
	return l, nil
}

func (c *session) parseTool(source string, definition json.RawMessage) (core.Tool, error) {
	tool, err := core.ParseTool(source, definition)
	if err != nil || !c.mirrorsHeaders() {
		return tool, err
	}
	if err := mcp.ValidateParamHeaderAnnotations(headerBindings(tool)); err != nil {
		// The library names one of several faults at random, which would make each listing differ.
		return core.Tool{}, fmt.Errorf("tool %q has an invalid x-mcp-header annotation", tool.Name)
	}
	return tool, nil
}

// headerBindings is as much of a tool as mcp-go needs to mirror its arguments into headers.
func headerBindings(tool core.Tool) *mcp.Tool {
	return &mcp.Tool{Name: tool.Name, RawInputSchema: tool.InputSchema}
}

// definitions reads every page of tools/list.
func (c *session) definitions(ctx context.Context, perPage time.Duration) ([]json.RawMessage, error) {
	var (
		all    []json.RawMessage
		cursor string
		size   int
	)
	for range maxPages {
		pageCtx, cancel := context.WithTimeout(ctx, perPage)
		raw, err := c.request(pageCtx, &exchange{}, mcp.MethodToolsList, params{Cursor: cursor})
		cancel()
		if err != nil {
			return nil, err
		}
		if size += len(raw); size > maxListingBytes {
			return nil, fmt.Errorf("the list is over the limit of %d MiB", maxListingBytes>>20)
		}
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor string            `json:"nextCursor"`
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return nil, fmt.Errorf("the reply is not a list of tools: %w", err)
		}
		all = append(all, page.Tools...)
		if cursor = page.NextCursor; cursor == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("the list goes on past the limit of %d pages", maxPages)
}
