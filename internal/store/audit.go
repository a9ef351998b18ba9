package store

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"strconv"
	"strings"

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

// act is an Act as it will be stored.
type act struct {
	Act
	detail string
	terms  string
}

// maxTerms bounds the values of one call that search by argument finds.
const maxTerms = 64

// Audit records an act in this transaction, with its secrets masked.
func (tx *Tx) Audit(event Act) {
	event.Namespace = cmp.Or(event.Namespace, core.Everywhere)
	if event.Detail == nil {
		event.Detail = Detail{}
	}
	plain, _ := core.Decode([]byte(tx.json(event.Detail)))
	masked, _ := tx.store.policy.Load().Secrets.With(event.Secrets...).MaskValue(plain).(Detail)
	var terms []string
	core.Leaves(masked["args"], func(_, _ string, leaf any) {
		if text := leafText(leaf); text != "" && len(terms) < maxTerms {
			terms = append(terms, strconv.FormatInt(term(text), 10))
		}
	})
	event.Detail = nil
	tx.acts = append(tx.acts, act{event, tx.json(masked), strings.Join(terms, " ")})
}

func leafText(leaf any) string {
	switch leaf := leaf.(type) {
	case string:
		return leaf
	case json.Number:
		return string(leaf)
	}
	return ""
}

// term hashes a value for search, whatever its case or the spelling of its number.
func term(text string) int64 {
	if value, _ := core.Decode([]byte(core.Prefix(text, 100))); len(text) < 100 && value == any(json.Number(text)) {
		text = string(core.NormalNumber(json.Number(text)))
	}
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(text)))
	return int64(hash.Sum64())
}

func (tx *Tx) queueActs() {
	if len(tx.acts) == 0 {
		return
	}
	tx.exec(`INSERT INTO audit (at, policy, actor, action, namespace, task_id, tool, detail, terms)
		SELECT clock_timestamp(), $1, actor, action, namespace, task_id, tool, detail::json, string_to_array(nullif(terms, ''), ' ')::bigint[]
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
			AS a (actor, action, namespace, task_id, tool, detail, terms)`,
		tx.store.policy.Load().Digest,
		column(tx.acts, func(a act) string { return a.Actor }),
		column(tx.acts, func(a act) string { return a.Action }),
		column(tx.acts, func(a act) string { return string(a.Namespace) }),
		column(tx.acts, func(a act) string { return a.TaskID }),
		column(tx.acts, func(a act) string { return a.Tool }),
		column(tx.acts, func(a act) string { return a.detail }),
		column(tx.acts, func(a act) string { return a.terms }))
}
