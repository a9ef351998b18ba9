package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Said is a message that a user has sent before.
type Said struct {
	Name, Kind, TaskID string
	At                 time.Time
	// Acted is true if its task is still open, or may have changed something.
	Acted bool
	// Uncounted is true if it was a decision whose request is still open, as after a fault between the two.
	Uncounted bool
}

// LastSaid returns the newest message with a digest. If there is none, its TaskID is empty.
func (r Reader) LastSaid(ctx context.Context, digest string) (Said, error) {
	said, err := one(ctx, r, pgx.RowToStructByPos[Said], `SELECT c.name, m.kind, m.task_id, m.at,
			t.ended_at IS NULL OR EXISTS (SELECT FROM calls WHERE task_id = t.id AND risk <> 'read' AND attempt > 0),
			m.kind = 'reply' AND EXISTS (SELECT FROM requests WHERE id = m.request_id AND status = 'open')
		FROM (SELECT * FROM messages WHERE digest = $1 ORDER BY at DESC LIMIT 1) m
			JOIN conversations c ON c.id = m.conversation_id JOIN tasks t ON t.id = m.task_id`, digest)
	if errors.Is(err, ErrMissing) {
		return said, nil
	}
	return said, err
}

// AddEcho notes an exchange that a conversation's client now has in its transcript.
func (tx *Tx) AddEcho(conversationID, digest string) {
	tx.exec(`INSERT INTO echoes (conversation_id, digest, at) SELECT id, $2, $3 FROM conversations WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (conversation_id, digest) DO UPDATE SET at = $3`, conversationID, digest, tx.Now)
}

// Echoed returns the name of the conversation that last held the latest of a transcript's exchanges, or "".
func (r Reader) Echoed(ctx context.Context, digests []string) (string, error) {
	return one(ctx, r, pgx.RowTo[string], `SELECT coalesce((SELECT c.name FROM unnest($1::text[]) WITH ORDINALITY sent (digest, place),
			LATERAL (SELECT conversation_id FROM echoes WHERE digest = sent.digest ORDER BY at DESC LIMIT 1) e
			JOIN conversations c ON c.id = e.conversation_id
		ORDER BY place DESC LIMIT 1), '')`, digests)
}

// HoldsEchoes reports whether a conversation has had each of these exchanges.
func (r Reader) HoldsEchoes(ctx context.Context, conversationID string, digests []string) (bool, error) {
	return one(ctx, r, pgx.RowTo[bool], `SELECT $2::text[] <@ ARRAY(SELECT digest FROM echoes WHERE conversation_id = $1 AND digest = ANY ($2))`,
		conversationID, digests)
}
