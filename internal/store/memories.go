package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Shelf is the memories that one user can recall in one namespace: their own, and the shared ones.
type Shelf struct {
	User      string
	Namespace core.Namespace
}

// KeptMemory is a memory as it is stored. Its Text is empty once it is forgotten.
type KeptMemory struct {
	core.Memory
	Namespace        core.Namespace
	Digest, RemoteID string
}

const (
	memoryColumns = `id, text, owner = '', author, created_at, namespace, digest, remote_id`
	onShelf       = ` FROM memories WHERE namespace = $1 AND owner = ANY (ARRAY[$2, '']) `
)

func (r Reader) memories(ctx context.Context, shelf Shelf, where string, args ...any) ([]KeptMemory, error) {
	return many(ctx, r, pgx.RowToStructByPos[KeptMemory], `SELECT `+memoryColumns+onShelf+where, append([]any{shelf.Namespace, shelf.User}, args...)...)
}

// Memories lists a shelf, newest first.
func (r Reader) Memories(ctx context.Context, shelf Shelf, paging Paging) (core.Page[core.Memory], error) {
	kept, err := r.memories(ctx, shelf, `AND text <> '' AND id < $3 ORDER BY id DESC LIMIT $4`, paging.before(), paging.Limit+1)
	return page(column(kept, func(m KeptMemory) core.Memory { return m.Memory }), paging, func(m core.Memory) string { return m.ID }), err
}

// MatchingMemories returns those that hold the phrase or any of the terms, the ones with most first.
// With unpushed, it looks only at those that Memoria has yet to be told.
func (r Reader) MatchingMemories(ctx context.Context, shelf Shelf, phrase string, terms []string, unpushed bool, limit int) ([]KeptMemory, error) {
	return r.memories(ctx, shelf, `AND text <> '' AND (terms && $4 OR strpos(text, $3) > 0) AND (NOT $5 OR push_at IS NOT NULL)
		ORDER BY (SELECT count(*) FROM unnest($4::text[]) term WHERE term = ANY (terms)) DESC, id DESC LIMIT $6`, phrase, terms, unpushed, limit)
}

// MemoriesLike returns those, forgotten or not, that have one of the digests, or one of the ids here or at Memoria.
func (r Reader) MemoriesLike(ctx context.Context, shelf Shelf, digests, ids []string) ([]KeptMemory, error) {
	return r.memories(ctx, shelf, `AND (digest = ANY ($3) OR id = ANY ($4) OR remote_id <> '' AND remote_id = ANY ($4))`, digests, ids)
}

func (m KeptMemory) owner() string {
	if m.Shared {
		return ""
	}
	return m.Author
}

// MemoryCount counts the memories that are kept beside this one.
func (r Reader) MemoryCount(ctx context.Context, beside KeptMemory) (int, error) {
	return one(ctx, r, pgx.RowTo[int], `SELECT count(*) FROM memories WHERE namespace = $1 AND owner = $2 AND text <> '' AND digest <> $3`,
		beside.Namespace, beside.owner(), beside.Digest)
}

// KeepMemory stores a memory, and returns it as stored. The same text is kept only once.
func (tx *Tx) KeepMemory(ctx context.Context, m KeptMemory, terms []string) (KeptMemory, error) {
	tx.exec(`INSERT INTO memories AS m (id, namespace, owner, author, digest, text, terms, created_at, push_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now())
		ON CONFLICT (namespace, owner, digest) DO UPDATE SET author = $4, text = $6, terms = $7, created_at = $8, push_at = coalesce(m.push_at, now())
			WHERE m.text = ''`,
		core.NewID(), m.Namespace, m.owner(), m.Author, m.Digest, m.Text, append([]string{}, terms...), tx.Now)
	return one(ctx, tx.Reader, pgx.RowToStructByPos[KeptMemory], `SELECT `+memoryColumns+` FROM memories WHERE namespace = $1 AND owner = $2 AND digest = $3`,
		m.Namespace, m.owner(), m.Digest)
}

// ForgetMemory erases a memory. It leaves no row unless Memoria has, or may be getting, a copy.
func (tx *Tx) ForgetMemory(id string, withMemoria bool) {
	tx.exec(`DELETE FROM memories WHERE id = $1 AND remote_id = '' AND NOT $2`, id, withMemoria)
	tx.exec(`UPDATE memories SET text = '', terms = '{}', push_at = coalesce(push_at, now()) WHERE id = $1`, id)
}

// DueMemory returns a memory that Memoria has yet to be told of and puts off its next turn, or returns ErrMissing.
func (r Reader) DueMemory(ctx context.Context, again time.Duration) (KeptMemory, error) {
	return one(ctx, r, pgx.RowToStructByPos[KeptMemory], `UPDATE memories SET push_at = now() + $1
		WHERE id = (SELECT id FROM memories WHERE push_at <= now() ORDER BY push_at LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING `+memoryColumns, again)
}

// MemoryPushed notes Memoria's id for a memory, which is due again if it has changed in the meantime.
func (tx *Tx) MemoryPushed(m KeptMemory, remoteID string) {
	tx.exec(`UPDATE memories SET remote_id = $2, push_at = CASE WHEN text <> $3 THEN now() END WHERE id = $1`, m.ID, remoteID, m.Text)
}
