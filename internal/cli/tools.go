package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"countersign/internal/admin"
	"countersign/internal/client"
	"countersign/internal/core"
)

const quarantined = "/api/admin/tools?state=" + admin.StateQuarantined

func (s *session) toolsCommand() *cobra.Command {
	var namespace string
	list := s.remote("list", "List the tools that you can use", cobra.NoArgs, func(ctx context.Context, api client.Client, _ []string) error {
		tools, err := client.List[admin.UsableTool](ctx, api, client.Query("/api/tools?limit=1000", "namespace", namespace), 0)
		return table(s, tools, err, "TOOL\tRISK\tDESCRIPTION", func(t admin.UsableTool) []any { return []any{t.Name, t.Risk, firstLine(t.Description)} })
	})
	list.Flags().StringVar(&namespace, "namespace", "", "only those in reach of this namespace")
	return family("tools", "List tools, explain what a call would need, and review changed tools", list,
		s.explainCommand(),
		s.remote("sources", "Show each source's health", cobra.NoArgs, s.listSources),
		s.remote("diff [TOOL]", "Show how the quarantined tools have changed", cobra.MaximumNArgs(1), s.diffTools),
		s.acceptCommand(),
	)
}

func (s *session) listSources(ctx context.Context, api client.Client, _ []string) error {
	report, err := client.Get[admin.Degradation](ctx, api, "/api/admin/degrade")
	var problems []string
	err = table(s, report.Sources, err, "SOURCE\tSTATE\tMCP", func(h core.SourceHealth) []any {
		state := "up"
		if h.Unhealthy {
			state = "out"
		} else if h.LastError != "" {
			state = "failing"
		}
		for _, problem := range append(h.Broken, h.LastError) {
			if problem != "" {
				problems = append(problems, h.Name+": "+core.Printable(problem))
			}
		}
		return []any{h.Name, state, h.Protocol}
	})
	// Below the table, which would cut them short.
	for _, problem := range problems {
		s.say("%s", problem)
	}
	return err
}

func (s *session) explainCommand() *cobra.Command {
	var question admin.Question
	cmd := s.remote("explain TOOL [KEY=VALUE...]", "Say what would happen to a call, and why, without sending it", cobra.MinimumNArgs(1),
		func(ctx context.Context, api client.Client, args []string) (err error) {
			if question.Args, err = s.readParams(args[1:], argumentSchemas(ctx, api, args[0])); err != nil {
				return err
			}
			answer, err := client.Post[admin.Explanation](ctx, api, client.Path("/api/tools/%s/explain", args[0]), question)
			return s.show(answer, err, func() { s.describeVerdict(answer) })
		})
	cmd.Example = "  countersign tools explain ledger.pay_invoice invoice_id=INV-1007 amount=12680.40 currency=EUR --user alice"
	cmd.Flags().StringVar(&question.User, "user", "", "for admins: whose call it would be")
	cmd.Flags().StringVar((*string)(&question.Namespace), "namespace", "", "where the task would run")
	return completing(s, cmd, "/api/tools", func(tool admin.UsableTool) string { return tool.Name })
}

// argumentSchemas returns nothing for a tool that the caller does not hold.
func argumentSchemas(ctx context.Context, api client.Client, name string) json.RawMessage {
	type described struct {
		Name       string
		Parameters struct{ Properties json.RawMessage }
	}
	tools, _ := client.List[described](ctx, api, "/api/tools?limit=1000", 0)
	for _, tool := range tools {
		if tool.Name == name {
			return tool.Parameters.Properties
		}
	}
	return nil
}

func (s *session) describeVerdict(e admin.Explanation) {
	outcome := map[core.Action]string{
		core.ActionAllow: "would be sent at once", core.ActionConfirm: "would need " + e.User + " to confirm it",
		core.ActionApprove: "would need " + e.User + " to confirm it, and then approval", core.ActionDeny: "would be denied",
	}[e.Outcome]
	s.say("For %s in %s, %s %s.\nRisk: %s, as %s.", e.User, e.Namespace, e.Tool, outcome, e.Risk, e.RiskBasis)
	for _, approval := range e.Approvals {
		s.say("Approval: %d with the role %s over %s. Eligible: [%s]", approval.Quorum, approval.Role, approval.Namespace, cell(approval.Eligible))
	}
	for _, reason := range e.Reasons {
		s.say("Why (%s): %s", reason.Line, reason.Text)
	}
	if e.ArgsError != "" {
		s.say("These arguments would be refused first: %s", e.ArgsError)
	}
}

func (s *session) diffTools(ctx context.Context, api client.Client, args []string) error {
	tools, err := client.List[admin.PinnedTool](ctx, api, quarantined, 0)
	if len(args) > 0 {
		tools = make([]admin.PinnedTool, 1)
		tools[0], err = client.Get[admin.PinnedTool](ctx, api, client.Path("/api/admin/tools/%s", args[0]))
	}
	return s.show(tools, err, func() {
		for _, tool := range tools {
			s.say("%s is %s.", tool.Name, tool.State)
			if tool.Diff != "" {
				s.say("%s\nTo accept exactly this: countersign tools accept TOOL --pin %s\n", tool.Diff, tool.Pin)
			}
		}
		if len(tools) == 0 {
			s.note("No tool is quarantined.")
		}
	})
}

func (s *session) acceptCommand() *cobra.Command {
	var pin string
	cmd := s.remote("accept TOOL", "Lift a tool's quarantine", cobra.ExactArgs(1), func(ctx context.Context, api client.Client, args []string) error {
		path := client.Path("/api/admin/tools/%s", args[0])
		tool, err := client.Get[admin.PinnedTool](ctx, api, path)
		if err == nil && s.interactive && pin == "" && tool.Diff != "" {
			s.note("%s", tool.Diff)
			if yes, err := s.agrees(ctx, fmt.Sprintf("Accept this definition of %s?", tool.Name)); err != nil || !yes {
				return exitCode(exitFailed)
			}
			pin = tool.Pin
		}
		if err == nil {
			tool, err = client.Post[admin.PinnedTool](ctx, api, path+"/accept", map[string]string{"pin": pin})
		}
		return s.show(tool, err, func() { s.say("%s is %s, with the risk %s.", tool.Name, tool.State, tool.Risk) })
	})
	cmd.Flags().StringVar(&pin, "pin", "", "accept only the definition with this `digest`")
	return completing(s, cmd, quarantined, func(tool admin.PinnedTool) string { return tool.Name })
}
