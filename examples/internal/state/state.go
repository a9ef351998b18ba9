// Package state keeps a small example server's data in one JSON file.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2/maybe"

	"countersign/examples/internal/tools"
)

// File is a value that survives a crash.
type File[T any] struct {
	mu    sync.Mutex
	path  string
	value T
}

// Open reads the file called name in dir, or starts from first if there is none.
func Open[T any](dir, name string, first T) (*File[T], error) {
	f := &File[T]{path: filepath.Join(dir, name+".json")}
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		f.value = first
		return f, os.MkdirAll(dir, 0o700)
	} else if err != nil {
		return nil, err
	}
	return f, json.Unmarshal(data, &f.value)
}

// Use runs one call at a time, and answers once what it changed is on disk.
func Use[T, In, Out any](f *File[T], handle func(T, In) (Out, error)) func(In) (Out, error) {
	return func(in In) (Out, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		out, err := handle(f.value, in)
		if err != nil {
			return out, err
		}
		data, err := json.Marshal(f.value)
		if err = errors.Join(err, maybe.WriteFile(f.path, data, 0o600)); err != nil {
			return out, fmt.Errorf("%w: %w", tools.ErrOutcomeUnknown, err)
		}
		return out, nil
	}
}
