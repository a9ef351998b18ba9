// Package audit makes the audit log tamper-evident, and reads it back: it stamps and seals
// events, verifies and searches them, and exports a task's evidence. It trusts the key file and
// the data folder, and nothing that is in the database.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"countersign/internal/core"
	"countersign/internal/store"
)

// The files in a data folder.
const (
	KeyFileName  = "audit-key.pem"
	HeadFileName = "audit-head.json"
)

// KeyPath is the configured key file, or else the one in the data folder.
func KeyPath(dataDir, configured string) string {
	return cmp.Or(configured, filepath.Join(dataDir, KeyFileName))
}

// keySetting holds the public key that last signed, to catch a process that starts without it.
const keySetting = "audit_key"

// Options say where a process keeps what the database must not hold.
type Options struct {
	// Dir is this process's own data folder.
	Dir string
	// KeyFile is KeyFileName in Dir if empty.
	KeyFile string
	Log     *slog.Logger
}

// Log is the audit log of one installation. It is safe for concurrent use.
type Log struct {
	store *store.Store
	opts  Options
	keys  atomic.Pointer[keyring]
	// head is the newest seal that this process has seen, or nil.
	head atomic.Pointer[store.SignedSeal]
	// batch is the most events under one seal.
	batch int64

	sealing, verifying, exporting *semaphore.Weighted
	// verified is guarded by verifying.
	verified LogReport
}

// Open reads the keys, or makes the first, and has db stamp its events from now on.
func Open(ctx context.Context, db *store.Store, opts Options) (*Log, error) {
	opts.KeyFile = KeyPath(opts.Dir, opts.KeyFile)
	l := &Log{
		store: db, opts: opts, batch: maxBatch,
		sealing: semaphore.NewWeighted(1), verifying: semaphore.NewWeighted(1), exporting: semaphore.NewWeighted(maxExports),
	}
	if err := l.readHead(); err != nil {
		return nil, err
	}
	if err := db.AsSealer(ctx, func(tx *store.Tx) error { return l.openKeys(ctx, tx) }); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Log) openKeys(ctx context.Context, tx *store.Tx) error {
	inUse, err := tx.Setting(ctx, keySetting)
	if err != nil {
		return err
	}
	keys, err := readKeys(l.opts.KeyFile)
	if missing := errors.Is(err, fs.ErrNotExist); missing && inUse == "" {
		if _, err := Rotate(l.opts.KeyFile); err != nil {
			return err
		}
		keys, err = readKeys(l.opts.KeyFile)
	} else if missing || err == nil && inUse != "" && !keys.trusts(inUse) {
		return fmt.Errorf("the audit log is sealed with the key %s, which is not in %s. Put that key's file there, or name it with key_file in [audit]. "+
			"If it is lost, and this fingerprint is the one you have on record, go on with a new key: countersign audit key rotate %q --trust %.64s",
			fingerprint(inUse), l.opts.KeyFile, l.opts.KeyFile, core.Printable(inUse))
	}
	if err != nil {
		return err
	}
	l.keys.Store(keys)
	l.store.StampWith(func(digest []byte) []byte { return l.keys.Load().stamp(digest) })
	return l.announceKey(ctx, tx)
}

// announceKey records a change of the key that signs.
func (l *Log) announceKey(ctx context.Context, tx *store.Tx) error {
	previous, err := tx.Setting(ctx, keySetting)
	current := l.keys.Load().signer()
	if err != nil || previous == current {
		return err
	}
	tx.SetSetting(keySetting, current)
	if previous != "" {
		tx.Audit(store.Act{Actor: core.System, Action: "audit.key_rotated", Detail: store.Detail{"from": fingerprint(previous), "to": fingerprint(current)}})
	}
	return nil
}

// reloadKeys follows a rotation, which another process may already have acted on.
// If the file is of no use, the keys in memory stay in force.
func (l *Log) reloadKeys() error {
	keys, err := readKeys(l.opts.KeyFile)
	if err != nil {
		return err
	}
	if signer := l.keys.Load().signer(); !keys.holds(signer) {
		return fmt.Errorf("%s no longer holds the audit key %s", l.opts.KeyFile, fingerprint(signer))
	}
	l.keys.Store(keys)
	return nil
}

// Keys lists the keys whose seals are trusted. The first one signs.
func (l *Log) Keys() []SigningKey {
	_ = l.reloadKeys() // Verify reports a file that has gone.
	return l.keys.Load().list()
}
