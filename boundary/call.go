package boundary

import (
	"fmt"

	"countersign/internal/core"
)

// NewCall checks arguments against the tool's schema, and makes of them the call that will have an id. It may change args.
func (t *Tool) NewCall(id string, args map[string]any) (*core.Call, error) {
	schema, err := t.Schema()
	if err != nil {
		return nil, err
	}
	delete(args, t.IdempotencyArg)
	if err := schema.Validate(args); err != nil {
		return nil, fmt.Errorf("the arguments do not fit %s: %w", t.FullName(), err)
	}
	call := &core.Call{Tool: t.FullName(), Pin: t.Pin, Risk: t.Risk, Status: core.CallProposed, Fingerprint: core.Fingerprint(t.FullName(), args)}
	if t.IdempotencyArg != "" {
		args[t.IdempotencyArg] = core.IdempotencyKey(id)
	}
	call.Args, err = core.Encode(args)
	return call, err
}
