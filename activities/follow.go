package activities

import (
	"context"
	"sync/atomic"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

// A follow-through saves transactions. When a task's only work ends, the transaction that stores
// its end also takes the next look at the task, and claims the next calls if they are quick and
// alone again. The workflow still runs an activity for them, which finds them under way.
type followThrough struct {
	next *core.Next
	// ahead is the shipment whose first claims the transaction holds.
	ahead  *shipment
	claims []claim
}

// follow must run in a transaction that may claim. watched says whether the workflow is waiting for the work, as
// nothing runs more than one step ahead of it.
func (a *Activities) follow(ctx context.Context, tx *store.TaskTx, work core.Work, watched *atomic.Bool) (f followThrough, err error) {
	progress := &tx.Task.Progress
	if work.Look != progress.Looks || a.closing.Err() != nil {
		if !watched.Load() {
			tx.Wake() // The workflow has looked since, and knows nothing of this work.
		}
		return f, nil
	}
	// A long list would keep admins waiting for the lock that claims share.
	if !tx.Task.Status.Final() && progress.Round <= progress.Turns {
		if script, err := a.script(ctx, tx.Reader, work.TaskID, progress.Round); err != nil || !script.brief {
			return f, err
		}
	}
	err = background.Guarded(func() error {
		next, err := a.look(ctx, tx, nil)
		if f.next = &next; err != nil || len(next.Work) != 1 || !watched.Load() {
			return err
		}
		if following := next.Work[0]; following.Look != 0 && following.Quick && following.Tool != "" {
			f.ahead = a.newShipment(following)
			f.claims, err = f.ahead.claim(ctx, tx, nil)
		}
		return err
	})
	return f, err
}

// open follows through from the submission of a task with a brief plan. It returns nil for any other.
func (a *Activities) open(ctx context.Context, taskID string) (*core.Next, error) {
	// Whatever keeps the plan from being read, the ordinary look will meet too.
	if script, _ := a.script(ctx, a.store.Reader, taskID, 0); script == nil || !script.brief {
		return nil, nil
	}
	var watched atomic.Bool
	watched.Store(true)
	work := core.Work{TaskID: taskID}
	// Whatever claims is a job, so that a stop waits for it.
	opening := a.jobs.start(work, &watched, func() (core.Chunk, error) {
		var followed followThrough
		err := a.store.WithClaim(ctx, taskID, func(tx *store.TaskTx) (err error) {
			followed, err = a.follow(ctx, tx, work, &watched)
			return err
		})
		return core.Chunk{Next: followed.settle(err)}, err
	})
	<-opening.done
	return opening.chunk.Next, opening.err
}

// settle acts on how the transaction ended. If it failed, its commit may still have gone through unheard.
func (f followThrough) settle(failure error) *core.Next {
	switch s := f.ahead; {
	case failure != nil && s != nil:
		_ = s.storeOutcomes(s.work, unsent(f.claims))
	case s != nil:
		s.jobs.leave(s.work, s.jobs.start(s.work, &s.watched, func() (core.Chunk, error) { return s.run(f.claims) }))
	}
	if failure != nil {
		return nil
	}
	return f.next
}
