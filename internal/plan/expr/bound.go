package expr

import (
	"fmt"
	"sync"
	"sync/atomic"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// Bound is an expression with some of its variables fixed. It is safe for concurrent use.
type Bound struct {
	expr  *Expr
	fixed map[string]any
	slots []slot
	spent atomic.Int64
}

// Bind fixes some variables for many evaluations. Loops and calls that read only these are
// computed once, when first needed. The values must not change while the Bound is in use.
func (e *Expr) Bind(fixed map[string]any) *Bound {
	return &Bound{expr: e, fixed: fixed, slots: make([]slot, e.slots)}
}

// Eval returns the value of the expression. A fixed variable hides a varying one of its name.
func (b *Bound) Eval(varying map[string]any) (any, error) {
	r := runs.Get().(*run)
	r.bound, r.varying = b, varying
	_, _, err := b.expr.program.Eval(r)
	result := r.result
	b.spent.Add(int64(min(r.spent, MaxCost)))
	clear(r.stack[:cap(r.stack)])
	*r = run{stack: r.stack[:0]}
	runs.Put(r)
	if err != nil {
		return nil, reword(err)
	}
	return result, nil
}

// Bool is Eval for a condition: a value other than true or false is an error.
func (b *Bound) Bool(varying map[string]any) (bool, error) {
	value, err := b.Eval(varying)
	if err != nil {
		return false, err
	}
	answer, ok := value.(bool)
	if !ok {
		return false, fmt.Errorf("the condition gives %s, not true or false", KindOf(value))
	}
	return answer, nil
}

// Spent is the cost of all evaluations so far. MaxCost limits each; a caller may limit their sum.
func (b *Bound) Spent() int64 { return b.spent.Load() }

// slot holds the value of a part of the expression that is computed once.
type slot struct {
	once  sync.Once
	value ref.Val
}

// reused is a part of the expression that reads no loop variable.
type reused struct {
	id    int64
	slot  int
	reads []string
	inner interpreter.InterpretableV2
}

func (n *reused) ID() int64 { return n.id }

func (n *reused) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, n.Exec)
}

func (n *reused) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	held := &runOf(frame).slotsFor(n.reads)[n.slot]
	// An error is labelled now, or the interpreter would write to it while it is shared.
	held.once.Do(func() { held.value = types.LabelErrNode(n.id, n.inner.Exec(frame)) })
	if held.value == nil {
		panic(errTooCostly) // The first attempt was cut short, and so would this one be.
	}
	return held.value
}
