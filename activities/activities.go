// Package activities does the I/O that a task's workflow asks for. Each activity takes ids,
// reads the rest from Postgres, and may safely run again.
package activities

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"countersign/boundary"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/skills"
	"countersign/internal/sources"
	"countersign/internal/store"
)

// memoryTimeout leaves room to search Postgres after Memoria has not answered.
const memoryTimeout = 10 * time.Second

// Activities holds what the activities work with.
type Activities struct {
	store   *store.Store
	policy  *boundary.Policy
	market  *skills.Market
	sources *sources.Pool
	models  *llm.Client
	llm     config.LLM
	// publicURL may be empty.
	publicURL string
	// timeouts are the sources' own, by name.
	timeouts map[string]time.Duration
	log      *slog.Logger

	scripts      *lru.Cache[roundKey, *script]
	largeScripts *expirable.LRU[roundKey, *script]
	groupValues  *expirable.LRU[valueKey, any]
	// closing ends when the process begins to shut down. Claimed writes outlive it.
	closing   context.Context
	beginStop context.CancelFunc
	jobs      jobs
	// modelPace is how long the model's recent turns took, in nanoseconds, or zero before the first.
	modelPace atomic.Int64
}

// New returns the activities of one process.
func New(cfg *config.Config, db *store.Store, policy *boundary.Policy, market *skills.Market, pool *sources.Pool, log *slog.Logger) *Activities {
	a := &Activities{
		store: db, policy: policy, market: market, sources: pool, models: llm.New(cfg.LLM.Providers()), llm: cfg.LLM, publicURL: cfg.PublicURL,
		timeouts: map[string]time.Duration{core.MemorySource: memoryTimeout}, log: log,
	}
	for _, source := range cfg.Sources {
		a.timeouts[source.Name] = source.Timeout.Duration
	}
	a.scripts, _ = lru.New[roundKey, *script](cachedScripts)
	a.largeScripts = expirable.NewLRU[roundKey, *script](cachedLarge, nil, time.Minute)
	a.groupValues = expirable.NewLRU[valueKey, any](cachedLarge, nil, time.Minute)
	a.closing, a.beginStop = context.WithCancel(context.Background())
	return a
}

// Drain stops claiming calls, and returns when those already claimed have ended and been stored.
func (a *Activities) Drain() {
	a.beginStop()
	a.jobs.wait()
}

// Abort ends a task whose workflow was cancelled from outside, or met a fault in Countersign.
func (a *Activities) Abort(ctx context.Context, abort core.Abort) error {
	return a.store.WithTask(ctx, abort.TaskID, func(tx *store.TaskTx) error {
		if abort.Code == core.CodeCancelled {
			return tx.End(ctx, core.System, core.StatusCancelled, core.Errorf(core.CodeCancelled, "its workflow was cancelled in Temporal"))
		}
		return tx.End(ctx, core.System, core.StatusFailed,
			&core.Error{Code: core.CodeInternal, Message: "Countersign met an internal error; the service's log has it under this task's id", Retryable: true})
	})
}

func (a *Activities) gate(standing store.Standing) *boundary.Gate {
	return a.policy.Catalog(standing.Authority).Gate(boundary.Facts{
		Task: standing.Task, Requester: standing.Requester, KeyRevoked: standing.KeyRevoked, Now: standing.At,
	})
}
