package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"countersign/internal/background"
	"countersign/internal/store"
)

const (
	sealInterval = time.Second
	maxBatch     = 1024
	// sealPatience is how long a shutdown, a verification or an export waits for pending events to be sealed.
	sealPatience = 10 * time.Second
)

// Start seals and indexes events in the background. stop seals what is left, and returns when that is done.
func (l *Log) Start() (stop func()) {
	stopSealing := background.Start(l.run)
	return func() {
		stopSealing()
		l.sealPending(context.Background())
	}
}

func (l *Log) run(ctx context.Context) {
	ticker := time.NewTicker(sealInterval)
	defer ticker.Stop()
	done, failing := int64(-1), false
	for {
		drawn, err := l.store.LastAuditID(ctx)
		if err == nil && drawn != done {
			if err = l.Seal(ctx); err == nil {
				err = l.index(ctx)
			}
		}
		if err == nil {
			done = drawn
		} else if !failing && ctx.Err() == nil {
			l.opts.Log.Error("the audit log cannot be sealed; trying on", "error", err)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// sealPending seals if it can. What it cannot seal is still held to its stamps.
func (l *Log) sealPending(ctx context.Context) {
	patient, cancel := context.WithTimeout(ctx, sealPatience)
	defer cancel()
	if err := l.Seal(patient); err != nil && ctx.Err() == nil {
		l.opts.Log.Warn("the newest audit events are not sealed yet", "error", err)
	}
}

// Seal seals every event that was committed before the call.
func (l *Log) Seal(ctx context.Context) error {
	// Ids commit out of order. Up to this one, none can appear once its writers have ended.
	settled, err := l.store.LastAuditID(ctx)
	if err != nil {
		return err
	}
	if err := l.store.AwaitAuditWriters(ctx); err != nil {
		return err
	}
	if err := l.sealing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.sealing.Release(1)
	for more := true; more; {
		var head *seal
		err := l.store.AsSealer(ctx, func(tx *store.Tx) (err error) {
			head, more, err = l.sealBatch(ctx, tx, settled)
			return err
		})
		if err != nil || head == nil {
			return err
		}
		if err := l.keepHead(head.stored); err != nil {
			return err
		}
	}
	return nil
}

// sealBatch adds a seal if there is cause to, and returns the newest. It builds on the newest
// true seal, and writes what it finds amiss into the new one, from where it cannot be removed.
func (l *Log) sealBatch(ctx context.Context, tx *store.Tx, settled int64) (head *seal, more bool, err error) {
	_ = l.reloadKeys() // Verify reports a file that has gone.
	keys := l.keys.Load()
	newest, err := (&chain{db: tx.Reader, keys: keys, problems: &problems{}}).next(ctx)
	if err != nil {
		return nil, false, err
	}
	next := &seal{N: 1, First: 1, At: time.Now().UTC()}
	if newest != nil {
		next.N, next.First, next.Previous = newest.N+1, newest.Last+1, linkTo(newest.stored)
	}
	if next.Lost, err = lostHead(ctx, tx.Reader, l.head.Load()); err != nil {
		return nil, false, err
	}
	if err := next.cover(ctx, tx.Reader, keys, settled, l.batch); err != nil || next.Count == 0 && next.Lost == "" {
		return newest, false, err
	}
	if next.Lost != "" || len(next.Forged) > 0 {
		l.opts.Log.Error("the audit log was changed from outside; run `countersign audit verify`", "seal", next.N)
	}
	if next.stored, err = keys.signSeal(*next); err != nil {
		return nil, false, err
	}
	tx.AddSeal(next.stored)
	if newest == nil || newest.stored.Key != keys.signer() {
		err = l.announceKey(ctx, tx)
	}
	return next, next.Count == l.batch, err
}

// cover extends a seal over up to limit events, as far as the id settled.
func (s *seal) cover(ctx context.Context, db store.Reader, keys *keyring, settled, limit int64) error {
	hash, tags := sha256.New(), map[string]bool{}
	s.Last = s.First - 1
	err := db.EachAudit(ctx, s.First, settled, limit, func(row store.AuditRow) error {
		digest := row.Digest()
		hash.Write(digest)
		s.Last, s.Count = row.ID, s.Count+1
		if row.TaskID != "" {
			tags[tagOf(row.TaskID)] = true
		}
		if !keys.stamped(digest, row.Stamp) {
			s.Forged = append(s.Forged, row.ID)
		} else if row.Action == actionSubmitted {
			tags[startTagOf(row.TaskID)] = true
		}
		return nil
	})
	s.Digest, s.Tags = hex.EncodeToString(hash.Sum(nil)), slices.Sorted(maps.Keys(tags))
	return err
}

// index brings the search index up to the last full block that is sealed.
func (l *Log) index(ctx context.Context) error {
	newest, err := (&chain{db: l.store.Reader, keys: l.keys.Load(), problems: &problems{}}).next(ctx)
	for more := newest != nil; more && err == nil; {
		err = l.store.AsSealer(ctx, func(tx *store.Tx) (err error) {
			more, err = tx.IndexAuditBlock(ctx, newest.Last)
			return err
		})
	}
	return err
}
