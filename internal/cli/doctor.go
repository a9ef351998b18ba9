package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"countersign/internal/admin"
	"countersign/internal/app"
	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) doctorCommand() *cobra.Command {
	return s.withConfigFlag(command("doctor", "Check the configuration, with its database, models and sources", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		cfg, err := s.loadConfig()
		if err != nil {
			return err
		}
		findings := app.Examine(ctx, cfg, s.dataDir, s.runningSources(ctx))
		err = s.show(findings, nil, func() {
			for _, finding := range findings {
				s.say("%-4s  %s: %s", finding.Grade, finding.Part, finding.Text)
			}
		})
		failed := slices.ContainsFunc(findings, func(finding app.Finding) bool { return finding.Grade == app.GradeFail })
		return verdict(!failed, err)
	}))
}

// runningSources asks the service on the data folder, if there is one, what it has started.
func (s *session) runningSources(ctx context.Context) []core.SourceHealth {
	api, err := s.connect()
	if err != nil || !s.isLocal(api) {
		return nil
	}
	report, _ := client.Get[admin.Degradation](ctx, api, "/api/admin/degrade")
	return report.Sources
}
