package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"countersign/internal/audit"
	"countersign/internal/client"
	"countersign/internal/core"
)

func (s *session) auditCommand() *cobra.Command {
	return family("audit", "Search and verify the audit log, and export evidence",
		s.searchAuditCommand(),
		s.verifyAuditCommand(),
		s.evidenceCommand(),
		s.acknowledgeCommand(),
		s.auditKeyCommand(),
	)
}

func (s *session) searchAuditCommand() *cobra.Command {
	var q audit.Query
	var limit int
	cmd := s.remote("search", "List audit events, newest first; --json gives their details whole", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		events, err := client.List[core.AuditEvent](ctx, api, client.Query("/api/admin/audit",
			"task_id", q.TaskID, "actor", q.Actor, "action", q.Action, "tool", q.Tool, "value", q.Value, "since", q.Since, "until", q.Until), limit)
		return table(s, events, err, "EVENT\tAT\tACTOR\tACTION\tTASK\tTOOL\tDETAIL", func(e core.AuditEvent) []any {
			return []any{e.ID, e.At, e.Actor, e.Action, e.TaskID, e.Tool, e.Detail}
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&q.TaskID, "task", "", "only this task's")
	flags.StringVar(&q.Actor, "actor", "", "only this `user`'s")
	flags.StringVar(&q.Action, "action", "", "only this action, such as request.voted")
	flags.StringVar(&q.Tool, "tool", "", "only this tool, as SOURCE.TOOL or bare")
	flags.StringVar(&q.Value, "value", "", "only calls with this string or number in their arguments")
	flags.StringVar(&q.Since, "since", "", "from this day (YYYY-MM-DD, UTC) or RFC 3339 time")
	flags.StringVar(&q.Until, "until", "", "to the end of this day, or before this time")
	flags.IntVar(&limit, "limit", 50, "the most to list; 0 for all")
	return cmd
}

func (s *session) verifyAuditCommand() *cobra.Command {
	var key string
	cmd := command("verify [FILE]", "Check the service's whole log, or an evidence bundle offline", cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return s.verifyEvidence(args[0], key)
		} else if key != "" {
			return usage("--key is for a bundle; give its file")
		}
		api, err := s.connect()
		if err != nil {
			return err
		}
		return s.showLogReport(client.Get[audit.LogReport](ctx, api, "/api/admin/audit/verify"))
	})
	cmd.Flags().StringVar(&key, "key", "", "the public key or fingerprint that must have signed the bundle")
	// An unset variable in a script must not turn the check off.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("key") && key == "" {
			return usage("--key is empty")
		}
		return nil
	}
	return cmd
}

func (s *session) showLogReport(report audit.LogReport, err error) error {
	return verdict(report.OK, s.show(report, err, func() {
		s.sayProblems("The audit log", report.OK, report.Problems)
		s.say("%s under %s; %d not sealed yet.", core.Count(int(report.Events), "event"), core.Count(int(report.Seals), "seal"), report.Pending)
		s.say("Key %s, head %s.", report.Key.Fingerprint, report.Head)
	}))
}

func (s *session) sayProblems(what string, ok bool, problems []audit.LogProblem) {
	switch {
	case !ok:
		s.say("%s FAILS verification.", what)
	case len(problems) > 0:
		s.say("%s verifies, apart from what has been acknowledged.", what)
	default:
		s.say("%s verifies.", what)
	}
	for _, problem := range problems {
		s.say("  %s", core.Printable(problem.ID+"  "+problem.Message))
		if said := problem.Acknowledged; said != nil {
			s.say("    %s", core.Printable(fmt.Sprintf("acknowledged by %s on %s: %s", said.By, cell(said.At), said.Reason)))
		}
	}
}

func (s *session) acknowledgeCommand() *cobra.Command {
	var excuse audit.Excuse
	cmd := s.remote("acknowledge PROBLEM...", "Explain problems that verify reports, as after a restore", cobra.MinimumNArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		excuse.Problems = args
		return s.showLogReport(client.Post[audit.LogReport](ctx, api, "/api/admin/audit/acknowledge", excuse))
	})
	cmd.Flags().StringVarP(&excuse.Reason, "reason", "m", "", "what happened; it is shown with the problems from now on")
	_ = cmd.MarkFlagRequired("reason")
	return cmd
}

func (s *session) auditKeyCommand() *cobra.Command {
	showKeys := func(keys []audit.SigningKey, err error) error {
		return table(s, keys, err, "FINGERPRINT\tPUBLIC KEY", func(key audit.SigningKey) []any { return []any{key.Fingerprint, key.PublicKey} })
	}
	var trust []string
	rotate := command("rotate FILE", "Put a new signing key at the top of a key file; the old ones stay trusted", cobra.ExactArgs(1), func(_ context.Context, args []string) error {
		key, err := audit.Rotate(args[0], trust...)
		return showKeys([]audit.SigningKey{key}, err)
	})
	rotate.Flags().StringArrayVar(&trust, "trust", nil, "also trust the seals of this public `key`, whose private half is lost")
	return family("key", "Show or rotate the keys that seal the log",
		s.remote("list", "List the trusted public keys; the first one signs", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
			return showKeys(client.List[audit.SigningKey](ctx, api, "/api/admin/audit/keys", 0))
		}),
		rotate,
	)
}
