package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"

	"countersign/internal/store"
)

// The head is a copy of the newest seal outside the database. Without it, a log that was cut
// off together with its seals would look whole.

func (l *Log) headFile() string { return filepath.Join(l.opts.Dir, HeadFileName) }

func (l *Log) readHead() error {
	data, err := os.ReadFile(l.headFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the audit log's head: %w", err)
	}
	var head store.SignedSeal
	if json.Unmarshal(data, &head) != nil || !signedBy(head.Key, forSeal, head.Body, head.Signature) {
		return fmt.Errorf("%s is damaged. Restore it; or remove it, and a cut made in the audit log before now will go unnoticed", l.headFile())
	}
	l.head.Store(&head)
	return nil
}

func (l *Log) keepHead(head store.SignedSeal) error {
	if known := l.head.Swap(&head); known != nil && *known == head {
		return nil
	}
	data, err := json.Marshal(head)
	if err == nil {
		err = maybe.WriteFile(l.headFile(), append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("keep the audit log's head: %w", err)
	}
	return nil
}

// lostHead describes head if db does not hold it, and is otherwise empty.
func lostHead(ctx context.Context, db store.Reader, head *store.SignedSeal) (string, error) {
	if head == nil {
		return "", nil
	}
	if held, err := db.HasSeal(ctx, *head); err != nil || held {
		return "", err
	}
	var lost seal
	err := json.Unmarshal([]byte(head.Body), &lost)
	return fmt.Sprintf("seal %d of %s, which reached event %d,", lost.N, lost.At.Format(time.RFC3339), lost.Last), err
}

// Sealed is the id of the last event under the newest seal that this process has seen.
func (l *Log) Sealed() int64 {
	var newest seal
	if head := l.head.Load(); head != nil {
		_ = json.Unmarshal([]byte(head.Body), &newest) // Its signature has been checked.
	}
	return newest.Last
}
