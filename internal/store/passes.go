package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// PassKind says what a pass is good for.
type PassKind string

// Kinds of pass.
const (
	PassSession PassKind = "session"
	PassLink    PassKind = "link"
)

// maxPasses is how many passes one user holds. A further one ends the oldest.
const maxPasses = 50

// AddPass lets the holder of a secret act as the key with keyHash does, for a while.
func (tx *Tx) AddPass(kind PassKind, hash, userID, keyHash string, life time.Duration) {
	tx.exec(`DELETE FROM passes WHERE user_id = $1 AND hash NOT IN (
		SELECT hash FROM passes WHERE user_id = $1 AND expires_at > now() ORDER BY expires_at DESC LIMIT $2)`, userID, maxPasses-1)
	tx.exec(`INSERT INTO passes (hash, kind, key_hash, user_id, expires_at) VALUES ($1, $2, $3, $4, now() + $5)`, hash, kind, keyHash, userID, life)
}

// PrincipalOfSession is Principal by the hash of a session's secret.
func (r Reader) PrincipalOfSession(ctx context.Context, hash string) (core.Principal, error) {
	return r.principal(ctx, `NOT u.disabled AND k.hash = (SELECT key_hash FROM passes WHERE hash = $1 AND kind = 'session' AND expires_at > now())`, hash)
}

// TakePass ends a pass, and returns the hash of its key, or ErrMissing.
func (tx *Tx) TakePass(ctx context.Context, kind PassKind, hash string) (string, error) {
	return one(ctx, tx.Reader, pgx.RowTo[string], `DELETE FROM passes WHERE hash = $1 AND kind = $2 AND expires_at > now() RETURNING key_hash`, hash, kind)
}

// EndPasses signs a user out everywhere, and voids the decision tokens that they have not used.
func (tx *Tx) EndPasses(userID string) {
	tx.exec(`DELETE FROM passes WHERE user_id = $1`, userID)
	tx.exec(`DELETE FROM decision_tokens WHERE voter = $1 AND used_by IS NULL`, userID)
}

// KeyHash returns the hash of a user's live key, or ErrMissing.
func (r Reader) KeyHash(ctx context.Context, userID, name string) (string, error) {
	return one(ctx, r, pgx.RowTo[string], `SELECT hash FROM keys WHERE user_id = $1 AND name = $2 AND NOT revoked`, userID, name)
}

// UserAt returns the user whom an OIDC provider knows as subject, or ErrMissing.
func (r Reader) UserAt(ctx context.Context, issuer, subject string) (core.User, error) {
	return one(ctx, r, pgx.RowToStructByPos[core.User], `SELECT `+userColumns+` FROM identities i JOIN users u ON u.id = i.user_id
		WHERE i.issuer = $1 AND i.subject = $2`, issuer, subject)
}

// AddIdentity ties a new user to who they are at a provider.
func (tx *Tx) AddIdentity(issuer, subject, userID string) {
	tx.exec(`INSERT INTO identities (issuer, subject, user_id) VALUES ($1, $2, $3)`, issuer, subject, userID)
}
