package sources

import (
	"context"

	"countersign/internal/core"
)

// BuiltIn is a source that this process answers itself. It may be sent a call again.
type BuiltIn func(context.Context, Call) (core.Result, error)

// AddBuiltIn has Send pass a source's calls to answer. Call it before any call is sent.
func (p *Pool) AddBuiltIn(name string, answer BuiltIn) {
	if p.builtIn == nil {
		p.builtIn = map[string]BuiltIn{}
	}
	p.builtIn[name] = answer
}

func (answer BuiltIn) send(ctx context.Context, call Call) (core.Result, error) {
	result, err := answer(ctx, call)
	if err != nil {
		return result, &Failure{Unknown, "source " + call.Source + " could not use the database"}
	}
	return result, nil
}
