package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/skills"
	"countersign/internal/store"
)

// RecordTools takes in a source's listing. The first is pinned as it is. After that, whatever
// is new or changed is quarantined. A tool with a broken schema is left out.
func (s *Service) RecordTools(ctx context.Context, source string, listed []core.Tool, broken []error) error {
	listed, broken = Sound(listed, broken)
	offered := map[string]*core.Tool{}
	for _, tool := range listed {
		offered[tool.Name] = &tool
	}
	s.noteBroken(source, broken)
	for _, pattern := range s.policy.Idle(source, listed) {
		s.log.Warn("a rule or override matches none of its source's tools", "tool", pattern)
	}
	home, _ := s.policy.Source(source)
	return s.store.Govern(ctx, func(tx *store.Tx) error {
		authority, err := tx.Authority(ctx)
		if err != nil {
			return err
		}
		first, err := tx.FirstSight(ctx, source)
		for _, pin := range changedPins(authority.Pins, source, offered) {
			if first {
				pin.Accepted = pin.Offered
			}
			tx.PutPin(pin)
			name, state := source+"."+pin.Name, stateOf(pin)
			tx.Audit(store.Act{Actor: core.System, Action: "tool." + state, Namespace: home.Namespace, Tool: name, Detail: pinDetail(pin)})
			if pin.Quarantined() {
				s.log.Warn("a new or changed tool is quarantined; see `countersign tools diff`", "tool", name)
			}
		}
		return err
	})
}

// Sound returns the tools whose schemas can be used, and adds the faults of the rest to broken.
func Sound(listed []core.Tool, broken []error) ([]core.Tool, []error) {
	var sound []core.Tool
	for _, tool := range listed {
		if _, err := plan.CompileSchema(tool.InputSchema); err != nil {
			broken = append(broken, fmt.Errorf("the input schema of %s: %w", tool.Name, err))
		} else {
			sound = append(sound, tool)
		}
	}
	return sound, broken
}

func (s *Service) noteBroken(source string, broken []error) {
	var notes []string
	for _, err := range broken {
		note := s.policy.Secrets().Mask(core.Shorten(err.Error(), 500))
		s.log.Warn("a broken tool is left out", "source", source, "error", note)
		notes = append(notes, note)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken[source] = notes
}

func changedPins(pins []core.Pin, source string, offered map[string]*core.Tool) []core.Pin {
	var changed []core.Pin
	known := map[string]bool{}
	for _, pin := range pins {
		if pin.Source != source {
			continue
		}
		known[pin.Name] = true
		if now := offered[pin.Name]; digestOf(now) != digestOf(pin.Offered) {
			pin.Offered = now
			changed = append(changed, pin)
		}
	}
	for name, tool := range offered {
		if !known[name] {
			changed = append(changed, core.Pin{Source: source, Name: name, Offered: tool})
		}
	}
	slices.SortFunc(changed, func(a, b core.Pin) int { return strings.Compare(a.Name, b.Name) })
	return changed
}

func digestOf(tool *core.Tool) string {
	if tool == nil {
		return ""
	}
	return tool.Pin
}

func pinDetail(pin core.Pin) store.Detail {
	return store.Detail{"accepted": digestOf(pin.Accepted), "offered": digestOf(pin.Offered)}
}

// States of a tool.
const (
	StatePinned      = "pinned"
	StateQuarantined = "quarantined"
	StateWithdrawn   = "withdrawn"
)

func stateOf(pin core.Pin) string {
	switch {
	case pin.Offered == nil:
		return StateWithdrawn
	case pin.Quarantined():
		return StateQuarantined
	}
	return StatePinned
}

// PinnedTool is a tool as an admin sees it.
type PinnedTool struct {
	Name  string    `json:"name"`
	Risk  core.Risk `json:"risk" enum:"read,write,outbound,dangerous"`
	State string    `json:"state" enum:"pinned,quarantined,withdrawn"`
	Pin   string    `json:"pin" doc:"The digest of the definition on offer."`
	Diff  string    `json:"diff,omitempty" doc:"For a quarantined tool: from the accepted definition to the one on offer."`
}

func pinnedTool(tool *boundary.Tool) PinnedTool {
	view := PinnedTool{Name: tool.FullName(), Risk: tool.Risk, State: stateOf(tool.Known), Pin: digestOf(tool.Known.Offered)}
	if tool.Known.Quarantined() {
		view.Diff = udiff.Unified("accepted", "offered", indented(tool.Known.Accepted), indented(tool.Known.Offered))
	}
	return view
}

// indented spells out invisible characters, which are a way to hide instructions from a reviewer.
func indented(tool *core.Tool) string {
	var text bytes.Buffer
	if tool == nil || json.Indent(&text, tool.Definition, "", "  ") != nil {
		return ""
	}
	return core.PrintableLines(text.String()) + "\n"
}

// Pins lists the tools of the sources that the caller administers, in one state or in any.
func (s *Service) Pins(ctx context.Context, caller core.Principal, state string, paging store.Paging) (core.Page[PinnedTool], error) {
	catalog, err := s.catalog(ctx, s.store.Reader)
	if err != nil {
		return core.Page[PinnedTool]{}, err
	}
	tools := slices.DeleteFunc(slices.Clone(catalog.Tools), func(tool *boundary.Tool) bool {
		return caller.MayAdminister(tool.Home.Namespace) != nil || state != "" && stateOf(tool.Known) != state
	})
	return pageOf(tools, paging, pinnedTool), nil
}

// Pin returns one tool of a source that the caller administers.
func (s *Service) Pin(ctx context.Context, caller core.Principal, name string) (PinnedTool, error) {
	tool, err := s.administered(ctx, s.store.Reader, caller, name)
	if err != nil {
		return PinnedTool{}, err
	}
	return pinnedTool(tool), nil
}

func (s *Service) administered(ctx context.Context, db store.Reader, caller core.Principal, name string) (*boundary.Tool, error) {
	catalog, err := s.catalog(ctx, db)
	if err != nil {
		return nil, err
	}
	tool := catalog.Tool(name)
	if tool == nil || caller.MayAdminister(tool.Home.Namespace) != nil {
		return nil, noTool(name)
	}
	return tool, nil
}

// Accept lifts a quarantine. If reviewed is given, the definition on offer must still be that one.
func (s *Service) Accept(ctx context.Context, caller core.Principal, name, reviewed string) (PinnedTool, error) {
	err := s.store.Govern(ctx, func(tx *store.Tx) error {
		tool, err := s.administered(ctx, tx.Reader, caller, name)
		if err != nil {
			return err
		}
		pin := tool.Known
		switch {
		case pin.Offered == nil:
			return core.Errorf(core.CodeConflict, "its source no longer offers %s", name)
		case reviewed != "" && reviewed != pin.Offered.Pin:
			return core.Errorf(core.CodeConflict, "%s has changed again since you looked; review it anew", name)
		case !pin.Quarantined():
			return nil
		}
		detail := pinDetail(pin)
		detail["diff"] = pinnedTool(tool).Diff
		pin.Accepted = pin.Offered
		tx.PutPin(pin)
		tx.Audit(store.Act{Actor: caller.ID, Action: "tool.accepted", Namespace: tool.Home.Namespace, Tool: name, Detail: detail})
		return skills.RetireCallers(ctx, tx, name)
	})
	if err != nil {
		return PinnedTool{}, err
	}
	return s.Pin(ctx, caller, name)
}
