// Package auth authenticates callers, and lets admins manage users and their keys.
package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"

	"countersign/internal/core"
	"countersign/internal/store"
)

// Service holds users and keys.
type Service struct {
	store *store.Store
	log   *slog.Logger
	// failures bounds how fast strangers can make the audit log grow. Those beyond it are counted.
	failures   *rate.Limiter
	unrecorded atomic.Int64
	attempts   *attempts
}

// New returns a Service.
func New(db *store.Store, log *slog.Logger) *Service {
	return &Service{store: db, log: log, failures: rate.NewLimiter(1, 100), attempts: newAttempts()}
}

// A key has 130 random bits, so one fast hash is enough to make the stored form useless.
func newSecret() string { return core.KeyPrefix + rand.Text() }

func hash(secret string) string { return core.Digest("countersign key", secret) }

// Authenticate returns the caller that a key stands for. from is their address, for the audit log.
func (s *Service) Authenticate(ctx context.Context, secret, from string) (core.Principal, error) {
	if secret == "" {
		return core.Principal{}, core.Errorf(core.CodeUnauthenticated, "send a key in the header Authorization: Bearer KEY")
	}
	caller, err := s.store.Principal(ctx, hash(secret))
	switch {
	case errors.Is(err, store.ErrMissing):
		return core.Principal{}, s.refuse(ctx, from, secret, store.Detail{"note": "unknown key"}, ErrBadKey)
	case err != nil:
		return core.Principal{}, err
	case caller.Disabled:
		return core.Principal{}, s.refuse(ctx, from, secret, store.Detail{"note": "disabled user", "user": caller.ID}, ErrBadKey)
	}
	return caller, nil
}

func (s *Service) recordFailure(ctx context.Context, detail store.Detail) {
	if !s.failures.Allow() {
		s.unrecorded.Add(1)
		return
	}
	if missed := s.unrecorded.Swap(0); missed > 0 {
		detail["earlier_failures_not_recorded"] = missed
	}
	err := s.store.Audit(ctx, store.Act{Actor: core.System, Action: "signin.failed", Detail: detail})
	if err != nil {
		s.log.Warn("a failed sign-in could not be audited", "error", err)
	}
}

// IsKey reports whether text is a live key of this installation.
func (s *Service) IsKey(ctx context.Context, text string) (bool, error) {
	_, err := s.store.Principal(ctx, hash(text))
	if errors.Is(err, store.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}
