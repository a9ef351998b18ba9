package app

import (
	"context"
	"reflect"
	"time"

	"countersign/internal/background"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/store"
)

// rebuildPause is the wait before a reload that met an outage half way tries again.
const rebuildPause = time.Second

// Reload has this process read its configuration again. The log says what came of it.
func (a *App) Reload() {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	_ = a.reload(core.System)
}

// ReloadAll implements api.Operator.
func (a *App) ReloadAll(_ context.Context, actor string) (core.Process, error) {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	if err := a.reload(actor); err != nil {
		return core.Process{}, err
	}
	// Not the request's context: a caller who has stopped waiting must not leave the processes apart.
	reloads, err := a.Store.AskToReload(a.life)
	a.reloads = max(a.reloads, reloads)
	return a.describe(), err
}

// follow reloads if another process has asked for that since this one last did.
func (a *App) follow(reloads int64) {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	if reloads > a.reloads {
		a.reloads = reloads
		_ = a.reload(core.System)
	}
}

func (a *App) reload(actor string) error {
	cfg, err := a.readAgain()
	if err != nil {
		a.reloadError.Store(new(a.secrets.Mask(err.Error())))
		a.log.Error("the configuration was not reloaded, and the old one stays in force", "error", err)
		return err
	}
	a.log.Info("reloading the configuration, once the writes under way have ended")
	// The old sources stop before the new ones start, as two copies of one may clash.
	a.closeDownTo(a.lasting)
	a.opts.Config = cfg
	a.learnSecrets(cfg.Secrets())
	for err = a.rebuild(); err != nil; err = a.rebuild() {
		if !a.stalled.Swap(true) {
			a.log.Error("the new configuration cannot be put to work yet; the service keeps trying", "error", err)
		}
		if background.Pause(a.life, rebuildPause) != nil {
			return errStopping
		}
	}
	a.stalled.Store(false)
	a.reloadError.Store(nil)
	a.log.Info("the configuration was reloaded", "policy", a.current.Load().policy)
	return a.Store.Audit(a.life, store.Act{Actor: actor, Action: "config.reloaded", Detail: store.Detail{"host": a.self.Host, "pid": a.self.PID}})
}

var errStopping = core.Unavailable("the service is stopping")

// readAgain returns the configuration only if all of it can be put to work.
func (a *App) readAgain() (*config.Config, error) {
	old := a.opts.Config
	switch {
	case a.life.Err() != nil:
		return nil, errStopping
	case old.Path == "":
		return nil, core.Errorf(core.CodeConflict, "the service was started with no configuration file; restart it to read one")
	}
	cfg, err := config.Load(old.Path)
	if err == nil {
		err = CheckPolicy(cfg)
	}
	if err != nil {
		return nil, core.Errorf(core.CodeInvalid, "%v", err)
	}
	for key, values := range map[string][2]any{
		"host": {old.Host, cfg.Host}, "port": {old.Port, cfg.Port}, "database": {old.Database, cfg.Database},
		"temporal": {old.Temporal, cfg.Temporal}, "audit": {old.Audit, cfg.Audit}, "tracing": {old.Tracing, cfg.Tracing},
	} {
		if !reflect.DeepEqual(values[0], values[1]) {
			return nil, core.Errorf(core.CodeInvalid, "%s: %s has changed, which takes a restart", old.Path, key)
		}
	}
	return cfg, a.storesAnswer(a.life)
}

func (a *App) rebuild() error {
	err := a.usePolicy(a.life)
	if err == nil {
		err = a.run(a.life)
	}
	if err != nil {
		a.closeDownTo(a.lasting)
	}
	return err
}
