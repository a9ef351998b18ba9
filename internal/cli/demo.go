package cli

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"countersign/examples/ledger"
	"countersign/internal/app"
	"countersign/internal/client"
	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/tasks"
)

const (
	demoClerk    = "clerk"
	demoQuestion = "What's the status of invoice INV-1004?"
)

// demo is a throwaway installation with two people in it.
type demo struct {
	*session
	clerk, approver client.Client
}

func (s *session) demoCommand() *cobra.Command {
	cmd := command(`demo ["REQUEST"]`, "Run the example payment job from start to end, in a throwaway installation", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			own, err := s.loadConfig()
			if err != nil {
				return err
			}
			if len(args) > 0 && len(own.LLM.Providers()) == 0 {
				return usage("a request in words needs a model: add [llm] to %s", defaultConfig)
			}
			dir, err := os.MkdirTemp("", "countersign-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			return s.runDemo(ctx, dir, own.LLM, args)
		})
	cmd.Long = cmd.Short + ".\n\nIt needs no model. If the configuration has one, the demo also takes a request in words."
	return s.withConfigFlag(cmd)
}

func (s *session) runDemo(ctx context.Context, dir string, models config.LLM, request []string) error {
	_, cfg, err := starter(filepath.Join(dir, defaultConfig))
	if err != nil {
		return err
	}
	cfg.Port, cfg.LLM, s.dataDir, s.err = 0, models, filepath.Join(dir, "data"), s.out
	s.say("Starting Postgres, Temporal and an example ledger, for this demo only.")
	service, err := app.Start(ctx, s.appOptions(cfg, slog.LevelWarn))
	if err != nil {
		return err
	}
	defer service.Close()
	service.Sources.WaitReady(ctx)
	if err := furnish(ctx, service.Data); err != nil {
		return err
	}
	if err := enrol(ctx, service.Data, demoClerk, "finance"); err != nil {
		return err
	}
	as := func(user string) client.Client {
		return client.Client{URL: service.URL, Key: app.KeptKey(s.dataDir, user)}
	}
	d := demo{s, as(demoClerk), as(starterApprover)}
	if len(request) > 0 {
		return d.play(ctx, tasks.Submission{Input: request[0]})
	}
	if err := d.payInvoices(ctx); err != nil {
		return err
	}
	s.say("\nThe clerk asks: %q\nThose words match the skill invoice-status, so no model is needed.", demoQuestion)
	if err := d.play(ctx, tasks.Submission{Input: demoQuestion}); err != nil || len(models.Providers()) == 0 || !s.interactive {
		return err
	}
	text, err := s.ask(ctx, "\nAsk the model for something, or press Enter to end:")
	if err != nil || text == "" {
		return err
	}
	return d.play(ctx, tasks.Submission{Input: text})
}

func (d demo) payInvoices(ctx context.Context) error {
	d.say("\nOpen invoices:")
	if err := d.listOpenInvoices(ctx); err != nil {
		return err
	}
	d.say("\nThe clerk submits a plan: list the open invoices, and pay each.")
	if err := d.play(ctx, tasks.Submission{Plan: json.RawMessage(ledger.PaymentPlan), Confirmed: true}); err != nil {
		return err
	}
	d.say("\nOpen invoices now:")
	return d.listOpenInvoices(ctx)
}

func (d demo) listOpenInvoices(ctx context.Context) error {
	const listing = `{"steps": [{"id": "open", "tool": "ledger.list_invoices", "args": {"status": "open"}}]}`
	task, err := client.Post[core.Task](ctx, d.clerk, "/api/tasks?wait=1m", tasks.Submission{Plan: json.RawMessage(listing)})
	if err != nil {
		return err
	} else if task.Status != core.StatusSucceeded {
		return d.conclude(task)
	}
	type invoice struct {
		ID, Vendor, Currency string
		Amount               json.Number
	}
	calls, err := client.List[struct{ Result struct{ Invoices []invoice } }](ctx, d.clerk, client.Path("/api/tasks/%s/calls", task.ID), 1)
	if err != nil {
		return err
	}
	return table(d.session, calls[0].Result.Invoices, nil, "INVOICE\tAMOUNT\t\tVENDOR", func(i invoice) []any { return []any{i.ID, i.Amount, i.Currency, i.Vendor} })
}

// play runs a task of the clerk's, and decides for both people.
func (d demo) play(ctx context.Context, submission tasks.Submission) error {
	task, err := client.Post[core.Task](ctx, d.clerk, "/api/tasks", submission)
	if err != nil {
		return err
	}
	return d.follow(ctx, d.clerk, task, func(ctx context.Context, request core.Request) (bool, error) {
		person, name := d.approver, starterApprover
		if len(request.Roles) == 0 {
			person, name = d.clerk, demoClerk
		}
		if d.interactive {
			d.note("You are the %s.", name)
			return true, d.putToPerson(ctx, person, request)
		}
		if !request.Kind.Consents() {
			return false, nil
		}
		d.note("There is no terminal to ask on, so the demo's %s says yes.\n", name)
		_, err := vote(ctx, person, request, tasks.Ballot{Decision: core.DecisionApprove})
		return true, err
	})
}
