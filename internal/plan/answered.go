package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"countersign/internal/core"
)

// Answered is one call of a step, with a result: its own, or that of its recheck.
type Answered struct {
	Step       Step
	Scope      Scope
	Args, Show any
	Result     any
}

func (a Answered) expansion() *expansion {
	steps := map[string]any{a.Step.ID: a.Result}
	maps.Copy(steps, a.Scope.Steps)
	a.Scope.Steps = steps
	x := newExpansion(a.Scope)
	x.varying[varResult], x.varying[varArgs], x.varying[varShow] = a.Result, a.Args, a.Show
	return x
}

// Satisfies reports whether the result ends an until.
func (a Answered) Satisfies() (bool, error) {
	met, err := a.expansion().condition("until", a.Step.compiled.until)
	return met, a.Step.Failure(err)
}

// Page returns the items of a page, and the cursor of the next or else nil.
func (a Answered) Page() (items []any, next any, err error) {
	x := a.expansion()
	if items, err = x.items(a.Step.compiled.pageItems); err != nil {
		return nil, nil, a.Step.Failure(fmt.Errorf("paginate.items: %w", err))
	}
	if next, err = x.evaluate(a.Step.compiled.next); err != nil {
		return nil, nil, a.Step.Failure(fmt.Errorf("paginate.next: %w; for a field that the last page lacks, write result.?FIELD", err))
	}
	if next == "" || next == false {
		next = nil
	}
	return items, next, nil
}

// Expected reports whether a recheck found what the plan expects. found is the part of the result that this rests on.
func (a Answered) Expected() (met bool, found any, err error) {
	expect := a.Step.compiled.expect
	met, err = a.expansion().condition("recheck.expect", expect)
	names, complete := expect.Fields(varResult)
	whole, isObject := a.Result.(map[string]any)
	if !isObject || !complete || len(names) == 0 {
		return met, a.Result, err
	}
	part := map[string]any{}
	for _, name := range names {
		part[name] = whole[name]
	}
	return met, part, err
}

// UndoArgs returns the arguments of an undo that waits for the result.
func (a Answered) UndoArgs() (map[string]any, error) {
	args, err := a.Step.compiled.undo.values(a.expansion())
	return args, a.Step.Failure(err)
}

// LaterReads returns those of Reads that an Answered of the step needs.
func (s Step) LaterReads() []string { return s.compiled.laterReads }

// UndoesLate reports whether the step's undo reads its result, and so cannot be shown beforehand.
func (s Step) UndoesLate() bool { return s.compiled.lateUndo }

// KeepsItem reports whether an Answered of the step may need its item.
func (s Step) KeepsItem() bool {
	return s.UndoesLate() || s.Recheck != nil && s.compiled.expect.Uses(varItem)
}

// Polling returns the pause between the reads of an until, and how long they may go on.
func (s Step) Polling() (every, timeout time.Duration) {
	timeout = cmp.Or(s.Timeout.Duration, DefaultTimeout)
	return max(cmp.Or(s.Every.Duration, DefaultEvery), timeout/MaxPolls), timeout
}

// WakeTime reads the text of a sleep that begins now.
func WakeTime(written string, now time.Time) (time.Time, error) {
	wake, err := time.Parse(time.RFC3339, written)
	if pause, notDuration := time.ParseDuration(written); notDuration == nil && pause >= 0 {
		wake, err = now.Add(pause), nil
	} else if now.IsZero() && err == nil {
		return wake, nil
	}
	if err != nil || wake.Sub(now) > MaxWait {
		return wake, fmt.Errorf("sleep takes a duration such as 90s or 2h, or a time such as 2027-01-31T09:00:00+01:00, up to 400 days ahead; not %.60q", written)
	}
	return wake, nil
}

// An answer may be any value, and a Schema checks an object, so the answer is put in one.
func compileAnswerSchema(written map[string]any) (*Schema, error) {
	if written == nil {
		written = map[string]any{"type": "string"}
	}
	around := map[string]any{"properties": map[string]any{"answer": written}}
	for _, shared := range []string{"$defs", "definitions"} {
		if written[shared] != nil {
			around[shared] = written[shared]
		}
	}
	encoded, _ := core.Encode(around)
	return CompileSchema(encoded)
}

// ReadAnswer checks the answer to an ask or input against the step's schema, if it has one.
// Text that does not fit as it is, is tried as JSON.
func ReadAnswer(written map[string]any, answer any) (any, error) {
	schema, err := compileAnswerSchema(written)
	if err != nil {
		return nil, err
	}
	typed, _ := answer.(string)
	problems := schema.problems(map[string]any{"answer": answer})
	if decoded, err := core.Decode([]byte(typed)); err == nil && len(problems) > 0 {
		answer, problems = decoded, schema.problems(map[string]any{"answer": decoded})
	}
	if len(problems) > 0 {
		return nil, errors.New(summarize(problems, "the ", "the answer"))
	}
	return answer, nil
}
