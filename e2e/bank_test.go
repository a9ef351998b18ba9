package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// The bank's two tools. The keyed one acts once for each request_id.
const (
	bankPlain = "pay_plain"
	bankKeyed = "pay_keyed"
)

// A bankAttempt is what the bank does with one call. Calling pay moves the money.
type bankAttempt func(ctx context.Context, pay func()) error

// bank is a source that counts the money that it moves, and misbehaves as each test says, by invoice.
type bank struct {
	*mcptest.Server
	mu       sync.Mutex
	scripts  map[string][]bankAttempt
	received map[string][]string
	payments map[string]int
	keys     map[string]bool
}

func newBank(t *testing.T) *bank {
	b := &bank{Server: mcptest.New(t), scripts: map[string][]bankAttempt{}, received: map[string][]string{}, payments: map[string]int{}, keys: map[string]bool{}}
	b.Add(bankPlain, mcptest.Dangerous, b.take)
	b.Add(bankKeyed, mcptest.Dangerous, b.take)
	return b
}

func (b *bank) config(timeout string) string {
	return rig.Source("bank", b.Server, rig.Finance, "finance", fmt.Sprintf("timeout = %q", timeout)) +
		"[[boundary.tool_overrides]]\ntool = \"bank." + bankKeyed + "\"\nidempotency_arg = \"request_id\"\n"
}

func (b *bank) take(ctx context.Context, raw json.RawMessage) (any, error) {
	var args struct {
		Invoice string
		Key     string `json:"request_id"`
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	b.mu.Lock()
	attempt := bankAnswers(true, nil)
	if script, n := b.scripts[args.Invoice], len(b.received[args.Invoice]); n < len(script) {
		attempt = script[n]
	}
	b.received[args.Invoice] = append(b.received[args.Invoice], string(raw))
	b.mu.Unlock()
	return map[string]string{"paid": args.Invoice}, attempt(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if args.Key == "" || !b.keys[args.Key] {
			b.payments[args.Invoice]++
		}
		b.keys[args.Key] = true
	})
}

// script sets what the first calls for an invoice meet. Later ones are paid and answered.
func (b *bank) script(invoice string, attempts ...bankAttempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scripts[invoice] = attempts
}

func (b *bank) paid(invoice string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.payments[invoice]
}

// calls are the arguments of each call for an invoice.
func (b *bank) calls(invoice string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.received[invoice]
}

func (b *bank) awaitCall(t *testing.T, invoice string) {
	t.Helper()
	rig.Until(t, "a call for "+invoice, func() bool { return len(b.calls(invoice)) > 0 })
}

func bankAnswers(pays bool, failure error) bankAttempt {
	return func(_ context.Context, pay func()) error {
		if pays {
			pay()
		}
		return failure
	}
}

// bankHangs never answers.
func bankHangs(pays bool) bankAttempt {
	return func(ctx context.Context, pay func()) error {
		_ = bankAnswers(pays, nil)(ctx, pay)
		<-ctx.Done()
		return mcptest.ErrDrop
	}
}

// bankHolds pays and answers once it is released.
func bankHolds() (attempt bankAttempt, release func()) {
	released := make(chan struct{})
	return func(ctx context.Context, pay func()) error {
		select {
		case <-released:
			pay()
			return nil
		case <-ctx.Done():
			return mcptest.ErrDrop
		}
	}, sync.OnceFunc(func() { close(released) })
}

func bankArgs(invoice string) string { return fmt.Sprintf(`{"amount":1204.50,"invoice":%q}`, invoice) }

func bankStep(id, tool, invoice string) string {
	return fmt.Sprintf(`{"id": %q, "tool": "bank.%s", "args": %s}`, id, tool, bankArgs(invoice))
}

// bankPay has Alice ask for a payment, and Bob approve it.
func bankPay(alice, bob rig.Person, tool, invoice string) core.Task {
	alice.T.Helper()
	task := alice.Run(bankStep("pay", tool, invoice))
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	return task
}

// reconcile waits for a task to succeed. Meanwhile Bob answers each doubt by looking at the bank.
// It returns how many he was asked.
func (b *bank) reconcile(bob rig.Person, task core.Task) (asked int) {
	bob.T.Helper()
	rig.Until(bob.T, "the task's end", func() bool {
		for _, request := range bob.Inbox(task) {
			require.Equal(bob.T, core.KindReconcile, request.Kind, "an approval was asked for twice")
			var args struct{ Invoice string }
			require.NoError(bob.T, json.Unmarshal(request.Calls[0].Args, &args))
			ballot := tasks.Ballot{Decision: core.DecisionNotApplied}
			if b.paid(args.Invoice) > 0 {
				ballot.Decision = core.DecisionApplied
			}
			bob.Vote(request, ballot)
			asked++
		}
		return bob.Task(task).Status.Final()
	})
	bob.Await(task, core.StatusSucceeded)
	return asked
}
