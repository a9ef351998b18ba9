package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// LinkLife is how long a one-time sign-in link works.
	LinkLife = 15 * time.Minute
	// signedInSetting is set once anyone has signed in with a browser.
	signedInSetting = "signed_in"
)

// Visit describes a browser that is signing in.
type Visit struct {
	// From is its address, and Life how long its session lasts.
	From string
	Life time.Duration
}

// Why a browser is refused.
var (
	ErrBadKey    = core.Errorf(core.CodeUnauthenticated, "the key is not valid: it is mistyped, rotated or revoked, or its user is disabled")
	ErrBadLink   = core.Errorf(core.CodeUnauthenticated, "the link has been used or has expired")
	ErrNoSession = core.Errorf(core.CodeUnauthenticated, "your session has ended; sign in again")
)

// passHash differs from a key's, so that neither can be used as the other.
func passHash(secret string) string { return core.Digest("countersign pass", secret) }

// SignIn trades a key for the secret of a session, which holds exactly the key's rights.
func (s *Service) SignIn(ctx context.Context, key string, visit Visit) (session string, err error) {
	if _, err := s.Authenticate(ctx, key, visit.From); err != nil {
		return "", err
	}
	err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
		session, err = openSession(ctx, tx, hash(key), "key", visit)
		return err
	})
	return session, err
}

// SignInByLink uses up the code of a one-time link.
func (s *Service) SignInByLink(ctx context.Context, code string, visit Visit) (session string, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		keyHash, err := tx.TakePass(ctx, store.PassLink, passHash(code))
		if err == nil {
			session, err = openSession(ctx, tx, keyHash, "link", visit)
		}
		return err
	})
	if errors.Is(err, store.ErrMissing) || errors.Is(err, ErrBadKey) {
		return "", s.refuse(ctx, visit.From, code, store.Detail{"note": "used or unknown link"}, ErrBadLink)
	}
	return session, err
}

func openSession(ctx context.Context, tx *store.Tx, keyHash, method string, visit Visit) (string, error) {
	caller, err := tx.Principal(ctx, keyHash)
	if errors.Is(err, store.ErrMissing) || err == nil && caller.Disabled {
		return "", ErrBadKey
	} else if err != nil {
		return "", err
	}
	secret := rand.Text()
	tx.AddPass(store.PassSession, passHash(secret), caller.ID, keyHash, visit.Life)
	tx.SetSetting(signedInSetting, "yes")
	auditSession(tx, caller, "signin.succeeded", store.Detail{"method": method, "from": visit.From})
	return secret, nil
}

func auditSession(tx *store.Tx, caller core.Principal, action string, detail store.Detail) {
	act := store.Act{Actor: caller.ID, Action: action, Detail: detail}
	if detail["key_id"] = caller.KeyID; len(caller.Namespaces) > 0 {
		act.Namespace = core.Above(caller.Namespaces)
	}
	tx.Audit(act)
}

// Resume returns the caller behind a session, with the rights that they hold now.
func (s *Service) Resume(ctx context.Context, session string) (core.Principal, error) {
	caller, err := s.store.PrincipalOfSession(ctx, passHash(session))
	if errors.Is(err, store.ErrMissing) {
		return caller, ErrNoSession
	}
	return caller, err
}

// SignOut ends a session, if it has not ended yet. The tasks that it submitted go on.
func (s *Service) SignOut(ctx context.Context, session string) error {
	caller, err := s.Resume(ctx, session)
	if err == nil {
		err = s.store.Write(ctx, func(tx *store.Tx) error {
			auditSession(tx, caller, "signin.ended", store.Detail{})
			_, err := tx.TakePass(ctx, store.PassSession, passHash(session))
			return err
		})
	}
	if errors.Is(err, ErrNoSession) || errors.Is(err, store.ErrMissing) {
		return nil
	}
	return err
}

// FirstLink returns the code of a link that signs the admin in once. It returns none after anyone has signed in.
func (s *Service) FirstLink(ctx context.Context) (code string, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		if signedIn, err := tx.Setting(ctx, signedInSetting); err != nil || signedIn != "" {
			return err
		}
		keyHash, err := tx.KeyHash(ctx, AdminID, defaultKey)
		if err == nil {
			code = rand.Text()
			tx.AddPass(store.PassLink, passHash(code), AdminID, keyHash, LinkLife)
		}
		return err
	})
	if errors.Is(err, store.ErrMissing) {
		return "", nil
	}
	return code, err
}
