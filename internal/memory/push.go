package memory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/memoria"
	"countersign/internal/store"
)

const (
	pushInterval = 500 * time.Millisecond
	// pushAgain is longer than a request can take, so that no two processes push one memory at once.
	pushAgain = memoria.Timeout + 2*time.Second
	pushBatch = 100
	// tombstone supersedes a forgotten memory, as Memoria has no tool that deletes one.
	tombstone = "(forgotten) "
)

// remoteNamespace is where Memoria holds a shelf's shared or private memories. A name with a
// colon is no namespace here, so nobody can enter it and read a private memory as a shared one.
func remoteNamespace(shelf store.Shelf, shared bool) string {
	switch {
	case !shared:
		return "countersign:" + core.Digest(shelf.User, string(shelf.Namespace))[:32]
	case shelf.Namespace == core.Everywhere:
		return "countersign:root" // To Memoria, * could mean every namespace.
	}
	return string(shelf.Namespace)
}

// Run tells Memoria of each change, until ctx ends. A change is stored here first, so an outage loses none.
func (s *Service) Run(ctx context.Context) {
	if s.memoria != nil {
		background.Every(ctx, s.log, pushInterval, "write to Memoria", s.push)
	}
}

func (s *Service) push(ctx context.Context) error {
	for range pushBatch {
		kept, err := s.store.DueMemory(ctx, pushAgain)
		if errors.Is(err, store.ErrMissing) {
			return nil
		} else if err != nil {
			return err
		}
		id := ""
		if kept.Text != "" || kept.RemoteID != "" {
			namespace := remoteNamespace(store.Shelf{User: kept.Author, Namespace: kept.Namespace}, kept.Shared)
			if id, err = s.memoria.Remember(ctx, namespace, cmp.Or(kept.Text, tombstone+kept.RemoteID), kept.RemoteID); err != nil {
				return err
			}
		}
		err = s.store.Write(ctx, func(tx *store.Tx) error {
			tx.MemoryPushed(kept, id)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
