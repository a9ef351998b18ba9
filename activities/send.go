package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// chunkCalls is how many calls one activity sends, which keeps a large run's history small.
	chunkCalls = 500
	// quickBudget is how long a local activity, which holds back the workflow's signals, may take.
	quickBudget = time.Second
	// storePatience is how long a process that is shutting down keeps trying to store results.
	storePatience = 10 * time.Second
)

// ErrPanic marks a fault in Countersign, which trying again would only repeat.
var ErrPanic = errors.New("panic")

// SendCalls sends one chunk of a step's calls. If it has to return early, what it has claimed
// still runs to its end and is stored.
func (a *Activities) SendCalls(ctx context.Context, work core.Work) (core.Chunk, error) {
	claiming, stopClaiming := context.WithCancel(a.closing)
	defer stopClaiming()
	var overBudget <-chan time.Time
	if activity.GetInfo(ctx).IsLocalActivity {
		overBudget = time.After(quickBudget)
	}
	s := &shipment{Activities: a, work: work, claiming: claiming, landed: make(chan outcome, 2*work.Width), guarded: map[int]int{}}
	done := make(chan error, 1)
	a.shipments.start(work.TaskID+"/"+work.Key(), func() { done <- Guarded(s.run) })
	select {
	case err := <-done:
		if err == nil && a.closing.Err() != nil {
			err = a.closing.Err()
		}
		return core.Chunk{Sent: s.sent, More: s.more && !s.stopped && s.setbacks == 0, After: s.work.After}, err
	case <-overBudget:
		return core.Chunk{More: true, After: work.After}, nil
	case <-ctx.Done():
		return core.Chunk{}, ctx.Err()
	}
}

// Guarded turns a panic in run into an error, so that it takes down no other task.
func Guarded(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return run()
}

// A shipment keeps up to Width calls in flight. Each transaction stores what has landed and
// claims as many again, so the commits are shared when calls are quick.
type shipment struct {
	*Activities
	work     core.Work
	claiming context.Context
	landed   chan outcome

	inFlight, sent, setbacks int
	// stopped is true once nothing more may be claimed here, and exhausted once no further call is to be begun.
	// more is true if another chunk should follow, and passedOver if the last exchange dealt with a call without sending it.
	stopped, exhausted, more, passedOver bool

	// guarded gives, for each recheck, the call that it stands before. values are what the rechecks read.
	guarded map[int]int
	values  *values
}

func (s *shipment) run() error {
	var unstored []outcome
	var failure error
	for {
		claims, err := s.exchange(unstored, failure == nil)
		if err != nil {
			// The commit may have gone through unheard. These claims were certainly not sent.
			for _, claim := range claims {
				unstored = append(unstored, claim.unsent("the claim could not be stored"))
			}
			failure = errors.Join(err, s.storeOutcomes(s.work, unstored))
		} else {
			for _, claim := range claims {
				s.inFlight++
				s.launch(claim, s.landed)
			}
		}
		if unstored = nil; s.inFlight == 0 && s.passedOver && failure == nil {
			continue
		} else if s.inFlight == 0 {
			return failure
		}
		unstored = []outcome{<-s.landed}
		for len(s.landed) > 0 {
			unstored = append(unstored, <-s.landed)
		}
		s.inFlight -= len(unstored)
	}
}

func (s *shipment) exchange(landed []outcome, mayClaim bool) (claims []claim, err error) {
	rechecked := false
	for _, came := range landed {
		if rechecked = rechecked || came.claim.guards != 0; came.failure != nil {
			s.setbacks++
		}
		s.stopped = s.stopped || came.refused() && came.claim.guards == 0 && !s.work.Continues
	}
	s.passedOver = false
	mayClaim = mayClaim && !s.stopped && (!s.exhausted || rechecked) && s.claiming.Err() == nil
	// After setbacks, Advance decides when to go on.
	s.exhausted = s.exhausted || s.setbacks >= s.work.Width
	if !mayClaim && len(landed) == 0 {
		return nil, nil
	}
	// Not the activity's context: a result must be stored whatever became of that.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err = s.store.WithClaim(ctx, s.work.TaskID, func(tx *store.TaskTx) error {
		if err := settle(ctx, tx, s.work, landed); err != nil {
			return err
		}
		if !mayClaim {
			if s.claiming.Err() != nil {
				tx.Wake() // No activity is waiting to tell the workflow.
			}
			return nil
		}
		claims, err = s.claim(ctx, tx, landed)
		return err
	})
	return claims, err
}

// storeOutcomes keeps results in memory through a database outage, rather than leave them to a person.
func (a *Activities) storeOutcomes(work core.Work, outcomes []outcome) error {
	var closingFor time.Duration
	for pause := 50 * time.Millisecond; len(outcomes) > 0; pause = min(2*pause, time.Second) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		err := a.store.WithTask(ctx, work.TaskID, func(tx *store.TaskTx) error {
			tx.Wake()
			return settle(ctx, tx, work, outcomes)
		})
		cancel()
		if err == nil || store.Permanent(err) || core.CodeOf(err) == core.CodeNotFound || closingFor > storePatience {
			return err
		}
		if time.Sleep(pause); a.closing.Err() != nil {
			closingFor += pause
		}
	}
	return nil
}

// shipments runs those of one step in turn, so that an activity which takes over from another
// waits for that one's calls instead of finding open claims.
type shipments struct {
	mu   sync.Mutex
	last map[string]chan struct{}
}

func (s *shipments) start(key string, run func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.last = map[string]chan struct{}{}
	}
	previous, done := s.last[key], make(chan struct{})
	s.last[key] = done
	go func() {
		if previous != nil {
			<-previous
		}
		run()
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(done); s.last[key] == done {
			delete(s.last, key)
		}
	}()
}

func (s *shipments) wait() {
	s.mu.Lock()
	running := slices.Collect(maps.Values(s.last))
	s.mu.Unlock()
	for _, done := range running {
		<-done
	}
}
