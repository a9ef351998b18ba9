package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

// Visitor is what is known of a guest, or of an agent whom Memoria vouches for.
type Visitor struct {
	UserID string
	// Badge is a guest's key at Memoria, and Allowed what Memoria last allowed.
	Badge   string
	Allowed []core.Namespace
}

// Visitor returns a visitor, or ErrMissing.
func (r Reader) Visitor(ctx context.Context, userID string) (Visitor, error) {
	return one(ctx, r, pgx.RowToStructByPos[Visitor], `SELECT user_id, badge, allowed FROM visitors WHERE user_id = $1`, userID)
}

// Guests counts the guests.
func (r Reader) Guests(ctx context.Context) (int, error) {
	return one(ctx, r, pgx.RowTo[int], `SELECT count(*) FROM visitors WHERE starts_with(user_id, $1)`, core.GuestPrefix)
}

// PutVisitor stores a visitor, whose user exists.
func (tx *Tx) PutVisitor(visitor Visitor) {
	tx.exec(`INSERT INTO visitors (user_id, badge, allowed) VALUES ($1, $2, $3) ON CONFLICT (user_id) DO UPDATE SET badge = $2, allowed = $3`,
		visitor.UserID, visitor.Badge, append([]core.Namespace{}, visitor.Allowed...))
}

// PrincipalByKeyName returns a user as one of their keys narrows them, or ErrMissing.
func (r Reader) PrincipalByKeyName(ctx context.Context, userID, name string) (core.Principal, error) {
	hash, err := r.KeyHash(ctx, userID, name)
	if err != nil {
		return core.Principal{}, err
	}
	return r.Principal(ctx, hash)
}
