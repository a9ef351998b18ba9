package embedded

import (
	"context"
	"crypto/tls"
	"log/slog"
)

// TemporalOptions says what an in-process Temporal server must provide.
type TemporalOptions struct {
	// DatabaseURL is the application's own database. Temporal keeps its tables in schemas of their own there.
	DatabaseURL string
	Namespace   string
	// SearchAttributes are registered as keywords.
	SearchAttributes []string
	Logger           *slog.Logger
}

// Temporal is a running in-process Temporal server.
type Temporal struct {
	// Address is the frontend's host and port, on loopback.
	Address string
	// TLS holds the only certificate that the server admits.
	TLS *tls.Config
	// Stop ends the server. Stop workers before it, and Postgres after it.
	Stop func()
	// Failed receives the reason if the server ends by itself. The service cannot work without it.
	Failed <-chan error
}

// StartTemporal starts a Temporal server. The context bounds only the start.
// It is injected by main, so that no other package has to link the server.
type StartTemporal func(context.Context, TemporalOptions) (*Temporal, error)
