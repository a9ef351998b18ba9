package activities

import (
	"context"
	"strings"
	"sync"
	"time"

	"countersign/internal/background"
	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// firstFlush is short for the reader's sake, yet lets an instant reply travel with its turn.
	firstFlush = 10 * time.Millisecond
	laterFlush = 40 * time.Millisecond
)

// A textStream writes a model's tokens to the task's events as they come, several at a time.
// They are stored, so a reader who reconnects, or whose task is cancelled, loses none.
type textStream struct {
	store  *store.Store
	work   core.Work
	cancel context.CancelFunc
	wake   chan struct{}
	quit   chan struct{}
	writer sync.WaitGroup

	mu sync.Mutex
	// attempt names this text. If the task holds another's, that is voided and this is sent from its start.
	attempt string
	text    strings.Builder
	sent    int
}

func (a *Activities) newTextStream(ctx context.Context, work core.Work, inChat bool, cancel context.CancelFunc) *textStream {
	s := &textStream{store: a.store, work: work, cancel: cancel, attempt: core.NewID(), wake: make(chan struct{}, 1), quit: make(chan struct{})}
	first := firstFlush
	if inChat {
		first = 0 // Someone is reading.
	}
	s.writer.Go(func() {
		for pause := first; ; pause = laterFlush {
			select {
			case <-s.wake:
			case <-s.quit:
				return
			}
			select {
			case <-time.After(pause):
				s.flush(ctx)
			case <-s.quit:
				return
			}
		}
	})
	return s
}

func (s *textStream) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(text)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *textStream) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.Reset()
	s.attempt = core.NewID()
}

func (s *textStream) flush(ctx context.Context) {
	err := background.Guarded(func() error {
		return s.store.WithTask(ctx, s.work.TaskID, func(tx *store.TaskTx) error {
			if !awaitsTurn(tx.Task, s.work) {
				s.cancel()
			} else {
				s.emit(tx)
			}
			return nil
		})
	})
	if err != nil {
		// There is no telling what was stored, so the text starts over.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.attempt = core.NewID()
	}
}

func (s *textStream) emit(tx *store.TaskTx) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if streaming := &tx.Task.Progress.Streaming; *streaming != s.attempt {
		if *streaming != "" {
			tx.Emit(core.EventTextReset, core.TurnEvent{Round: s.work.Round})
		}
		*streaming, s.sent = s.attempt, 0
	}
	if fresh := s.text.String()[s.sent:]; fresh != "" {
		tx.Emit(core.EventText, core.TextEvent{Text: fresh})
		s.sent += len(fresh)
	}
}

// close waits for the writer. Only finish may follow.
func (s *textStream) close() {
	close(s.quit)
	s.writer.Wait()
}

// finish writes the rest of the text in the transaction that stores the turn.
func (s *textStream) finish(tx *store.TaskTx) {
	s.emit(tx)
	tx.Task.Progress.Streaming = ""
}
