package cli

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"countersign/examples"
	"countersign/internal/app"
	"countersign/internal/auth"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/skills"
)

//go:embed starter.toml
var starterTOML string

// starterApprover is the second person of a new installation.
const starterApprover = "approver"

var starterSkills = []string{"pay-vendor", "pay-list", "invoice-status"}

// starter returns the configuration of a new installation, as the file at path, and makes the folder of its ledger.
func starter(path string) (text []byte, cfg *config.Config, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	quoted, _ := core.Encode(strings.ReplaceAll(self, "${", "$${"))
	text = []byte(strings.Replace(starterTOML, "{{.}}", string(quoted), 1))
	if cfg, err = config.Parse(path, text); err != nil {
		return nil, nil, err
	}
	return text, cfg, os.MkdirAll(filepath.Join(cfg.Dir, "ledger"), 0o700)
}

// enrol adds a user whose key is kept in the data folder, unless they exist.
func enrol(ctx context.Context, data *app.Data, id, role string) error {
	user, err := data.Users.CreateUser(ctx, auth.Operator, auth.NewUser{ID: id, Roles: []string{role}, Namespaces: []core.Namespace{core.Everywhere}})
	if core.CodeOf(err) == core.CodeConflict {
		return nil
	} else if err != nil {
		return err
	}
	return app.KeepKey(data.Dir, id, user.Key)
}

// furnish gives a new installation an approver and the ledger's skills.
func furnish(ctx context.Context, data *app.Data) error {
	err := enrol(ctx, data, starterApprover, core.RoleApprover)
	for _, name := range starterSkills {
		if err == nil {
			_, err = data.Skills.Publish(ctx, auth.Operator, examples.Skills()[name], "")
		}
		for _, role := range []string{core.RoleAdmin, "finance"} {
			if err == nil {
				_, err = data.Skills.Install(ctx, auth.Operator, name, skills.Placement{Role: role})
			}
		}
	}
	return err
}

func (s *session) initCommand() *cobra.Command {
	return s.withConfigFlag(command("init", "Write a starter configuration, with an example ledger and an approver", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		path := cmp.Or(s.configPath, defaultConfig)
		if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s is already there, and was left as it is", path)
		}
		text, cfg, err := starter(path)
		if err != nil {
			return err
		}
		data, err := app.OpenData(ctx, s.appOptions(cfg, slog.LevelWarn))
		if err != nil {
			return err
		}
		defer data.Close()
		if err := furnish(ctx, data); err != nil {
			return err
		}
		// Last, so that an init which failed can be run again.
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return err
		}
		serve := []string{"serve"}
		if s.configPath != "" {
			serve = append(serve, "--config", s.configPath)
		}
		s.say(`Wrote %s, with an example ledger. The users admin and %s have their keys in %s.

Start the service:
  %s

In a second terminal, ask for a payment and confirm it:
  %s

In a third, approve it as the other person:
  %s`, path, starterApprover, s.dataDir, s.hint(serve...),
			s.hint("run", "--skill", "pay-vendor", "vendor=V-100"), s.hint("approvals", "--as", starterApprover))
		return nil
	}))
}
