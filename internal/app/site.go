package app

import (
	"context"
	"os"
	"strings"

	"countersign/api"
	"countersign/internal/auth"
)

func (a *App) site() api.Site {
	cfg := a.opts.Config
	machine, _ := os.Hostname()
	return api.Site{
		PublicURL: cfg.PublicURL, Hosts: []string{strings.ToLower(cfg.Host), strings.ToLower(machine)},
		CORSOrigins: cfg.CORSOrigins, SessionLife: cfg.SessionLife.Duration, Provider: auth.NewProvider(cfg.OIDC),
	}
}

// FirstLink returns a link that signs the admin in once, or "" after anyone has signed in with a browser.
func (a *App) FirstLink(ctx context.Context) (string, error) {
	if a.opts.Role == RoleWorker {
		return "", nil
	}
	code, err := a.Users.FirstLink(ctx)
	if err != nil || code == "" {
		return "", err
	}
	return api.SignInLink(a.PublicURL(), code), nil
}
