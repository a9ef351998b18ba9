package ledger

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"countersign/internal/core"
	"countersign/internal/disk"
)

// journal is an append-only file with one change a line. A change counts once its line is whole.
type journal struct {
	file *os.File
	lock *flock.Flock
	// failure is a write that went wrong. After it, only reading the file again can tell what the file holds.
	failure error
}

// openJournal locks dir and gives each stored change to apply.
func openJournal(dir string, apply func(change) error) (*journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, errors.New("another process has it open")
	}
	file, err := os.OpenFile(filepath.Join(dir, "journal.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	j := &journal{file: file, lock: lock}
	if err := errors.Join(j.replay(apply), file.Sync(), disk.SyncDir(dir)); err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

func (j *journal) replay(apply func(change) error) error {
	lines := bufio.NewReader(j.file)
	var whole int64
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A line with no end was cut short by a crash, and so was never acknowledged.
			return j.file.Truncate(whole)
		} else if err != nil {
			return err
		}
		var stored change
		if err = json.Unmarshal(line, &stored); err == nil {
			err = apply(stored)
		}
		if err != nil {
			return fmt.Errorf("line %d of %s is damaged: %w", number, j.file.Name(), err)
		}
		whole += int64(len(line))
	}
}

// append returns once the change is on disk.
func (j *journal) append(c change) error {
	line, err := core.Encode(c)
	if err != nil {
		return err
	}
	if _, j.failure = j.file.Write(append(line, '\n')); j.failure == nil {
		j.failure = j.file.Sync()
	}
	return j.failure
}

func (j *journal) close() error { return errors.Join(j.file.Close(), j.lock.Unlock()) }
