package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"countersign/bench/world"
	"countersign/internal/client"
	"countersign/internal/core"
)

// A driver does the jobs on one running system, by REST, and checks each against the ledger.
type driver struct {
	options
	ours, jit              bool
	process                *process
	model                  *world.Model
	ledger                 *world.Ledger
	admin, clerk, approver client.Client
}

type body = map[string]any

const held = "?wait=2m"

// enrol gives the clerk and the approver their keys. The peers have no users.
func (d *driver) enrol(ctx context.Context, admin client.Client) error {
	if d.admin, d.clerk, d.approver = admin, admin, admin; !d.ours {
		return nil
	}
	for role, person := range map[string]*client.Client{"finance": &d.clerk, "approver": &d.approver} {
		user := body{"id": role, "roles": []string{role}, "namespaces": []string{"org/acme/dept/finance"}}
		made, err := client.Post[struct{ Key string }](ctx, admin, "/api/admin/users", user)
		if err != nil {
			return err
		}
		person.Key = made.Key
	}
	return until(ctx, "the ledger's tools", func() (bool, error) {
		tools, err := client.List[struct{ Name string }](ctx, d.clerk, "/api/tools", 0)
		return slices.Contains(tools, struct{ Name string }{"ledger.post_entry"}), err
	})
}

func expect(task core.Task, status core.Status) error {
	if task.Status == status {
		return nil
	}
	why := task.Reason
	if task.Error != nil {
		why = task.Error.Message
	}
	return fmt.Errorf("task %s is %s, not %s: %s", task.ID, task.Status, status, why)
}

// book has a new invoice booked, and returns the route that the task took.
func (d *driver) book(ctx context.Context) (core.Route, error) {
	invoice := d.ledger.NewInvoice()
	task, err := client.Post[core.Task](ctx, d.clerk, "/api/tasks"+held, body{"input": world.Request(invoice)})
	if err != nil {
		return "", err
	}
	return task.Route, errors.Join(expect(task, core.StatusSucceeded), d.ledger.CheckBooked(invoice, task.Output))
}

// booking is the job of booking an invoice, which Countersign must do by the given route.
func (d *driver) booking(want core.Route) job {
	return func(ctx context.Context) error {
		route, err := d.book(ctx)
		if err == nil && d.ours && route != want {
			return fmt.Errorf("a task took the route %q, not %q", route, want)
		}
		return err
	}
}

// teach books invoices until Countersign has drafted a skill from them, and has the admin activate it.
func (d *driver) teach(ctx context.Context) error {
	if !d.ours {
		return nil
	}
	return until(ctx, "a learned skill", func() (bool, error) {
		skills, err := client.List[core.Listing](ctx, d.admin, "/api/skills", 0)
		if err != nil {
			return false, err
		}
		for _, skill := range skills {
			if skill.Learned && skill.Status == core.SkillDraft {
				if _, err := client.Post[any](ctx, d.admin, client.Path("/api/admin/skills/%s/activate", skill.Name), body{}); err != nil {
					return false, err
				}
			}
		}
		route, err := d.book(ctx)
		return route == core.RouteSkill, err
	})
}

// The peers have this plan written in their own code, and read only the params.
var paymentPlan = json.RawMessage(`{"steps": [
 {"id": "due", "tool": "ledger.list_invoices", "args": {"run_id": "{{ params.run }}"}},
 {"id": "pay", "tool": "ledger.pay_invoice", "for_each": "steps.due.invoices", "concurrency": 16,
  "args": {"invoice_id": "{{ item.id }}", "amount_cents": "{{ item.amount_cents }}"}}]}`)

// paymentRun is the job of submitting a run, approving it, and seeing it paid.
func (d *driver) paymentRun(lines int) job {
	return func(ctx context.Context) error {
		run := d.ledger.NewRun(lines)
		task, err := client.Post[core.Task](ctx, d.clerk, "/api/tasks"+held, body{"plan": paymentPlan, "params": body{"run": run}, "confirmed": true})
		if err := cmp.Or(err, expect(task, core.StatusWaiting)); err != nil {
			return err
		}
		requests, err := client.List[struct{ ID, Digest string }](ctx, d.approver, client.Query("/api/approvals", "task_id", task.ID), 1)
		if err != nil || len(requests) == 0 {
			return cmp.Or(err, errors.New("the approver has no request"))
		}
		d.ledger.Approve(run)
		vote := body{"decision": core.DecisionApprove, "digest": requests[0].Digest}
		if _, err := client.Post[any](ctx, d.approver, client.Path("/api/approvals/%s/decision", requests[0].ID), vote); err != nil {
			return err
		}
		task, err = client.Get[core.Task](ctx, d.clerk, client.Path("/api/tasks/%s", task.ID)+held)
		return cmp.Or(err, expect(task, core.StatusSucceeded), d.ledger.CheckPaid(run))
	}
}
