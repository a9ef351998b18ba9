package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Detail is the body of an audit event. The values under "args" can be searched for.
type Detail = map[string]any

// Act is something to be audited.
type Act struct {
	Actor  string
	Action string
	// Namespace decides which auditors see the event. If empty, only those over everything do.
	Namespace core.Namespace
	TaskID    string
	Tool      string
	Detail    Detail
	// Secrets are masked along with the installation's own.
	Secrets []string
}

// Stamper turns the digest of an event into proof that a holder of the audit key wrote it.
type Stamper func(digest []byte) []byte

// StampWith has every later event stamped.
func (s *Store) StampWith(stamp Stamper) { s.stamper.Store(&stamp) }

// AuditSecrets are the installation's secrets, and more.
func (s *Store) AuditSecrets(more []string) core.Secrets {
	return s.policy.Load().Secrets.With(more...)
}

// Audit records an act in this transaction, with its secrets masked.
func (tx *Tx) Audit(act Act) {
	plain, _ := core.Decode([]byte(tx.json(act.Detail)))
	detail, _ := plain.(Detail)
	secrets := tx.store.AuditSecrets(act.Secrets)
	masked := MaskDetail(secrets, detail)
	text := tx.json(masked)
	if strings.Contains(text, core.Masked) {
		// What one field gives away as a secret may stand in another under no such name.
		masked = MaskDetail(secrets.With(core.Harvest(plain, MaxHarvest)...), detail)
		text = tx.json(masked)
	}
	tx.acts = append(tx.acts, AuditRow{Terms: valueTerms(masked["args"]), AuditEvent: core.AuditEvent{
		Actor: storableText(act.Actor), Action: act.Action, Namespace: cmp.Or(act.Namespace, core.Everywhere),
		TaskID: act.TaskID, Tool: storableText(act.Tool), Detail: []byte(text),
	}})
}

// Audit records an act that changes nothing else.
func (s *Store) Audit(ctx context.Context, act Act) error {
	return s.Write(ctx, func(tx *Tx) error {
		tx.Audit(act)
		return nil
	})
}

// MaxHarvest bounds the secrets in one record whose repeats are looked for.
const MaxHarvest = 100

// ownFields hold only Countersign's ids, digests and fixed words. They are never masked, or a
// tool could blank them by returning them as its password.
var ownFields = []string{"call", "request", "digest", "result_digest", "preview_digest", "kind", "status", "decision", "roles", "skip"}

// MaskDetail returns a copy of a decoded detail with the secrets in its values hidden.
func MaskDetail(secrets core.Secrets, detail Detail) Detail {
	masked := make(Detail, len(detail))
	maps.Copy(masked, detail)
	for name, value := range detail {
		if core.SecretName(name) {
			masked[name] = core.Masked
		} else if !slices.Contains(ownFields, name) {
			masked[name] = secrets.MaskValue(value)
		}
	}
	return masked
}

// queueActs draws the ids first, so that a stamp fits one place in the log and no other.
func (tx *Tx) queueActs(ctx context.Context) error {
	if len(tx.acts) == 0 {
		return nil
	}
	var now time.Time
	ids, err := one(ctx, tx.Reader, func(row pgx.CollectableRow) (ids []int64, err error) {
		err = row.Scan(&now, &ids)
		return ids, err
	}, `SELECT clock_timestamp(), ARRAY(SELECT nextval('audit_id_seq') FROM generate_series(1, $1::int))`, len(tx.acts))
	if err != nil {
		return err
	}
	policy, stamp := tx.store.policy.Load().Digest, tx.store.stamper.Load()
	for i := range tx.acts {
		row := &tx.acts[i]
		row.ID, row.At, row.Policy, row.Stamp = ids[i], now, policy, []byte{}
		if stamp != nil {
			row.Stamp = (*stamp)(row.Digest())
		}
	}
	tx.exec(`INSERT INTO audit (at, policy, id, actor, action, namespace, task_id, tool, detail, terms, stamp)
		SELECT $1, $2, id, actor, action, namespace, task_id, tool, detail::json, terms, stamp
		FROM unnest($3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::bytea[], $11::bytea[])
			AS a (id, actor, action, namespace, task_id, tool, detail, terms, stamp)`,
		now, policy, ids,
		column(tx.acts, func(a AuditRow) string { return a.Actor }),
		column(tx.acts, func(a AuditRow) string { return a.Action }),
		column(tx.acts, func(a AuditRow) string { return string(a.Namespace) }),
		column(tx.acts, func(a AuditRow) string { return a.TaskID }),
		column(tx.acts, func(a AuditRow) string { return a.Tool }),
		column(tx.acts, func(a AuditRow) string { return string(a.Detail) }),
		column(tx.acts, func(a AuditRow) []byte { return a.Terms }),
		column(tx.acts, func(a AuditRow) []byte { return a.Stamp }))
	return nil
}
