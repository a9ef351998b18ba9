package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"countersign/internal/admin"
	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) killSwitchCommand() *cobra.Command {
	return family("killswitch", "Stop all calls, or those of a source or namespace",
		s.remote("status", "Show the switches that are on", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			return s.showSwitches(client.Get[admin.Degradation](ctx, api, "/api/admin/degrade"))
		}),
		s.flipCommand("on", "Pause tasks; no call is claimed once this returns", true),
		s.flipCommand("off", "Turn one switch off, and let its tasks resume", false),
	)
}

func (s *session) flipCommand(verb, short string, on bool) *cobra.Command {
	flip := admin.Flip{Enabled: on}
	cmd := s.remote(verb, short, cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		return s.showSwitches(client.Post[admin.Degradation](ctx, api, "/api/admin/killswitch", flip))
	})
	cmd.Flags().StringVar(&flip.Source, "source", "", "only this source")
	cmd.Flags().StringVar((*string)(&flip.Namespace), "namespace", "", "only this namespace and those below it")
	cmd.Flags().StringVarP(&flip.Reason, "reason", "m", "", "a note for the audit log")
	return cmd
}

func (s *session) showSwitches(report admin.Degradation, err error) error {
	return s.show(report, err, func() {
		for _, on := range report.Switches {
			s.say("ON for %s in %s, by %s since %s.", cmp.Or(on.Source, "every source"), on.Namespace, on.By, cell(on.Since))
		}
		if len(report.Switches) == 0 {
			s.say("No kill switch is on.")
		}
	})
}

func (s *session) quotaCommand() *cobra.Command {
	used := func(n int64, limit *int64) string {
		if limit == nil {
			return fmt.Sprint(n)
		}
		return fmt.Sprintf("%d/%d", n, *limit)
	}
	return family("quota", "Bound what a namespace may use",
		s.remote("list", "List quotas, with today's use", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			quotas, err := client.List[admin.QuotaReport](ctx, api, "/api/admin/quota", 0)
			return table(s, quotas, err, "NAMESPACE\tTOKENS\tCALLS\tTASKS", func(q admin.QuotaReport) []any {
				return []any{q.Namespace, used(q.Used.Tokens, q.DailyTokens), used(q.Used.Calls, q.DailyCalls), used(q.Active, q.Running)}
			})
		}),
		s.setQuotaCommand(),
	)
}

func (s *session) setQuotaCommand() *cobra.Command {
	var cmd *cobra.Command
	given := func(flag string) *int64 {
		if value, _ := cmd.Flags().GetInt64(flag); cmd.Flags().Changed(flag) {
			return &value
		}
		return nil
	}
	cmd = s.remote("set NAMESPACE", "Replace a namespace's quota; with no limits, remove it", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		quota := core.Quota{Namespace: core.Namespace(args[0]), DailyTokens: given("tokens"), DailyCalls: given("calls"), Running: given("tasks"), Rounds: given("rounds")}
		reply, err := client.Call[any](ctx, api, http.MethodPut, "/api/admin/quota", quota)
		return s.show(reply, err, func() { s.say("The quota of %s is replaced.", args[0]) })
	})
	cmd.Flags().Int64("tokens", 0, "model tokens a UTC day")
	cmd.Flags().Int64("calls", 0, "tool calls a UTC day")
	cmd.Flags().Int64("tasks", 0, "tasks running or paused at once")
	cmd.Flags().Int64("rounds", 0, "model rounds in one task")
	return cmd
}
