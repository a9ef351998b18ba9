// Package memory keeps notes that outlive a conversation. Whose they are and where they belong
// comes from the caller or the task, and never from a model.
package memory

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/memoria"
	"countersign/internal/search"
	"countersign/internal/store"
	"countersign/internal/tasks"
)

// maxKept bounds one user's notes in a namespace, and the shared ones.
const maxKept = 10_000

// Service holds every user's memories.
type Service struct {
	store  *store.Store
	policy *boundary.Policy
	// memoria is nil if memories are in Postgres alone.
	memoria *memoria.Client
	// readOnly reports whether the service is degraded.
	readOnly func() bool
	log      *slog.Logger
	// restUntil is when Memoria is next searched, after a failure.
	restUntil atomic.Pointer[time.Time]
}

// New returns a Service. client may be nil.
func New(db *store.Store, policy *boundary.Policy, client *memoria.Client, readOnly func() bool, log *slog.Logger) *Service {
	return &Service{store: db, policy: policy, memoria: client, readOnly: readOnly, log: log}
}

// shelf returns the caller's memories in a namespace, if a task of theirs could use the tool now.
func (s *Service) shelf(ctx context.Context, caller core.Principal, namespace core.Namespace, name string) (store.Shelf, error) {
	gate, err := tasks.OpenGate(ctx, s.store, s.policy, caller, namespace)
	if err != nil {
		return store.Shelf{}, err
	}
	tool := gate.Tool(name)
	if !gate.Offers(tool) {
		return store.Shelf{}, core.Errorf(core.CodeForbidden, "a rule, or the scope of your key, rules out %s", name)
	}
	if why := gate.Halted(tool); why != "" && name != core.ToolRecall {
		return store.Shelf{}, core.Unavailable("memory is read-only: %s", why)
	}
	return store.Shelf{User: caller.ID, Namespace: gate.Task().Namespace}, nil
}

// List returns the memories that the caller can recall, newest first. With a query, it returns the best matches, in one page.
func (s *Service) List(ctx context.Context, caller core.Principal, namespace core.Namespace, query string, paging store.Paging) (core.Page[core.Memory], error) {
	shelf, err := s.shelf(ctx, caller, namespace, core.ToolRecall)
	if err != nil {
		return core.Page[core.Memory]{}, err
	}
	if strings.TrimSpace(query) == "" {
		return s.store.Memories(ctx, shelf, paging)
	}
	recalled, err := s.recall(ctx, shelf, query, paging.Limit)
	return core.Page[core.Memory]{Items: recalled.Memories}, err
}

// Remember keeps a private note.
func (s *Service) Remember(ctx context.Context, caller core.Principal, namespace core.Namespace, text string) (core.Memory, error) {
	shelf, err := s.shelf(ctx, caller, namespace, core.ToolRemember)
	if err != nil {
		return core.Memory{}, err
	}
	return s.keep(ctx, shelf, text, false)
}

// Forget erases one of the caller's notes. An admin may also erase a shared one.
func (s *Service) Forget(ctx context.Context, caller core.Principal, namespace core.Namespace, id string) (core.Memory, error) {
	shelf, err := s.shelf(ctx, caller, namespace, core.ToolForget)
	if err != nil {
		return core.Memory{}, err
	}
	found, err := s.store.MemoriesLike(ctx, shelf, nil, []string{id})
	switch {
	case err != nil:
		return core.Memory{}, err
	case len(found) == 0 || found[0].Text == "":
		return core.Memory{}, core.Errorf(core.CodeNotFound, "you have no memory %.60q in %s", id, shelf.Namespace)
	case !caller.Controls(found[0].Author, shelf.Namespace):
		return core.Memory{}, errNotAuthor
	}
	return found[0].Memory, s.erase(ctx, shelf, found[:1])
}

var (
	errNotAuthor = core.Errorf(core.CodeForbidden, "only the one who shared it, or an admin, may erase a shared memory")
	errReadOnly  = core.Unavailable("memory is read-only while every source is out")
)

// digestOf is the same for a text however it is spaced.
func digestOf(text string) string { return core.Digest(strings.Fields(text)...) }

func (s *Service) keep(ctx context.Context, shelf store.Shelf, text string, shared bool) (core.Memory, error) {
	text = strings.TrimSpace(text)
	switch secret := s.policy.Secrets().Find(text); {
	case text == "" || utf8.RuneCountInString(text) > core.MaxMemory:
		return core.Memory{}, core.Errorf(core.CodeInvalid, "a memory must have 1 to %d characters", core.MaxMemory)
	case secret != "":
		return core.Memory{}, core.Errorf(core.CodeInvalid, "the text holds %s, which is never remembered", secret)
	case s.readOnly():
		return core.Memory{}, errReadOnly
	}
	kept := store.KeptMemory{Memory: core.Memory{Text: text, Shared: shared, Author: shelf.User}, Namespace: shelf.Namespace, Digest: digestOf(text)}
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		count, err := tx.MemoryCount(ctx, kept)
		if err != nil {
			return err
		} else if count >= maxKept {
			return core.Errorf(core.CodeQuota, "%d memories are kept here, which is the limit; forget some first", maxKept)
		}
		kept, err = tx.KeepMemory(ctx, kept, search.Terms(text))
		audit(tx, shelf, "memory.kept", kept)
		return err
	})
	return kept.Memory, err
}

func (s *Service) erase(ctx context.Context, shelf store.Shelf, memories []store.KeptMemory) error {
	if s.readOnly() {
		return errReadOnly
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		for _, kept := range memories {
			tx.ForgetMemory(kept.ID, s.memoria != nil)
			audit(tx, shelf, "memory.forgotten", kept)
		}
		return nil
	})
}

// audit leaves the text out.
func audit(tx *store.Tx, shelf store.Shelf, action string, kept store.KeptMemory) {
	tx.Audit(store.Act{Actor: shelf.User, Action: action, Namespace: shelf.Namespace, Detail: store.Detail{"memory": kept.ID, "shared": kept.Shared}})
}
