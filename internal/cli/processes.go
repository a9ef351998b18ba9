package cli

import (
	"context"

	"github.com/spf13/cobra"

	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) reloadCommand() *cobra.Command {
	return s.remote("reload", "Have every process read its configuration again", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		process, err := client.Post[core.Process](ctx, api, "/api/admin/reload", nil)
		return s.show(process, err, func() {
			s.say("Reloaded, with the policy %.12s. Other processes follow; `countersign processes` shows them.", process.Policy)
		})
	})
}

func (s *session) processesCommand() *cobra.Command {
	return s.remote("processes", "List the running processes", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		all, err := client.List[core.Process](ctx, api, "/api/admin/processes", 0)
		return table(s, all, err, "ROLE\tHOST\tPID\tSTARTED\tPOLICY\tREFUSED RELOAD", func(p core.Process) []any {
			return []any{p.Role, p.Host, p.PID, p.StartedAt, core.Prefix(p.Policy, 12), p.ReloadError}
		})
	})
}
