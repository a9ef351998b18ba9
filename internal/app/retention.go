package app

import (
	"context"
	"errors"
	"time"

	"countersign/internal/background"
	"countersign/internal/config"
	"countersign/internal/store"
)

const (
	retentionInterval = time.Minute
	// retentionShift bounds one pass, so that a long backlog leaves the database time for other work.
	retentionShift = 15 * time.Second
	retentionBatch = 50
)

// enforceRetention removes what has been kept long enough, until ctx ends. Any number of processes may run it.
func (a *App) enforceRetention(ctx context.Context, keep config.Retention) {
	if keep == (config.Retention{}) {
		return
	}
	background.Every(ctx, a.log, retentionInterval, "remove old tasks and conversations", func(ctx context.Context) error {
		return errors.Join(
			a.removeOld(ctx, keep.Conversations.Duration, (*store.Tx).RemoveConversations),
			a.removeOld(ctx, keep.Tasks.Duration, (*store.Tx).RemoveTasks))
	})
}

func (a *App) removeOld(ctx context.Context, age time.Duration, remove func(*store.Tx, context.Context, time.Duration, int) (int, error)) (err error) {
	for began, removed := time.Now(), retentionBatch; age > 0 && err == nil && removed == retentionBatch && time.Since(began) < retentionShift; {
		err = a.Store.Write(ctx, func(tx *store.Tx) (err error) {
			removed, err = remove(tx, ctx, age, retentionBatch)
			return err
		})
	}
	return err
}
