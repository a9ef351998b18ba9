package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"countersign/internal/app"
	"countersign/internal/core"
	"countersign/internal/disk"
	"countersign/internal/embedded"
	"countersign/internal/schedules"
	"countersign/internal/store"
)

const (
	// stagingName is where a restore works, inside the data folder, which may be a volume of its own.
	stagingName = "restoring"
	reason      = "restored from a backup"
	taskBatch   = 500
)

// Report says what a restore has held back.
type Report struct {
	MadeAt    time.Time `json:"made_at,omitzero"`
	Tasks     int       `json:"open_tasks"`
	Writes    int       `json:"writes_to_reconcile"`
	Schedules int       `json:"schedules_paused"`
}

// Restore fills an empty data folder from a backup. No service can open the data before it is secured.
func Restore(ctx context.Context, opts app.Options, path string) (Report, error) {
	if opts.Config.Database.URL != "" {
		return Report{}, core.Errorf(core.CodeInvalid, "the data is in the Postgres of [database]: restore that with its own tools, then run `countersign restore --in-place`")
	}
	dir, staging := opts.DataDir, filepath.Join(opts.DataDir, stagingName)
	unlock, err := claimEmpty(dir)
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	if err := os.RemoveAll(staging); err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(staging)
	manifest, err := Unpack(ctx, path, staging)
	if err != nil {
		return Report{}, err
	}
	if _, err := os.Stat(opts.Config.Audit.KeyFile); err != nil {
		withBackupKey := *opts.Config
		withBackupKey.Audit.KeyFile, opts.Config = "", &withBackupKey
	}
	opts.DataDir = staging
	report, err := Secure(ctx, opts)
	if report.MadeAt = manifest.MadeAt; err != nil {
		return report, err
	}
	return report, moveUp(staging, dir)
}

func claimEmpty(dir string) (unlock func(), err error) {
	if unlock, err = embedded.Lock(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains([]string{embedded.LockName, stagingName, "lost+found"}, entry.Name()) {
			err = core.Errorf(core.CodeInvalid, "%s is not empty, and a restore overwrites nothing: move it away, or name another folder with --data", dir)
		}
	}
	if err != nil {
		unlock()
	}
	return unlock, err
}

// moveUp moves Postgres first: without its audit key, a folder that is half moved refuses to start.
func moveUp(staging, dir string) error {
	if err := os.Rename(app.PostgresDir(staging), app.PostgresDir(dir)); err != nil {
		return err
	}
	entries, err := os.ReadDir(staging)
	for _, entry := range entries {
		if name := entry.Name(); name != embedded.LockName {
			err = errors.Join(err, os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)))
		}
	}
	return errors.Join(err, disk.SyncDir(dir))
}

// Secure makes data that has gone back in time safe to serve. The kill switch goes on, schedules are
// paused, and no task that could have moved on since will send a write without asking.
func Secure(ctx context.Context, opts app.Options) (report Report, err error) {
	if opts.Config.Database.URL == "" {
		if err := holdsData(opts.DataDir); err != nil {
			return report, err
		}
	}
	data, err := app.OpenData(ctx, opts)
	if err != nil {
		return report, err
	}
	defer data.Close()
	err = data.Store.Govern(ctx, func(tx *store.Tx) error {
		tx.SetSwitch(core.Switch{Namespace: core.Everywhere, By: core.System}, true)
		tx.Audit(store.Act{Actor: core.System, Action: "backup.restored"})
		tx.Audit(store.Act{Actor: core.System, Action: "killswitch.on", Detail: store.Detail{"source": "", "namespace": core.Everywhere, "reason": reason}})
		return nil
	})
	if err != nil {
		return report, err
	}
	if report.Schedules, err = schedules.PauseAll(ctx, data.Store, reason); err != nil {
		return report, err
	}
	restore := core.NewID()
	for after := ""; ; {
		ids, err := data.Store.ResumableTasks(ctx, after, taskBatch)
		if err != nil || len(ids) == 0 {
			return report, err
		}
		for _, after = range ids {
			err := data.Store.WithTask(ctx, after, func(tx *store.TaskTx) error {
				if !tx.Task.Status.Final() {
					report.Tasks++
				}
				writes, err := tx.MarkRestored(ctx, restore)
				report.Writes += writes
				return err
			})
			if err != nil {
				return report, err
			}
		}
	}
}
