package activities

import (
	"context"
	"errors"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// values loads what a round's expressions read, each once and only if it is asked for.
type values struct {
	ctx    context.Context
	tx     *store.TaskTx
	script *script
	user   map[string]any

	// known holds the values of finished steps and the items of frames, by id.
	known map[string]any
	// kept outlives the look, so that a group's items do not each load a long list from outside it.
	kept *expirable.LRU[valueKey, any]
	// A group is read in two queries, rather than two for each item. These hold what they found.
	whole    bool
	stored   map[string]store.StepValue
	outcomes map[string][]store.Outcome
}

func (a *Activities) newValues(ctx context.Context, tx *store.TaskTx, script *script, user map[string]any) *values {
	return &values{ctx: ctx, tx: tx, script: script, user: user, kept: a.groupValues, known: map[string]any{}}
}

// scope returns what expressions in a frame can read, with the values of the steps named.
func (v *values) scope(f *frame, names []string) (scope plan.Scope, err error) {
	scope = plan.Scope{Params: v.script.params, Steps: map[string]any{}, User: v.user, Now: v.script.at}
	for _, name := range names {
		if scope.Steps[name], err = v.read(f, name); err != nil {
			return scope, err
		}
	}
	if f.parent != nil {
		scope.Item, err = v.remember(f.id, func() (any, error) { return v.own(f.id) })
	}
	return scope, err
}

type valueKey struct {
	roundKey
	step string
}

// read returns the value of a step that has finished well, and so can change no more.
func (v *values) read(from *frame, name string) (any, error) {
	f, s := from.find(name)
	if from.parent == nil || f.parent != nil {
		return v.of(f, s)
	}
	key := valueKey{roundKey{v.tx.Task.ID, v.tx.Task.Progress.Round}, name}
	if value, kept := v.kept.Get(key); kept {
		v.known[name] = value
		return value, nil
	}
	value, err := v.of(f, s)
	if err == nil && !v.script.brief { // A brief script may be looked at in the very transaction that stores a result.
		v.kept.Add(key, value)
	}
	return value, err
}

func (v *values) remember(id string, load func() (any, error)) (value any, err error) {
	value, loaded := v.known[id]
	if !loaded {
		if value, err = load(); err == nil {
			v.known[id] = value
		}
	}
	return value, err
}

// of returns the value of a finished step. Under for_each it is the list of those of the items that ran.
func (v *values) of(f *frame, s plan.Step) (any, error) {
	id := f.idOf(s.ID)
	return v.remember(id, func() (any, error) {
		var each []any
		var err error
		switch s.Kind() {
		case plan.KindTool:
			each, err = v.results(f, s)
		case plan.KindGroup:
			each, err = v.frames(f, s)
		default:
			return v.own(id)
		}
		return shape(s, each), err
	})
}

// shape makes a step's value from those of its items.
func shape(s plan.Step, each []any) any {
	switch {
	case s.ForEach != "" || s.Paginate != nil:
		return append([]any{}, each...)
	case len(each) == 0:
		return nil
	}
	return each[len(each)-1]
}

func (v *values) row(id string) (store.StepValue, error) {
	if v.whole {
		return v.stored[id], nil
	}
	stored, err := v.tx.StepValue(v.ctx, v.tx.Task.ID, v.tx.Task.Progress.Round, id)
	if errors.Is(err, store.ErrMissing) {
		err = nil
	}
	return stored, err
}

func (v *values) own(id string) (any, error) {
	stored, err := v.row(id)
	value, _ := core.Decode(stored.Value)
	return value, err
}

func (v *values) results(f *frame, s plan.Step) (each []any, err error) {
	outcomes := v.outcomes[f.idOf(s.ID)]
	if !v.whole {
		if outcomes, err = v.tx.StepOutcomes(v.ctx, f.idOf(s.ID)); err != nil {
			return nil, err
		}
	}
	for _, outcome := range outcomes {
		if outcome.Status != core.CallSucceeded {
			continue
		}
		items := []any{outcome.Value()}
		if s.Paginate != nil {
			page, err := v.answered(f, s, &outcome.Call, items[0])
			if err != nil {
				return nil, err
			}
			items, _, _ = page.Page() // It was read without fault when the page came.
		}
		each = append(each, items...)
	}
	return each, nil
}

func (v *values) frames(f *frame, group plan.Step) (each []any, err error) {
	own, err := v.row(f.idOf(group.ID))
	if err == nil && !v.whole {
		// What the group reads from outside is not in its rows.
		if _, err = v.scope(f, group.Reads()); err == nil {
			err = v.loadGroup(f.idOf(group.ID))
		}
		defer func() { v.whole, v.stored, v.outcomes = false, nil, nil }()
	}
	for item := 1; item <= own.Items && err == nil; item++ {
		inner, byID := f.inner(group, item), map[string]any{}
		for _, s := range inner.steps {
			if err == nil {
				byID[s.ID], err = v.of(inner, s)
			}
		}
		if group.Steps == nil { // It is a group only for running's sake.
			each = append(each, byID[group.ID])
		} else {
			each = append(each, byID)
		}
	}
	return each, err
}

func (v *values) loadGroup(id string) error {
	v.whole, v.stored, v.outcomes = true, map[string]store.StepValue{}, map[string][]store.Outcome{}
	rows, rowsErr := v.tx.GroupValues(v.ctx, id)
	for _, row := range rows {
		v.stored[row.ID] = row
	}
	outcomes, err := v.tx.GroupOutcomes(v.ctx, id)
	for _, outcome := range outcomes {
		v.outcomes[outcome.Step] = append(v.outcomes[outcome.Step], outcome)
	}
	return errors.Join(rowsErr, err)
}

// answered joins a call of a step with a result, for the expressions that follow it.
func (v *values) answered(f *frame, s plan.Step, call *core.Call, result any) (plan.Answered, error) {
	scope, err := v.scope(f, s.LaterReads())
	if call.Ties.Item != nil {
		scope.Item, _ = core.Decode(call.Ties.Item)
	}
	show, _ := core.Decode(call.Ties.Show)
	return plan.Answered{Step: s, Scope: scope, Args: call.Arguments(), Show: show, Result: result}, err
}
