package sources

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

// Keys of a call's _meta. Each holds a string.
const (
	MetaUser      = "countersign/user"
	MetaNamespace = "countersign/namespace"
	MetaTaskID    = "countersign/task-id"
	MetaCallID    = "countersign/call-id"
	// MetaTrace is there only while tracing is on.
	MetaTrace = "traceparent"
)

// Call is one tools/call.
type Call struct {
	Source, Tool string
	// Pin is the definition that was approved. A tool with any other is not called.
	Pin            string
	Args           json.RawMessage
	User           string
	Namespace      core.Namespace
	TaskID, CallID string
	// SendBy, if set, is the last moment at which sending may begin.
	SendBy time.Time
	// Trace, if set, lets the source join the trace.
	Trace string
}

// Send delivers call to its tool at most once, and waits for the answer until ctx ends. The source's
// timeout bounds only the time before sending. A tool's own error is a result; every error is a *Failure.
func (p *Pool) Send(ctx context.Context, call Call) (core.Result, error) {
	if answer := p.builtIn[call.Source]; answer != nil {
		return answer.send(ctx, call)
	}
	s, found := p.byName[call.Source]
	if !found {
		return core.Result{}, &Failure{NotSent, fmt.Sprintf("no source is named %q", call.Source)}
	}
	if len(call.Args) == 0 {
		call.Args = json.RawMessage("{}")
	}
	if !json.Valid(call.Args) {
		return core.Result{}, s.failure(Refused, errors.New("the arguments are not JSON"))
	}
	if limit := time.Now().Add(s.timeout); call.SendBy.IsZero() || limit.Before(call.SendBy) {
		call.SendBy = limit
	}
	result, failure, sessionGone := s.send(ctx, call)
	if sessionGone {
		result, failure, _ = s.send(ctx, call)
	}
	if failure != nil {
		return core.Result{}, failure
	}
	return result, nil
}

// send makes one attempt. sessionGone is proof that the tool did not run, because its session had ended.
func (s *source) send(ctx context.Context, call Call) (result core.Result, failure *Failure, sessionGone bool) {
	connecting, cancel := context.WithDeadline(ctx, call.SendBy)
	defer cancel()
	l, err := s.listingFor(connecting, call)
	if err != nil {
		return result, s.failure(NotSent, err), false
	}
	c := l.session
	if !c.acquire() {
		return result, s.failure(NotSent, errors.New("the session ended")), true
	}
	meta := map[string]any{MetaUser: call.User, MetaNamespace: call.Namespace, MetaTaskID: call.TaskID, MetaCallID: call.CallID}
	if call.Trace != "" {
		meta[MetaTrace] = call.Trace
	}
	raw, err := c.request(ctx, &exchange{sendBy: call.SendBy}, mcp.MethodToolsCall, params{
		Name: call.Tool, Arguments: call.Args, tool: headerBindings(l.byName[call.Tool]), Meta: meta,
	})
	c.release()
	if err == nil {
		s.health.succeed()
		result, outcome, err := readResult(raw)
		if err != nil {
			return result, s.failure(outcome, err), false
		}
		return result, nil, false
	}
	f := faultOf(err)
	if f.suggestsExpiry() {
		// If a listing is turned down as well, it was the session that was refused and not the call.
		_, _ = s.checkNow(connecting)
	}
	if c.isRetired() && (f.suggestsExpiry() || f.outcome() == NotSent) {
		return result, s.failure(NotSent, f), true
	}
	s.noteFault(ctx, c, f)
	return result, s.failure(f.outcome(), f), false
}

// listingFor returns a listing that holds call's tool as it was pinned.
func (s *source) listingFor(ctx context.Context, call Call) (*listing, error) {
	switch health := s.health.get(); {
	case s.ctx.Err() != nil:
		return nil, errClosed
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, errTooLate
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case health.Unhealthy:
		return nil, fmt.Errorf("out after %d failures: %s", health.ConsecutiveFailures, health.LastError)
	}
	if l := s.ready.Load(); l.fresh() && l.check(call) == nil {
		return l, nil
	}
	l, err := s.checkNow(ctx)
	if err != nil {
		return nil, err
	}
	return l, l.check(call)
}

func (l *listing) check(call Call) error {
	tool, found := l.byName[call.Tool]
	switch {
	case !found:
		return fmt.Errorf("it no longer offers the tool %q", call.Tool)
	case tool.Pin != call.Pin:
		return fmt.Errorf("the definition of %q has changed", call.Tool)
	}
	return nil
}

// noteFault applies a call's fault to the source's health.
func (s *source) noteFault(ctx context.Context, c *session, f *fault) {
	switch {
	case errors.Is(ctx.Err(), context.Canceled), s.ctx.Err() != nil:
	case f.inTransport():
		// The server may be restarting with other tools, so the next call lists them first.
		c.changes.Add(1)
		s.health.fail(s.describe(f))
		if s.health.get().Unhealthy {
			s.checkSoon()
		}
	case f.rpc != nil:
		s.health.succeed()
	}
}
