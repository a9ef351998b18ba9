// Package embedded holds what the private Postgres and Temporal servers share with the service:
// the lock on the data folder, and the types by which the Temporal server is injected.
package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// LockName is the lock's file in the data folder.
const LockName = "countersign.lock"

// ErrInUse means that another process holds the data folder.
var ErrInUse = errors.New("in use by another Countersign")

// Lock creates the data folder, private to this user, and claims it until unlock is called or
// this process ends. Child processes do not inherit the claim.
func Lock(dataDir string) (unlock func(), err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dataDir, LockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is %w: stop that one, or choose another folder with --data", dataDir, ErrInUse)
	}
	return func() { _ = lock.Unlock() }, nil
}
