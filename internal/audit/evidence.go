package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

// maxExports is how many bundles are built at once. More wait their turn.
const maxExports = 2

// Evidence returns the signed bundle of a task that the caller may see. It is built in a
// temporary file, so that neither its size nor a slow reader holds memory or a connection.
func (l *Log) Evidence(ctx context.Context, caller core.Principal, taskID string) (io.ReadCloser, error) {
	if _, err := l.store.Task(ctx, caller.User, taskID); err != nil {
		return nil, err
	}
	if err := l.exporting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.exporting.Release(1)
	file, err := os.CreateTemp(l.opts.Dir, "evidence-*.tmp")
	if err != nil {
		return nil, fmt.Errorf("make room for the bundle: %w", err)
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	_ = os.Remove(file.Name())
	bundle := temporary{file}
	err = l.inspect(ctx, func(log *inspection) error {
		task, err := log.db.Task(ctx, caller.User, taskID)
		if err != nil {
			return err
		}
		e := &export{inspection: log, task: task, mask: masker{l.store.AuditSecrets(task.Progress.Secrets)}, account: newAccount(taskID, log.problems)}
		return e.run(ctx, file)
	})
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, bundle.Close())
	}
	return bundle, nil
}

type temporary struct{ *os.File }

func (t temporary) Close() error {
	defer os.Remove(t.Name())
	return t.File.Close()
}

// An export holds each part of a task to the seals as it writes it. What does not fit is
// named in the bundle, under the signature.
type export struct {
	*inspection
	task    core.Task
	mask    masker
	account *account
	out     *bundleWriter
}

func (e *export) run(ctx context.Context, out io.Writer) error {
	spans, head, err := e.spans(ctx)
	if err != nil {
		return err
	}
	e.out = newBundleWriter(out, header{Format: bundleFormat, TaskID: e.task.ID, MadeAt: time.Now().UTC(), Head: head})
	if err := e.events(ctx, spans); err != nil {
		return err
	}
	for _, list := range []func(context.Context) error{e.policies, e.calls, e.requests} {
		if err := list(ctx); err != nil {
			return err
		}
	}
	e.account.close()
	found, err := e.problems.explained(ctx, e.db, e.keys)
	if err != nil {
		return err
	}
	return e.out.finish(e.keys, found)
}

// spans follows the chain back to the task's start, and returns in order where it has events.
// The seals say so, and no index does, so a removed event is missed by none.
func (e *export) spans(ctx context.Context) (spans []*span, head string, err error) {
	current, err := e.next(ctx)
	if current != nil {
		head = linkTo(current.stored)
	}
	spans = []*span{spanAfter(current)}
	for tag, start := tagOf(e.task.ID), startTagOf(e.task.ID); current != nil; current, err = e.next(ctx) {
		tags := current.Tags
		current.Tags, current.stored = nil, store.SignedSeal{} // A long task keeps many seals in memory.
		if slices.Contains(tags, tag) {
			spans = append(spans, sealedSpan(current))
		}
		if slices.Contains(tags, start) {
			break
		}
	}
	slices.Reverse(spans)
	return spans, head, err
}

func (e *export) events(ctx context.Context, spans []*span) error {
	e.out.list("events")
	for _, each := range spans {
		err := examine(ctx, e.db, e.keys, []*span{each}, func(row store.AuditRow, genuine bool) error {
			if row.TaskID != e.task.ID || !genuine {
				return nil
			}
			if len(e.task.Progress.Secrets) > 0 {
				// The task may have learned only later that a value is a secret.
				row.Detail = e.mask.detail(row.Detail)
			}
			e.account.add(row.AuditEvent)
			e.out.item(row.AuditEvent)
			return nil
		})
		if err != nil {
			return err
		}
		each.judge(e.problems)
	}
	return nil
}

func (e *export) policies(ctx context.Context) error {
	e.out.list("policies")
	for _, digest := range e.account.policies {
		text, err := e.db.PolicyText(ctx, digest)
		if err != nil {
			return err
		}
		checkPolicy(e.problems, digest, text)
		policy := Policy{Digest: digest}
		policy.Text = e.mask.text(text, "text", &policy.Masked)
		e.out.item(policy)
	}
	return nil
}

func (e *export) calls(ctx context.Context) error {
	e.out.list("calls")
	return e.db.EachCallAsStored(ctx, e.task.ID, func(stored core.Call, result []byte) error {
		told := e.account.calls[stored.ID()]
		if told == nil || told.digest == "" {
			return nil // It never came before the gate, so nothing vouches for it.
		}
		call := Call{ID: stored.ID(), Tool: stored.Tool, Pin: stored.Pin, Args: stored.Args, Status: told.status, Result: result}
		e.account.checkCall(call)
		if stored.Private() && result != nil {
			call.Result, call.Masked = []byte(`"`+core.Masked+`"`), []string{"result"}
		}
		call.Args, call.Result = e.mask.json(call.Args, "args", &call.Masked), e.mask.json(call.Result, "result", &call.Masked)
		e.out.item(call)
		return nil
	})
}

func (e *export) requests(ctx context.Context) error {
	e.out.list("requests")
	for _, id := range e.account.opened {
		preview, err := e.db.Preview(ctx, e.task.ID, id)
		if errors.Is(err, store.ErrMissing) || e.account.requests[id] == nil {
			continue
		} else if err != nil {
			return err
		}
		request := *e.account.requests[id]
		request.Summary, request.Calls = preview.Summary, preview.Lines
		e.account.checkRequest(request)
		request.Summary, request.Calls = e.mask.text(request.Summary, "summary", &request.Masked), e.mask.list(request.Calls, "calls", &request.Masked)
		e.out.item(request)
	}
	return nil
}
