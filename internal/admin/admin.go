// Package admin is what admins decide at run time, apart from users and skills: which tool
// definitions to trust, the kill switch and quotas. It also shows anyone the tools that they hold.
package admin

import (
	"context"
	"log/slog"
	"sync"

	"countersign/boundary"
	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/store"
)

// Service governs one installation.
type Service struct {
	store  *store.Store
	policy *boundary.Policy
	users  *auth.Service
	log    *slog.Logger
	// Health reports on each source. It is set once the sources, which report to this Service, exist.
	Health func() []core.SourceHealth

	mu sync.Mutex
	// broken says, by source, why some of its tools were left out.
	broken map[string][]string
}

// New returns a Service.
func New(db *store.Store, policy *boundary.Policy, users *auth.Service, log *slog.Logger) *Service {
	return &Service{store: db, policy: policy, users: users, log: log, broken: map[string][]string{}}
}

func (s *Service) catalog(ctx context.Context, db store.Reader) (*boundary.Catalog, error) {
	authority, err := db.Authority(ctx)
	if err != nil {
		return nil, err
	}
	return s.policy.Catalog(authority), nil
}
