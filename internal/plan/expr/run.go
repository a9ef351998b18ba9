package expr

import (
	"fmt"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// runName cannot be written in an expression.
const runName = "@run"

// bytesPerUnit is how much text can be read or made at a cost of 1.
const bytesPerUnit = 8

var errTooCostly = interpreter.EvalCancelledError{
	Cause:   interpreter.CostLimitExceeded,
	Message: fmt.Sprintf("the expression does too much work (the limit is %d operations); avoid a loop inside a loop", MaxCost),
}

var runs = sync.Pool{New: func() any { return new(run) }}

// run is one evaluation. It counts cost itself: cel-go's tracker knows nothing of decimals, and
// charges for a call only after the call has taken its time and memory.
type run struct {
	bound   *Bound
	varying map[string]any
	slots   []slot
	stack   []ref.Val
	spent   int
	result  any
}

func runOf(frame *interpreter.ExecutionFrame) *run {
	found, _ := frame.ResolveName(runName)
	return found.(*run)
}

func (r *run) Parent() interpreter.Activation { return nil }

func (r *run) ResolveName(name string) (any, bool) {
	if name == runName {
		return r, true
	}
	if value, ok := r.bound.fixed[name]; ok {
		return value, true
	}
	value, ok := r.varying[name]
	return value, ok
}

// charge stops the evaluation by a panic that cel-go recovers, since `|| true` can absorb an error.
func (r *run) charge(cost int) {
	if r.spent += cost; r.spent > MaxCost {
		panic(errTooCostly)
	}
}

// slotsFor returns the slots that last as long as the variables keep their values.
func (r *run) slotsFor(variables []string) []slot {
	for _, name := range variables {
		if _, fixed := r.bound.fixed[name]; !fixed {
			if r.slots == nil {
				r.slots = make([]slot, len(r.bound.slots))
			}
			return r.slots
		}
	}
	return r.bound.slots
}

// operation computes a value from arguments that are not errors. It returns nil if they are of the
// wrong kinds, and must not keep the slice.
type operation func(r *run, args []ref.Val) ref.Val

// call is a metered call of an operation.
type call struct {
	id   int64
	name string
	do   operation
	args []interpreter.InterpretableV2
}

func (n *call) ID() int64 { return n.id }

func (n *call) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, n.Exec)
}

func (n *call) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	r := runOf(frame)
	r.charge(1)
	start := len(r.stack)
	result := n.apply(r, frame, start)
	r.stack = r.stack[:start]
	if types.IsError(result) {
		r.charge(errorCost)
	}
	return result
}

func (n *call) apply(r *run, frame *interpreter.ExecutionFrame, start int) ref.Val {
	for _, arg := range n.args {
		value := arg.Exec(frame)
		if types.IsError(value) {
			return value
		}
		r.stack = append(r.stack, value)
	}
	if result := n.do(r, r.stack[start:]); result != nil {
		return result
	}
	return wrongKinds(n.name, r.stack[start:])
}
