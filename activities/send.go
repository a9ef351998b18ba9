package activities

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// chunkCalls is how many calls one activity sends, which keeps a large run's history small.
	chunkCalls = 500
	// maxLinger bounds how long a result waits for others. It waits no longer than the last transaction took, either.
	maxLinger = 5 * time.Millisecond
	// storePatience is how long a process that is shutting down keeps trying to store results.
	storePatience = 10 * time.Second
)

// SendCalls sends one chunk of a step's calls. If it has to return early, what it has claimed
// still runs to its end and is stored.
func (a *Activities) SendCalls(ctx context.Context, work core.Work) (core.Chunk, error) {
	begun := a.jobs.take(work)
	if begun == nil {
		s := a.newShipment(work)
		s.watched.Store(true)
		begun = a.jobs.start(work, &s.watched, func() (core.Chunk, error) { return s.run(nil) })
	}
	return begun.await(ctx, work)
}

func (a *Activities) newShipment(work core.Work) *shipment {
	return &shipment{Activities: a, work: work, landed: make(chan outcome, 2*work.Width), guarded: map[int]int{}}
}

// A shipment keeps up to Width calls in flight. Each transaction stores what has landed and
// claims as many again, so the commits are shared when calls are quick.
type shipment struct {
	*Activities
	work core.Work
	// watched is true while an activity waits for it. Without one, it claims nothing more.
	watched atomic.Bool
	// following is what the workflow should do next, if the last exchange looked.
	following *core.Next
	landed    chan outcome

	inFlight, sent, setbacks int
	// stopped is true once nothing more may be claimed here, and exhausted once no further call is to be begun.
	// more is true if another chunk should follow, and passedOver if the last exchange dealt with a call without sending it.
	stopped, exhausted, more, passedOver bool

	// guarded gives, for each recheck, the call that it stands before. values are what the rechecks read.
	guarded map[int]int
	values  *values
}

// run begins with the claims that a follow-through made for it, if any.
func (s *shipment) run(claims []claim) (core.Chunk, error) {
	var failure error
	var took time.Duration
	for first := true; first || s.inFlight > 0 || len(claims) > 0 || s.passedOver && failure == nil; first = false {
		for _, claim := range claims {
			s.inFlight++
			s.launch(claim, s.landed)
		}
		landed, began := s.gather(min(took, maxLinger)), time.Now()
		var err error
		if claims, err = s.exchange(landed, failure == nil); err != nil {
			failure, claims = errors.Join(err, s.storeOutcomes(s.work, append(landed, unsent(claims)...))), nil
		}
		took = time.Since(began)
	}
	return core.Chunk{Sent: s.sent, More: s.goesOn(), After: s.work.After, Next: s.following}, cmp.Or(failure, s.closing.Err())
}

// gather waits for a call to land, and lingers for the rest, which then need no transaction of their own.
func (s *shipment) gather(linger time.Duration) (landed []outcome) {
	var enough <-chan time.Time
	for ; s.inFlight > 0; s.inFlight-- {
		select {
		case came := <-s.landed:
			if landed = append(landed, came); enough == nil {
				enough = time.After(linger)
			}
		case <-enough:
			return landed
		}
	}
	return landed
}

func (s *shipment) goesOn() bool { return s.more && !s.stopped && s.setbacks == 0 }

// unsent is for claims whose commit may have gone through unheard. They were certainly not sent.
func unsent(claims []claim) (outcomes []outcome) {
	for _, claim := range claims {
		outcomes = append(outcomes, claim.unsent("the claim could not be stored"))
	}
	return outcomes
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
	mayClaim = mayClaim && !s.stopped && (!s.exhausted || rechecked) && s.watched.Load() && s.closing.Err() == nil
	// After setbacks, Advance decides when to go on.
	s.exhausted = s.exhausted || s.setbacks >= s.work.Width
	if !mayClaim && len(landed) == 0 {
		return nil, nil
	}
	// Not the activity's context: a result must be stored whatever became of that.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var followed followThrough
	err = s.store.WithClaim(ctx, s.work.TaskID, func(tx *store.TaskTx) error {
		err := settle(ctx, tx, s.work, landed)
		if err == nil && mayClaim {
			claims, err = s.claim(ctx, tx, landed)
		}
		if err == nil && len(landed) > 0 && s.inFlight+len(claims) == 0 && !s.passedOver && !s.goesOn() {
			followed, err = s.follow(ctx, tx, s.work, &s.watched)
		}
		return err
	})
	s.following = followed.settle(err)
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
