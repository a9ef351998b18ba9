package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/app"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// crashStage is how far a payment has come when the process is killed.
type crashStage int

const (
	crashModelThinking crashStage = iota
	crashUnconfirmed
	crashUnapproved
	crashAnswerUnderWay
	crashBeforeToolActed
	crashAfterToolActed
	crashJustApproved
)

var crashStages = []string{
	"the model's turn", "waiting to confirm", "waiting to approve", "the final answer",
	"a call that has not acted", "a call that has acted", "just approved",
}

type crashPayment struct {
	stage         crashStage
	tool, invoice string
	task          core.Task
	// gate holds the model, at the stages in which it speaks.
	gate *modeltest.Gate
}

func TestCrashes(t *testing.T) {
	t.Parallel()
	s, b := newLedger(t), newBank(t)
	s.Serve(b.config("6s"))
	for name, run := range map[string]func(*testing.T, *rig.Service, *bank, rig.Person, rig.Person){
		"kill -9 at each stage of a payment":              crashAtEachStage,
		"kill -9 in the middle of a payment run":          crashInRun,
		"SIGTERM loses no write, task or kill switch":     crashGracefully,
		"a restart of Postgres strands and loses nothing": crashPostgres,
	} {
		t.Run(name, func(t *testing.T) {
			alice, bob := s.Pair(t)
			run(t, s, b, alice, bob)
		})
	}
}

// crashAtEachStage holds a payment at each stage, so that one kill meets them all.
func crashAtEachStage(t *testing.T, s *rig.Service, b *bank, alice, bob rig.Person) {
	var payments []*crashPayment
	for stage, name := range crashStages {
		for _, tool := range []string{bankPlain, bankKeyed} {
			p := &crashPayment{stage: crashStage(stage), tool: tool, invoice: name + ", " + tool}
			p.begin(s, b, alice, bob)
			payments = append(payments, p)
		}
	}
	// These stages pass by themselves, so they are entered last.
	for _, p := range payments {
		if p.stage >= crashBeforeToolActed {
			bob.Decide(p.task, core.KindApprove, core.DecisionApprove)
		}
		if p.stage == crashBeforeToolActed || p.stage == crashAfterToolActed {
			b.awaitCall(t, p.invoice)
		}
	}
	s.Crash()

	for _, p := range payments {
		if p.gate != nil {
			p.gate.Release()
		}
		if p.stage <= crashUnapproved {
			assert.Empty(t, b.calls(p.invoice), p.invoice)
		}
	}
	for _, p := range payments {
		if p.stage <= crashUnconfirmed {
			alice.Decide(p.task, core.KindConfirm, core.DecisionApprove)
		}
		if p.stage <= crashUnapproved {
			bob.Decide(p.task, core.KindApprove, core.DecisionApprove)
		}
	}
	for _, p := range payments {
		asked, calls := b.reconcile(bob, p.task), b.calls(p.invoice)
		assert.Equal(t, 1, b.paid(p.invoice), p.invoice)
		assert.Equal(t, "It is paid.", alice.Task(p.task).Output, p.invoice)
		assert.Len(t, slices.Compact(slices.Clone(calls)), 1, "%s: each attempt has the same arguments and key", p.invoice)
		inFlight := p.stage == crashBeforeToolActed || p.stage == crashAfterToolActed
		switch {
		case inFlight && p.tool == bankKeyed:
			assert.Zero(t, asked, p.invoice)
			assert.GreaterOrEqual(t, len(calls), 2, p.invoice)
		case inFlight:
			assert.Equal(t, 1, asked, p.invoice)
		case p.stage != crashJustApproved:
			assert.Zero(t, asked, p.invoice)
			assert.Len(t, calls, 1, p.invoice)
		}
	}
}

// begin takes the payment to its stage, or at most to the approver.
func (p *crashPayment) begin(s *rig.Service, b *bank, alice, bob rig.Person) {
	call, answer := modeltest.Call("bank__"+p.tool, bankArgs(p.invoice)), modeltest.Say("It is paid.")
	switch p.stage {
	case crashModelThinking:
		call, p.gate = modeltest.Hold(call)
	case crashAnswerUnderWay:
		answer, p.gate = modeltest.Hold(answer)
	case crashBeforeToolActed, crashAfterToolActed:
		b.script(p.invoice, bankHangs(p.stage == crashAfterToolActed))
	}
	s.Model.Script("Pay "+p.invoice, call, answer)
	p.task = alice.Start(tasks.Submission{Input: "Pay " + p.invoice})
	if p.stage >= crashUnconfirmed {
		alice.Request(p.task, core.KindConfirm)
	}
	if p.stage >= crashUnapproved {
		alice.Decide(p.task, core.KindConfirm, core.DecisionApprove)
		bob.Request(p.task, core.KindApprove)
	}
	if p.stage == crashAnswerUnderWay {
		bob.Decide(p.task, core.KindApprove, core.DecisionApprove)
	}
	if p.gate != nil {
		rig.Receive(alice.T, "the model's first words", p.gate.Reached())
	}
}

func crashInRun(t *testing.T, s *rig.Service, b *bank, alice, bob rig.Person) {
	const lines = 120
	killed := make(chan struct{})
	b.script("run-60", func(_ context.Context, pay func()) error {
		pay()
		s.Kill()
		close(killed)
		return mcptest.ErrDrop
	})
	task := alice.Run(runSteps(lines, "")[0], `{"id": "pay", "tool": "bank.`+bankPlain+`", "for_each": "steps.due.invoices",
		"concurrency": 4, "args": {"invoice": "run-{{ item.id }}", "amount": "{{ item.amount }}"}}`)
	request := bob.Request(task, core.KindApprove)
	// The process may be dead before it has acknowledged the vote.
	_, _ = bob.Client().Open(t.Context(), http.MethodPost, rig.DecisionPath(request), tasks.Ballot{Decision: core.DecisionApprove, Digest: request.Digest})
	rig.Receive(t, "the kill", killed)
	s.Start()

	asked := b.reconcile(bob, task)
	assert.True(t, 1 <= asked && asked <= 4, "only calls in flight are in doubt, and %d were", asked)
	for line := 1; line <= lines; line++ {
		assert.Equal(t, 1, b.paid(fmt.Sprint("run-", line)), line)
	}
	assert.Len(t, sentBy(s.Ledger, alice, "list_invoices"), 1, "a finished step is not repeated")
}

func crashGracefully(t *testing.T, s *rig.Service, b *bank, alice, bob rig.Person) {
	waiting := alice.Run(bankStep("pay", bankPlain, "waiting"))
	// The bank answers only well after the service has begun to shut down.
	b.script("claimed", func(ctx context.Context, pay func()) error {
		for app.RunningURL(filepath.Join(s.Dir, "data")) != "" && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Second)
		pay()
		return nil
	})
	claimed := bankPay(alice, bob, bankPlain, "claimed")
	b.awaitCall(t, "claimed")
	cliOK(s.Admin(t), "killswitch", "on", "--source", "ledger")
	s.Stop()
	s.Start()

	halted := alice.Await(alice.Run(balanceStep), core.StatusPaused)
	cliOK(s.Admin(t), "killswitch", "off", "--source", "ledger")
	alice.Await(halted, core.StatusSucceeded)

	assert.Zero(t, b.reconcile(bob, claimed))
	assert.Len(t, b.calls("claimed"), 1)
	assert.Equal(t, map[string]any{"paid": "claimed"}, alice.Calls(claimed)[0].Result)
	assert.Equal(t, core.StatusWaiting, alice.Task(waiting).Status)
	bob.Decide(waiting, core.KindApprove, core.DecisionApprove)
	alice.Await(waiting, core.StatusSucceeded)
}

func crashPostgres(t *testing.T, s *rig.Service, b *bank, alice, bob rig.Person) {
	waiting := alice.Run(bankStep("pay", bankPlain, "through an outage"))
	held, release := bankHolds()
	b.script("during an outage", held)
	inFlight := bankPay(alice, bob, bankPlain, "during an outage")
	b.awaitCall(t, "during an outage")

	text, err := os.ReadFile(filepath.Join(app.PostgresDir(filepath.Join(s.Dir, "data")), "postgres", "data", "postmaster.pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	require.NoError(t, err)
	postmaster, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, postmaster.Kill())
	rig.Until(t, "the service to notice", func() bool { return strings.Contains(s.Log(), "Postgres ended unexpectedly") })
	release()
	// Each connection in the pool may fail once.
	for range 40 {
		rig.Until(t, "a healthy service", func() bool { status, _ := alice.Try(http.MethodGet, "/health", nil); return status == http.StatusOK })
	}

	bob.Decide(waiting, core.KindApprove, core.DecisionApprove)
	alice.Await(waiting, core.StatusSucceeded)
	alice.Await(inFlight, core.StatusSucceeded)
	assert.Len(t, b.calls("during an outage"), 1)
	assert.Len(t, b.calls("through an outage"), 1)
}
