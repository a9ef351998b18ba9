package auth

import (
	"context"
	"errors"
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// providerKey names the key behind the sessions and tasks of a user who signs in through the
// provider. Nobody is told its secret.
const providerKey = "oidc"

// Why someone whom the provider vouches for is refused.
var (
	ErrNoAccess  = core.Errorf(core.CodeForbidden, "none of your groups has access, or your user is disabled")
	ErrNameTaken = core.Errorf(core.CodeConflict, "your name at the identity provider is missing, cannot be used, or belongs to another user")
)

// SignInByProvider ends a trip to the provider. It creates the user at first sight, and each time
// sets their roles and namespaces to what their groups give.
func (s *Service) SignInByProvider(ctx context.Context, provider *Provider, trip Trip, back Return, visit Visit) (session string, err error) {
	who, err := provider.identify(ctx, trip, back)
	if errors.Is(err, ErrProviderDown) {
		return "", err
	} else if err != nil {
		return "", s.refuse(ctx, visit.From, back.Code, store.Detail{"method": "oidc", "note": core.Shorten(err.Error(), 500)}, ErrNotVouched)
	}
	granted, leftOut := grant(provider.settings.Groups, who.groups)
	if len(leftOut) > 0 {
		s.log.Warn("groups were left out, as with earlier ones they would give a role over a namespace that no group does", "user", who.name, "groups", leftOut)
	}
	// A refusal must still commit the loss of a user's roles.
	var refusal error
	err = s.store.Govern(ctx, func(tx *store.Tx) error {
		user, err := enrol(ctx, tx, who, granted)
		if errors.Is(err, ErrNoAccess) || errors.Is(err, ErrNameTaken) {
			refusal = err
			return nil
		} else if err != nil {
			return err
		}
		keyHash, err := providerKeyHash(ctx, tx, user.ID)
		if err == nil {
			session, err = openSession(ctx, tx, keyHash, "oidc", visit)
		}
		return err
	})
	if err == nil && refusal != nil {
		s.recordFailure(ctx, store.Detail{
			"method": "oidc", "from": visit.From, "note": refusal.Error(), "user": core.Shorten(who.name, 200), "subject": core.Shorten(who.subject, 255),
		})
		return "", refusal
	}
	return session, err
}

// enrol finds a user by issuer and subject alone. A name only ever labels a new one.
func enrol(ctx context.Context, tx *store.Tx, who identity, granted core.User) (core.User, error) {
	before, err := tx.UserAt(ctx, who.issuer, who.subject)
	if errors.Is(err, store.ErrMissing) {
		return register(ctx, tx, who, granted)
	} else if err != nil {
		return before, err
	}
	user, admitted := before, len(granted.Namespaces) > 0
	if admitted {
		user.Roles, user.Namespaces = granted.Roles, granted.Namespaces
	} else {
		user.Roles = []string{}
		tx.EndPasses(user.ID)
	}
	if !slices.Equal(user.Roles, before.Roles) || !slices.Equal(user.Namespaces, before.Namespaces) {
		tx.UpdateUser(user)
		auditUser(tx, Operator, "user.changed", user, store.Detail{"before": before, "issuer": who.issuer})
	}
	if !admitted || user.Disabled {
		return user, ErrNoAccess
	}
	return user, nil
}

func register(ctx context.Context, tx *store.Tx, who identity, user core.User) (core.User, error) {
	if user.ID = who.name; len(user.Namespaces) == 0 {
		return user, ErrNoAccess
	}
	if core.CheckName("user id", user.ID) != nil {
		return user, ErrNameTaken
	}
	if err := tx.AddUser(ctx, user); core.CodeOf(err) == core.CodeConflict {
		return user, ErrNameTaken
	} else if err != nil {
		return user, err
	}
	tx.AddIdentity(who.issuer, who.subject, user.ID)
	auditUser(tx, Operator, "user.created", user, store.Detail{"issuer": who.issuer, "subject": who.subject})
	return user, nil
}

func providerKeyHash(ctx context.Context, tx *store.Tx, userID string) (string, error) {
	keyHash, err := tx.KeyHash(ctx, userID, providerKey)
	if !errors.Is(err, store.ErrMissing) {
		return keyHash, err
	}
	secret := newSecret()
	_, err = putKey(ctx, tx, userID, providerKey, &core.Scope{}, secret)
	return hash(secret), err
}
