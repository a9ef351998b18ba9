package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Authority returns what admins have decided, as of now. Within Govern, call it before any change.
func (r Reader) Authority(ctx context.Context) (*core.Authority, error) {
	version, err := one(ctx, r, pgx.RowTo[int64], `SELECT version FROM authority`)
	if err != nil {
		return nil, err
	}
	return r.authorityAt(ctx, version)
}

// authorityAt reads the tables only when the version has moved. What it reads may be newer
// than version, which is harmless: whoever needs that newer version will ask for it.
func (r Reader) authorityAt(ctx context.Context, version int64) (*core.Authority, error) {
	cached := r.store.authority.Load()
	if cached != nil && cached.Version == version {
		return cached, nil
	}
	loaded := &core.Authority{Version: version}
	var errs [5]error
	loaded.Pins, errs[0] = many(ctx, r, scanPin, `SELECT source, name, accepted, offered FROM pins`)
	loaded.Switches, errs[1] = many(ctx, r, pgx.RowToStructByPos[core.Switch],
		`SELECT source, namespace, set_by, since FROM kill_switches ORDER BY source, namespace`)
	loaded.Installs, errs[2] = many(ctx, r, pgx.RowToStructByPos[core.Install], `
		SELECT i.skill, i.version, i.role, i.namespace, s.tools, s.instructions
		FROM installs i JOIN skills s ON s.name = i.skill AND s.version = i.version
		WHERE s.status = 'active' ORDER BY i.skill, i.namespace, i.role`)
	loaded.Quotas, errs[3] = many(ctx, r, pgx.RowToStructByPos[core.Quota],
		`SELECT namespace, daily_tokens, daily_calls, running, rounds FROM quotas ORDER BY namespace`)
	loaded.Retired, errs[4] = many(ctx, r, pgx.RowTo[string], `SELECT name || '@' || version FROM skills
		WHERE status = 'retired' AND NOT learned OR status <> 'active' AND learned AND status_by <> ''`)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	r.store.authority.CompareAndSwap(cached, loaded)
	return loaded, nil
}

// changeAuthority queues a statement on one of the tables behind core.Authority.
func (tx *Tx) changeAuthority(sql string, args ...any) {
	tx.exec(sql, args...)
	if !tx.governed {
		tx.governed = true
		tx.exec(`UPDATE authority SET version = version + 1`)
	}
}

func scanPin(row pgx.CollectableRow) (pin core.Pin, err error) {
	var accepted, offered []byte
	if err := row.Scan(&pin.Source, &pin.Name, &accepted, &offered); err != nil {
		return pin, err
	}
	parse := func(definition []byte) *core.Tool {
		if definition == nil || err != nil {
			return nil
		}
		var tool core.Tool
		tool, err = core.ParseTool(pin.Source, definition)
		return &tool
	}
	if pin.Accepted = parse(accepted); string(accepted) == string(offered) {
		pin.Offered = pin.Accepted
	} else {
		pin.Offered = parse(offered)
	}
	return pin, err
}

// FirstSight notes that a source has listed its tools, and reports whether it never had before.
func (tx *Tx) FirstSight(ctx context.Context, source string) (bool, error) {
	added, err := many(ctx, tx.Reader, pgx.RowTo[string], `INSERT INTO seen_sources VALUES ($1) ON CONFLICT DO NOTHING RETURNING name`, source)
	return len(added) > 0, err
}

// PutPin stores what is known of a tool, or forgets one that is neither accepted nor offered.
func (tx *Tx) PutPin(pin core.Pin) {
	if pin.Accepted == nil && pin.Offered == nil {
		tx.changeAuthority(`DELETE FROM pins WHERE source = $1 AND name = $2`, pin.Source, pin.Name)
		return
	}
	definition := func(tool *core.Tool) json.RawMessage {
		if tool == nil {
			return nil
		}
		return tool.Definition
	}
	tx.changeAuthority(`INSERT INTO pins (source, name, accepted, offered) VALUES ($1, $2, $3, $4)
		ON CONFLICT (source, name) DO UPDATE SET accepted = $3, offered = $4`,
		pin.Source, pin.Name, definition(pin.Accepted), definition(pin.Offered))
}

// SetSwitch turns a kill switch on or off.
func (tx *Tx) SetSwitch(kill core.Switch, on bool) {
	if on {
		tx.changeAuthority(`INSERT INTO kill_switches (source, namespace, set_by, since) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			kill.Source, kill.Namespace, kill.By, tx.Now)
		return
	}
	tx.changeAuthority(`DELETE FROM kill_switches WHERE source = $1 AND namespace = $2`, kill.Source, kill.Namespace)
	tx.WakePaused()
}
