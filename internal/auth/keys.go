package auth

import (
	"cmp"
	"context"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// defaultKey is the name of the key that each user starts with.
const defaultKey = "default"

// NewKey describes a further key for a user, which may hold less than they do.
type NewKey struct {
	Name string `json:"name"`
	core.Scope
}

// Issued is a key with its secret.
type Issued struct {
	core.Key
	Secret string `json:"key" doc:"Shown only this once."`
}

// Keys lists a user's live keys.
func (s *Service) Keys(ctx context.Context, caller core.Principal, userID string) ([]core.Key, error) {
	if _, err := s.User(ctx, caller, userID); err != nil {
		return nil, err
	}
	return s.store.Keys(ctx, userID)
}

// CreateKey gives a user another key.
func (s *Service) CreateKey(ctx context.Context, caller core.Principal, userID string, wanted NewKey) (Issued, error) {
	if err := core.CheckName("key name", wanted.Name); err != nil {
		return Issued{}, err
	}
	for _, namespace := range wanted.Namespaces {
		if err := namespace.Check(); err != nil {
			return Issued{}, err
		}
	}
	return s.issue(ctx, caller, userID, "key.created", wanted.Name, &wanted.Scope)
}

// RotateKey replaces a key's secret. The old one stops working at once, and the key's tasks go on.
func (s *Service) RotateKey(ctx context.Context, caller core.Principal, userID, name string) (Issued, error) {
	return s.issue(ctx, caller, userID, "key.rotated", cmp.Or(name, defaultKey), nil)
}

func (s *Service) issue(ctx context.Context, caller core.Principal, userID, action, name string, scope *core.Scope) (Issued, error) {
	if err := mayIssue(caller); err != nil {
		return Issued{}, err
	}
	issued := Issued{Secret: newSecret()}
	err := s.store.Govern(ctx, func(tx *store.Tx) error {
		user, err := managed(ctx, tx.Reader, caller, userID)
		if err != nil {
			return err
		}
		issued.Key, err = putKey(ctx, tx, userID, name, scope, issued.Secret)
		auditUser(tx, caller, action, user, store.Detail{"key_id": issued.ID, "name": name, "scope": issued.Scope})
		return err
	})
	return issued, err
}

// mayIssue keeps a narrowed key from making itself a wider one.
func mayIssue(caller core.Principal) error {
	if caller.Scope.Narrows() {
		return core.Errorf(core.CodeForbidden, "a narrowed key cannot issue keys, since they could hold more than it does")
	}
	return nil
}

// putKey creates a key if given a scope. Otherwise it rotates one, or brings back the default key.
func putKey(ctx context.Context, tx *store.Tx, userID, name string, scope *core.Scope, secret string) (core.Key, error) {
	key, exists, err := findKey(ctx, tx, userID, name)
	switch {
	case err != nil:
		return key, err
	case exists && scope != nil:
		return key, core.Errorf(core.CodeConflict, "%s already has a key named %s", userID, name)
	case !exists && scope == nil && name != defaultKey:
		return key, noKey(userID, name)
	case !exists:
		key = core.Key{ID: core.NewID(), User: userID, Name: name, Scope: *cmp.Or(scope, &core.Scope{}), CreatedAt: tx.Now}
	}
	tx.PutKey(key, hash(secret))
	return key, nil
}

// RevokeKey ends a key for good. Its open tasks are denied at their next step.
func (s *Service) RevokeKey(ctx context.Context, caller core.Principal, userID, name string) (key core.Key, err error) {
	err = s.store.Govern(ctx, func(tx *store.Tx) error {
		user, err := managed(ctx, tx.Reader, caller, userID)
		if err != nil {
			return err
		}
		var exists bool
		switch key, exists, err = findKey(ctx, tx, userID, name); {
		case err != nil:
			return err
		case !exists:
			return noKey(userID, name)
		case key.ID == caller.KeyID:
			return core.Errorf(core.CodeConflict, "this is the key that you are using; rotate it instead")
		}
		key.Revoked = true
		tx.RevokeKey(key.ID)
		auditUser(tx, caller, "key.revoked", user, store.Detail{"key_id": key.ID, "name": name})
		return nil
	})
	return key, err
}

func findKey(ctx context.Context, tx *store.Tx, userID, name string) (key core.Key, exists bool, err error) {
	keys, err := tx.Keys(ctx, userID)
	if at := slices.IndexFunc(keys, func(key core.Key) bool { return key.Name == name }); at >= 0 {
		return keys[at], true, nil
	}
	return key, false, err
}

func noKey(userID, name string) error {
	return core.Errorf(core.CodeNotFound, "%s has no key named %.128q", userID, name)
}
