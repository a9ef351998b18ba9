// Package notify delivers the outbox to webhooks and Slack. Acts only write rows, so no task
// waits for a receiver; and each receiver has a loop of its own, so none waits for another.
package notify

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"countersign/internal/background"
	"countersign/internal/config"
	"countersign/internal/store"
)

const (
	lookInterval = 500 * time.Millisecond
	// lease outlasts a send. What a dead process had taken is sent again when it ends.
	lease = sendTimeout + 5*time.Second
	// width is how many notifications a process sends to one webhook at a time.
	width = 8

	firstRetry   = time.Second
	longestRetry = 15 * time.Minute
	// longestQuiet bounds how long a failure holds back the receiver's other notifications.
	longestQuiet = 30 * time.Second
	giveUpAfter  = 72 * time.Hour
	dropBatch    = 1000
)

// Service sends notifications. Any number of processes may run one on the same database.
type Service struct {
	store     *store.Store
	receivers []*receiver
	// publicURL is what links start with.
	publicURL string
	mask      func(string) string
	log       *slog.Logger
}

// New returns a Service for checked receivers. mask hides secrets in what they answer.
func New(db *store.Store, receivers []config.Receiver, publicURL string, mask func(string) string, log *slog.Logger) *Service {
	s := &Service{store: db, publicURL: publicURL, mask: mask, log: log}
	for _, settings := range receivers {
		s.receivers = append(s.receivers, newReceiver(settings))
	}
	return s
}

// Run delivers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, to := range s.receivers {
		loops.Go(func() {
			background.Every(ctx, s.log, lookInterval, "send notifications", func(ctx context.Context) error { return s.drain(ctx, to) })
		})
	}
	// This also clears what was meant for a receiver that is no longer configured.
	background.Every(ctx, s.log, time.Hour, "drop old notifications", func(ctx context.Context) error { return s.dropOlder(ctx, giveUpAfter) })
	loops.Wait()
}

// drain sends what is due. It stops in good time, so that the end of its pass cuts no send short.
func (s *Service) drain(ctx context.Context, to *receiver) error {
	limit := width
	if to.Slack() {
		limit = 1 // A channel's messages keep their order.
	}
	for began := time.Now(); time.Since(began) < lease; {
		parcels, err := s.store.TakeParcels(ctx, to.id, limit, lease)
		if err != nil || len(parcels) == 0 {
			return err
		}
		var group errgroup.Group
		for _, parcel := range parcels {
			group.Go(func() error { return s.deliver(ctx, to, parcel) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) deliver(ctx context.Context, to *receiver, parcel store.Parcel) error {
	wait, failure := to.send(ctx, parcel.ID, worded(parcel.Body, s.publicURL))
	// The outcome is kept even through a shutdown, so that the next start neither repeats nor delays it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if failure == nil {
			tx.Delivered(parcel)
			return nil
		}
		before, err := tx.Backlog(ctx, to.id)
		cause := s.explain(failure)
		if err == nil && before.Failures == 0 {
			s.log.Warn("a receiver did not take a notification; it is sent again", "receiver", to.id, "host", to.host, "error", cause)
		}
		tx.Undelivered(parcel, cause, max(backoff(parcel.Attempts), wait), max(min(backoff(before.Failures+1), longestQuiet), wait))
		return err
	})
}

// backoff doubles with each failure, and is spread so that retries do not arrive together.
func backoff(failures int) time.Duration {
	wait := min(firstRetry<<min(failures-1, 20), longestRetry)
	return wait - rand.N(wait/4)
}
