package store

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/background"
	"countersign/internal/core"
)

const (
	changesChannel = "countersign_changes"
	// statusMark follows the id of a task whose status has changed.
	statusMark = "!"
	// idsPerNotice keeps a payload under Postgres's limit of 8,000 bytes.
	idsPerNotice = 200
	// noticePause bounds how often a process takes the lock that each NOTIFY holds over all others.
	noticePause = 5 * time.Millisecond
	// quietSpell is how long a silent connection is trusted before it is tried.
	quietSpell  = 5 * time.Second
	listenPause = 250 * time.Millisecond
)

// ShareChanges tells other processes of the changes that this one makes, and passes theirs to Watch.
// A notice goes out after the commit and in a batch, so that no task's transaction waits for it.
func (s *Store) ShareChanges(log *slog.Logger) (stop func()) {
	self, untold := core.NewID(), make(chan struct{}, 1)
	s.watchers.Lock()
	s.watchers.untold, s.watchers.toTell = untold, map[string]bool{}
	s.watchers.Unlock()
	return background.Start(func(ctx context.Context) { s.announce(ctx, self, untold) }, func(ctx context.Context) {
		for ctx.Err() == nil {
			if listened, err := s.listen(ctx, self); listened && ctx.Err() == nil {
				log.Warn("other processes' changes are not heard until Postgres is reached again", "error", err)
			}
			_ = background.Pause(ctx, listenPause)
		}
	})
}

func (s *Store) announce(ctx context.Context, self string, untold <-chan struct{}) {
	for {
		select {
		case <-untold:
		case <-ctx.Done():
			return
		}
		var notices []string
		for ids := range slices.Chunk(s.watchers.takeUntold(), idsPerNotice) {
			notices = append(notices, self+" "+strings.Join(ids, " "))
		}
		sending, cancel := context.WithTimeout(ctx, quietSpell)
		// If this is lost, watchers find the change at their next look.
		_, _ = s.pool.Exec(sending, `SELECT pg_notify($1, unnest($2::text[]))`, changesChannel, notices)
		cancel()
		_ = background.Pause(ctx, noticePause)
	}
}

// listen returns when its connection is lost.
func (s *Store) listen(ctx context.Context, self string) (listened bool, err error) {
	briefly := func(do func(context.Context) error) error {
		bounded, cancel := context.WithTimeout(ctx, quietSpell)
		defer cancel()
		return do(bounded)
	}
	var conn *pgx.Conn
	err = briefly(func(ctx context.Context) (err error) {
		conn, err = pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
		return err
	})
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	subscribe := func(ctx context.Context) error {
		_, err := conn.Exec(ctx, `LISTEN `+changesChannel)
		return err
	}
	hear := func(ctx context.Context) error {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if sender, ids, _ := strings.Cut(notice.Payload, " "); sender != self {
			s.watchers.hear(strings.Fields(ids))
		}
		return nil
	}
	if err := briefly(subscribe); err != nil {
		return false, err
	}
	s.watchers.wakeAll() // Anything may have changed while nobody listened.
	for err == nil {
		if err = briefly(hear); errors.Is(err, context.DeadlineExceeded) {
			err = briefly(subscribe)
		}
	}
	return true, err
}

func (w *watchers) takeUntold() (ids []string) {
	w.Lock()
	defer w.Unlock()
	for id, status := range w.toTell {
		if status {
			id += statusMark
		}
		ids = append(ids, id)
	}
	clear(w.toTell)
	return ids
}

func (w *watchers) hear(ids []string) {
	w.Lock()
	defer w.Unlock()
	for _, id := range ids {
		w.wake(strings.CutSuffix(id, statusMark))
	}
}

func (w *watchers) wakeAll() {
	w.Lock()
	defer w.Unlock()
	for id := range w.byTask {
		w.wake(id, true)
	}
}
