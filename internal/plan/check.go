package plan

import (
	"errors"
	"fmt"

	"countersign/internal/core"
)

// Check looks up each step's tool, and checks what is already known of its arguments against the
// tool's schema. Errors name the step, and have the code core.CodeInvalidPlan unless lookup gave
// a code of its own. lookup's error stays in the chain.
func (p *Plan) Check(lookup func(tool string) (*Schema, error)) error {
	for _, step := range p.Steps {
		if step.compiled == nil {
			return core.Errorf(core.CodeInvalidPlan, "step %q: %v", step.ID, errNotCompiled)
		}
		schema, err := lookup(step.Tool)
		if err != nil {
			return newLookupError(step, err)
		}
		if err := schema.Validate(step.compiled.args.known().(map[string]any)); err != nil {
			return core.Errorf(core.CodeInvalidPlan, "step %q: %s: %v", step.ID, step.Tool, err)
		}
	}
	return nil
}

// lookupError puts a core.Error that names the step ahead of lookup's own error.
type lookupError struct {
	shown *core.Error
	cause error
}

func newLookupError(step Step, cause error) error {
	shown := &core.Error{Code: core.CodeInvalidPlan, Message: fmt.Sprintf("step %q: %v", step.ID, cause)}
	if known, ok := errors.AsType[*core.Error](cause); ok {
		shown.Code, shown.Retryable = known.Code, known.Retryable
	}
	return &lookupError{shown, cause}
}

func (e *lookupError) Error() string   { return e.shown.Message }
func (e *lookupError) Unwrap() []error { return []error{e.shown, e.cause} }
