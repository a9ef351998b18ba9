package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"countersign/internal/core"
)

const (
	userColumns = `u.id, u.roles, u.namespaces, u.disabled`
	keyColumns  = `k.id, k.user_id, k.name, k.scope, k.revoked, k.created_at`
)

// User returns a user, or ErrMissing.
func (r Reader) User(ctx context.Context, id string) (core.User, error) {
	return one(ctx, r, pgx.RowToStructByPos[core.User], `SELECT `+userColumns+` FROM users u WHERE id = $1`, id)
}

// Users lists, by id, the users all of whose namespaces lie within the given ones.
func (r Reader) Users(ctx context.Context, within []core.Namespace, paging Paging) (core.Page[core.User], error) {
	users, err := many(ctx, r, pgx.RowToStructByPos[core.User], `SELECT `+userColumns+` FROM users u
		WHERE id > $2 AND NOT EXISTS (SELECT FROM unnest(u.namespaces) namespace WHERE NOT covers($1, namespace))
		ORDER BY id LIMIT $3`, within, paging.Cursor, paging.Limit+1)
	return page(users, paging, func(user core.User) string { return user.ID }), err
}

// UsersWithRole returns the users who hold a role anywhere.
func (r Reader) UsersWithRole(ctx context.Context, role string) ([]core.User, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.User], `SELECT `+userColumns+` FROM users u WHERE roles @> ARRAY[$1] ORDER BY id`, role)
}

// AddUser creates a user.
func (tx *Tx) AddUser(ctx context.Context, user core.User) error {
	_, err := one(ctx, tx.Reader, pgx.RowTo[string], `INSERT INTO users (id, roles, namespaces, disabled) VALUES ($1, $2, $3, $4)
		ON CONFLICT DO NOTHING RETURNING id`, user.ID, user.Roles, user.Namespaces, user.Disabled)
	if errors.Is(err, ErrMissing) {
		return core.Errorf(core.CodeConflict, "user %s already exists, perhaps in another letter case", user.ID)
	}
	return err
}

// UpdateUser changes a user. Their open tasks lose for good any role that they lose.
func (tx *Tx) UpdateUser(user core.User) {
	tx.exec(`UPDATE users SET roles = $2, namespaces = $3, disabled = $4 WHERE id = $1`, user.ID, user.Roles, user.Namespaces, user.Disabled)
	tx.exec(`UPDATE tasks SET roles = ARRAY(SELECT unnest(roles) INTERSECT SELECT unnest($2::text[]))
		WHERE requester = $1 AND status IN ('running', 'waiting', 'paused', 'failed') AND NOT roles <@ $2`, user.ID, user.Roles)
	if user.Disabled {
		tx.EndPasses(user.ID)
	}
}

// Principal returns the caller that a key's hash stands for, or ErrMissing.
func (r Reader) Principal(ctx context.Context, hash string) (core.Principal, error) {
	return r.principal(ctx, `k.hash = $1`, hash)
}

// PrincipalOfKey is Principal by the key's id.
func (r Reader) PrincipalOfKey(ctx context.Context, keyID string) (core.Principal, error) {
	return r.principal(ctx, `k.id = $1`, keyID)
}

func (r Reader) principal(ctx context.Context, where, value string) (core.Principal, error) {
	return one(ctx, r, func(row pgx.CollectableRow) (p core.Principal, err error) {
		err = row.Scan(&p.ID, &p.Roles, &p.Namespaces, &p.Disabled, &p.KeyID, &p.Scope)
		p.User = p.Scope.Narrow(p.User)
		return p, err
	}, `SELECT `+userColumns+`, k.id, k.scope FROM keys k JOIN users u ON u.id = k.user_id WHERE NOT k.revoked AND `+where, value)
}

// Keys returns a user's keys, oldest first.
func (r Reader) Keys(ctx context.Context, userID string) ([]core.Key, error) {
	return many(ctx, r, pgx.RowToStructByPos[core.Key], `SELECT `+keyColumns+` FROM keys k WHERE user_id = $1 AND NOT revoked ORDER BY id`, userID)
}

// PutKey creates a key, or gives an existing one a new secret.
func (tx *Tx) PutKey(key core.Key, hash string) {
	tx.exec(`INSERT INTO keys (id, user_id, name, scope, created_at, hash) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET hash = $6`, key.ID, key.User, key.Name, key.Scope, key.CreatedAt, hash)
}

// RevokeKey ends a key, and with it the rights of the tasks that it started.
func (tx *Tx) RevokeKey(id string) { tx.exec(`UPDATE keys SET revoked = true WHERE id = $1`, id) }
