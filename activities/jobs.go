package activities

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"countersign/internal/background"
	"countersign/internal/core"
)

// quickBudget is how long a local activity, which holds back the workflow's signals, may take.
const quickBudget = time.Second

// A job is work under way in this process. It outlives the activity that waits for it.
type job struct {
	// watched is true while an activity waits.
	watched *atomic.Bool
	done    chan struct{}
	chunk   core.Chunk
	err     error
}

// await returns the job's report, or says that there is more to do if a local activity runs out of time.
func (j *job) await(ctx context.Context, work core.Work) (core.Chunk, error) {
	j.watched.Store(true)
	defer j.watched.Store(false)
	var overBudget <-chan time.Time
	if activity.GetInfo(ctx).IsLocalActivity {
		overBudget = time.After(quickBudget)
	}
	select {
	case <-j.done:
		return j.chunk, j.err
	case <-overBudget:
		return core.Chunk{More: true, After: work.After}, nil
	case <-ctx.Done():
		return core.Chunk{}, ctx.Err()
	}
}

// jobs runs those of one step in turn, so that an activity which takes over from another waits
// for that one's calls instead of finding open claims, and does not ask the model twice.
type jobs struct {
	mu   sync.Mutex
	last map[string]*job
	// ahead holds the jobs that a follow-through began, until their activities come for them.
	ahead sync.Map
}

func (s *jobs) start(work core.Work, watched *atomic.Bool, run func() (core.Chunk, error)) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.last = map[string]*job{}
	}
	key := work.TaskID + "/" + work.Key()
	previous, j := s.last[key], &job{watched: watched, done: make(chan struct{})}
	s.last[key] = j
	go func() {
		if previous != nil {
			<-previous.done
		}
		j.err = background.Guarded(func() (err error) { j.chunk, err = run(); return err })
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(j.done); s.last[key] == j {
			delete(s.last, key)
		}
	}()
	return j
}

type lookKey struct {
	task string
	look int
}

func (s *jobs) leave(work core.Work, j *job) {
	key := lookKey{work.TaskID, work.Look}
	s.ahead.Store(key, j)
	time.AfterFunc(10*quickBudget, func() { s.ahead.Delete(key) })
}

func (s *jobs) take(work core.Work) *job {
	left, _ := s.ahead.LoadAndDelete(lookKey{work.TaskID, work.Look})
	j, _ := left.(*job)
	return j
}

// wait returns once no job is left, as one may begin another.
func (s *jobs) wait() {
	for {
		s.mu.Lock()
		running := slices.Collect(maps.Values(s.last))
		s.mu.Unlock()
		if len(running) == 0 {
			return
		}
		for _, j := range running {
			<-j.done
		}
	}
}
