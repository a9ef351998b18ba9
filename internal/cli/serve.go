package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"countersign/internal/app"
	"countersign/internal/auth"
	"countersign/internal/config"
)

const (
	defaultConfig = "agent.toml"
	defaultData   = "data"
)

func (s *session) withConfigFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&s.configPath, "config", "", "the configuration `file` (default "+defaultConfig+")")
	return cmd
}

// loadConfig does without a file only if none was named.
func (s *session) loadConfig() (*config.Config, error) {
	cfg, err := config.Load(cmp.Or(s.configPath, defaultConfig))
	if errors.Is(err, fs.ErrNotExist) && s.configPath == "" {
		return config.Default(), nil
	}
	if err == nil {
		err = app.CheckPolicy(cfg)
	}
	if err != nil {
		return nil, usage("%v", err)
	}
	return cfg, nil
}

func (s *session) appOptions(cfg *config.Config, level slog.Level) app.Options {
	options := &slog.HandlerOptions{Level: level}
	var log slog.Handler = slog.NewTextHandler(s.err, options)
	if s.json {
		log = slog.NewJSONHandler(s.err, options)
	}
	return app.Options{Config: cfg, DataDir: s.dataDir, AdminKey: os.Getenv(auth.AdminKeyVariable), StartTemporal: s.startTemporal, Log: log}
}

func (s *session) serveCommand() *cobra.Command {
	var role string
	cmd := command("serve", "Run the service", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		cfg, err := s.loadConfig()
		if err != nil {
			return err
		}
		options := s.appOptions(cfg, slog.LevelInfo)
		options.Role = app.Role(role)
		reloadOnHangup := catchHangups(ctx)
		service, err := app.Start(ctx, options)
		if err != nil {
			return err
		}
		defer service.Close()
		s.say("Countersign is ready.\n  API       %s\n  Postgres  %s\n  Temporal  %s", service.URL, service.Postgres, service.Temporal)
		if service.AdminKeyFile != "" {
			s.say("The key of the user admin is in %s.", service.AdminKeyFile)
		}
		// Only on a terminal: a log would keep the link, and others read logs.
		if s.screen {
			if link, err := service.FirstLink(ctx); err != nil {
				return err
			} else if link != "" {
				s.say("Sign in with this link, which works once, within %.0f minutes:\n  %s", auth.LinkLife.Minutes(), link)
			}
		}
		go reloadOnHangup(service)
		return service.Wait(ctx)
	})
	cmd.Flags().StringVar(&role, "role", string(app.RoleAll), "all, api or worker")
	return s.withConfigFlag(cmd)
}

// catchHangups keeps SIGHUP from ending a service that is still starting. The function that it returns acts on them.
func catchHangups(ctx context.Context) (reload func(*app.App)) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return func(service *app.App) {
		for {
			select {
			case <-hangups:
				service.Reload()
			case <-ctx.Done():
				return
			}
		}
	}
}
