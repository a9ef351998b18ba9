package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/bench/world"
	"countersign/internal/client"
	"countersign/internal/embedded/postgres"
)

// A stage is one Postgres, on which the systems take turns.
type stage struct {
	options
	// dir is not in the system's temporary folder, which may be held in memory and would make commits free.
	dir      string
	postgres *postgres.Server
}

func openStage(ctx context.Context, opts options) (*stage, error) {
	if err := os.MkdirAll(opts.out, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(opts.out, "data-")
	if err != nil {
		return nil, err
	}
	server, err := postgres.Start(ctx, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &stage{options: opts, dir: dir, postgres: server}, nil
}

func (s *stage) close() {
	if err := errors.Join(s.postgres.Stop(), os.RemoveAll(s.dir)); err != nil {
		log.Print(err)
	}
}

func (s *stage) logFile(of system) string { return filepath.Join(s.out, of.name+".log") }

// sql runs a statement, and scans its row if there is anything to scan into.
func (s *stage) sql(ctx context.Context, statement string, into ...any) error {
	conn, err := pgx.Connect(ctx, s.postgres.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if len(into) > 0 {
		return conn.QueryRow(ctx, statement).Scan(into...)
	}
	_, err = conn.Exec(ctx, statement)
	return err
}

// visit gives a system an empty database, and runs each of its cases once. It leaves nothing behind
// that could work during the next system's turn.
func (s *stage) visit(ctx context.Context, who system, found results) error {
	cases := s.casesOf(who)
	if len(cases) == 0 {
		return nil
	}
	if err := s.postgres.EnsureDatabase(ctx, who.name); err != nil {
		return err
	}
	if err := s.runCases(ctx, who, cases, found); err != nil {
		return err
	}
	return s.sql(ctx, "DROP DATABASE "+who.name+" WITH (FORCE)")
}

// casesOf lists the chosen cases as a system runs them, each once.
func (s *stage) casesOf(who system) []scenario {
	return slices.DeleteFunc(slices.Clone(scenarios), func(c scenario) bool {
		return !slices.ContainsFunc(s.cases, func(chosen scenario) bool { return caseFor(who.name, chosen.name) == c.name })
	})
}

func (s *stage) runCases(ctx context.Context, who system, cases []scenario, found results) (err error) {
	d := &driver{options: s.options, ours: who.name == ours, jit: who.jit, model: &world.Model{}, ledger: world.NewLedger()}
	routes := http.NewServeMux()
	routes.Handle("POST /v1/chat/completions", d.model)
	routes.Handle("POST /mcp", d.ledger)
	outside := httptest.NewServer(routes)
	defer outside.Close()

	command, adminKey := who.command, rand.Text()
	if d.ours {
		command = slices.Concat(command, []string{"--data", filepath.Join(s.dir, rand.Text())})
	}
	d.process, err = launch(ctx, command, s.logFile(who), "COUNTERSIGN_ADMIN_KEY="+adminKey, "LANGSMITH_TRACING=false",
		"DATABASE_URL="+s.postgres.URL(who.name), "MODEL_URL="+outside.URL+"/v1", "MCP_URL="+outside.URL+"/mcp")
	if err != nil {
		return err
	}
	defer d.process.stop()
	if err := d.enrol(ctx, client.Client{URL: d.process.url, Key: adminKey}); err != nil {
		return err
	}
	for _, c := range cases {
		measured, err := c.run(ctx, d)
		if err := cmp.Or(d.ledger.Fault(), err); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		log.Printf("%-15s %-9s %s", who.title, c.name, summarise([]trial{measured}))
		found.add(who.name, c.name, measured)
	}
	return nil
}
