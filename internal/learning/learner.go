// Package learning feeds finished tasks to the harness, keeps what it remembers in Postgres, and
// puts the skills that it learns in the market.
package learning

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"countersign/harness"
	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/store"
)

const (
	// interval is how long examples gather before one workflow takes them all.
	interval       = 400 * time.Millisecond
	batchSize      = 200
	cachedMemories = 64
	workflowID     = "learn"
)

// Service learns from tasks, and tells admins what has come of that.
type Service struct {
	store  *store.Store
	market *skills.Market
	mask   func(string) string
	log    *slog.Logger
	// memories are as they were at a revision. One is taken out while it is in use.
	memories *lru.Cache[core.Namespace, remembered]
}

type remembered struct {
	*harness.Memory
	revision int64
}

// New returns a Service. mask hides the installation's secrets.
func New(db *store.Store, market *skills.Market, mask func(string) string, log *slog.Logger) *Service {
	memories, _ := lru.New[core.Namespace, remembered](cachedMemories)
	return &Service{store: db, market: market, mask: mask, log: log, memories: memories}
}

// Watch starts the learning workflow whenever tasks wait for it, until ctx ends. Any number of processes may run it.
func (s *Service) Watch(ctx context.Context, temporal client.Client) {
	background.Every(ctx, s.log, interval, "start learning", func(ctx context.Context) error {
		waiting, err := s.store.Unlearned(ctx, 1)
		if len(waiting) > 0 {
			_, err = temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
				ID: workflowID, TaskQueue: core.TaskQueue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
				StaticSummary: "learn from finished tasks",
			}, core.WorkflowLearn)
		}
		return err
	})
}

// Learn takes one batch of the tasks that wait, and reports whether there may be more.
func (s *Service) Learn(ctx context.Context, _ struct{}) (more bool, _ error) {
	ids, err := s.store.Unlearned(ctx, batchSize)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	// Results can be large, so they are read a few tasks at a time.
	for part := range slices.Chunk(ids, 50) {
		transcripts, err := s.store.Transcripts(ctx, part, harness.MaxCalls, maxTranscriptBytes)
		if err != nil {
			return false, err
		}
		byNamespace := map[core.Namespace][]*store.Transcript{}
		for _, t := range transcripts {
			byNamespace[t.Task.Namespace] = append(byNamespace[t.Task.Namespace], t)
		}
		for namespace, own := range byNamespace {
			err := background.Guarded(func() error { return s.learnIn(ctx, namespace, own) })
			if errors.Is(err, background.ErrPanic) || errors.Is(err, errFault) || store.Permanent(err) {
				s.log.Error("some tasks could not be learned from, and are passed over", "namespace", namespace, "error", err)
			} else if err != nil {
				return false, err
			}
		}
	}
	// What is left of them was passed over, or no longer exists.
	_, err = s.store.TakeUnlearned(ctx, ids)
	return len(ids) == batchSize, err
}

// errFault is a fault in the harness. Trying again would only hold up every other task.
var errFault = errors.New("the harness failed")

// learnIn is one transaction, so that each task is learned from once, whatever crashes.
func (s *Service) learnIn(ctx context.Context, namespace core.Namespace, transcripts []*store.Transcript) (err error) {
	var memory remembered
	err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
		if memory, err = s.recall(ctx, tx, namespace); err != nil {
			return err
		}
		var ids []string
		for _, t := range transcripts {
			ids = append(ids, t.Task.ID)
		}
		if ids, err = tx.TakeUnlearned(ctx, ids); err != nil {
			return err
		}
		var changes []harness.Change
		var misfired []string
		for _, t := range transcripts {
			switch example, fault := s.exampleOf(t); {
			case !slices.Contains(ids, t.Task.ID):
			case fault == nil:
				changes = append(changes, memory.Observe(example)...)
			case t.Task.Misfired() && !slices.Contains(misfired, t.Task.Skill):
				misfired = append(misfired, t.Task.Skill)
			}
		}
		if err := apply(ctx, tx, namespace, changes); err != nil {
			return err
		}
		for _, ref := range misfired {
			if err := retireIfFailing(ctx, tx, memory.Memory, ref); err != nil {
				return err
			}
		}
		tx.PutLessons(namespace, memory.revision, memory.Flush())
		return nil
	})
	if err == nil {
		s.memories.Add(namespace, memory)
	}
	return err
}

func (s *Service) recall(ctx context.Context, tx *store.Tx, namespace core.Namespace) (remembered, error) {
	revision, err := tx.BeginLearning(ctx, namespace)
	if err != nil {
		return remembered{}, err
	}
	if cached, found := s.memories.Get(namespace); found && s.memories.Remove(namespace) && cached.revision == revision-1 {
		return remembered{cached.Memory, revision}, nil
	}
	records, _, err := tx.Lessons(ctx, namespace, "", 0)
	if err != nil {
		return remembered{}, err
	}
	memory, err := harness.Restore(records)
	if err != nil {
		err = fmt.Errorf("%w: %w", errFault, err)
	}
	return remembered{memory, revision}, err
}
