//go:build unix

package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// A style is a way to pay a batch of invoices.
type style string

const (
	plain        style = "plain"
	keyed        style = "idempotency_arg"
	oncePer      style = "once_per"
	verified     style = "verify"
	rechecked    style = "recheck"
	grouped      style = "group with undo"
	modelPlanned style = "model's plan"
	modelDirect  style = "model's calls"
	rushed       style = "expiring"
	posted       style = "confirmed only"
)

var usualStyles = []style{plain, plain, keyed, keyed, oncePer, verified, rechecked, grouped, modelPlanned, modelDirect, posted, posted}

type invoice struct {
	ID     string      `json:"id"`
	Amount json.Number `json:"amount"`
}

// A run is one task, and the fault that is meant for it.
type run struct {
	*campaign
	name     string
	fault    fault
	style    style
	tool     string
	invoices []invoice
	// The payee of moved has changed accounts, the bank refuses to pay refused, and the signer strikes out unwanted.
	moved, refused, unwanted string
	// The fault strikes at the write numbered target. coin and share are its further luck.
	target int
	coin   bool
	share  float64

	submission tasks.Submission
	task       core.Task
	voted      bool

	record  sync.Mutex
	arrived []time.Time
	// shown has, by call id, what the signer was looking at when they approved it.
	shown map[string][]approval
	// since is the moment from which the run's recovery is timed.
	since time.Time
}

type approval struct {
	request string
	core.Line
}

func (c *campaign) newRun(f fault, meanLines int) *run {
	styles := usualStyles
	if f.styles != nil {
		styles = f.styles
	}
	r := &run{
		campaign: c, name: fmt.Sprintf("B%04d", len(c.runs)+1), fault: f, style: styles[c.random.IntN(len(styles))], tool: payPlain,
		coin: c.random.IntN(2) == 0, share: c.random.Float64(), shown: map[string][]approval{},
	}
	r.makeInvoices(3 + c.random.IntN(2*meanLines))
	r.target = 1 + c.random.IntN((len(r.invoices)+1)/2)
	if c.random.IntN(4) == 0 && r.style != grouped {
		r.unwanted = r.invoices[len(r.invoices)-1].ID
	}
	r.makeSubmission()
	c.bank.expect(r)
	return r
}

func (r *run) makeInvoices(lines int) {
	switch r.style {
	case grouped, modelDirect, rushed, posted:
		lines = 3 + lines%3
	case rechecked:
		lines = 3 + lines/3
	}
	prefix, first := r.name, 0
	if r.style == oncePer {
		// The last third of this batch is the start of the next one's.
		prefix, first = "shared", r.nextShared
		r.nextShared += lines - lines/3
	}
	for n := first; n < first+lines; n++ {
		// No float holds these amounts.
		r.invoices = append(r.invoices, invoice{fmt.Sprintf("%s-%d", prefix, n), json.Number(fmt.Sprintf("9007199254%06d.%d0", n, n%10))})
	}
}

func (r *run) makeSubmission() {
	args := fmt.Sprintf(`"args": {"batch": %q, "invoice": "{{ item.id }}", "amount": "{{ item.amount }}"}`, r.name)
	more := fmt.Sprintf(`, "concurrency": %d`, []int{1, 8, 8, 32}[r.random.IntN(4)])
	if tool, special := map[style]string{keyed: payKeyed, oncePer: payOnce, verified: payVerified, rushed: payRush, posted: postEntry}[r.style]; special {
		r.tool = tool
	}
	if r.style == rechecked {
		r.moved, r.tool = r.invoices[1].ID, []string{payPlain, payKeyed}[r.random.IntN(2)]
		more += `, "show": {"account": "DE-{{ item.id }}"}, "recheck": {"tool": "bank.get_payee", ` + args + `, "expect": "result.account == show.account"}`
	}
	pay := fmt.Sprintf(`{"id": "pay", "for_each": "steps.due.invoices", "tool": "bank.%s", %s%s}`, r.tool, args, more)
	if r.style == grouped {
		r.refused = r.invoices[1].ID
		pay = fmt.Sprintf(`{"id": "each", "for_each": "steps.due.invoices", "on_error": "continue", "steps": [
			{"id": "reserve", "tool": "bank.%s", %[4]s, "undo": {"tool": "bank.%[2]s", %[4]s}}, {"id": "pay", "tool": "bank.%[3]s", %[4]s}]}`,
			reserve, release, payPlain, args)
	}
	if r.style == posted {
		pay = fmt.Sprintf(`{"id": "each", "for_each": "steps.due.invoices", "steps": [{"id": "post", "tool": "bank.%s", %s}]}`, r.tool, args)
	}
	plan := rig.Plan(fmt.Sprintf(`{"id": "due", "tool": "bank.list_invoices", "args": {"batch": %q}}`, r.name), pay)
	switch r.style {
	case modelPlanned:
		r.script(modeltest.Call("propose_plan", string(plan)))
	case modelDirect:
		r.tool = []string{payPlain, postEntry}[r.random.IntN(2)]
		var calls []modeltest.Turn
		for _, due := range r.invoices {
			calls = append(calls, modeltest.Call("bank__"+r.tool, fmt.Sprintf(`{"batch": %q, "invoice": %q, "amount": %s}`, r.name, due.ID, due.Amount)))
		}
		r.script(modeltest.Calls(calls...))
	default:
		r.submission = tasks.Submission{Plan: plan, Confirmed: r.random.IntN(2) == 0 && r.style != posted}
	}
}

// script has the model pay and then report. Its fault meets the first attempt at one of those turns.
func (r *run) script(pay modeltest.Turn) {
	turns, at := []modeltest.Turn{pay, modeltest.Compute(sumUp)}, 0
	if r.coin {
		at = 1
	}
	if meant := turns[at]; r.fault.atTurn != nil {
		turns[at] = modeltest.Attempts(modeltest.Compute(func(modeltest.Request) modeltest.Turn {
			r.strike()
			return r.fault.atTurn(r, meant)
		}), meant)
	}
	r.submission = tasks.Submission{Input: "Pay the batch " + r.name, UseModel: true}
	r.model.Script(r.submission.Input, turns...)
}

const bankWasOut = "The bank cannot be reached, so I paid nothing."

// sumUp is the model's last turn. While a source is out, a model's own calls are not held for it, and the model is told so.
func sumUp(request modeltest.Request) modeltest.Turn {
	if strings.Contains(request.Last().Text, "cannot be reached now, so nothing was sent") {
		return modeltest.Say(bankWasOut)
	}
	return modeltest.Say("The batch is paid.")
}

// checkArrival holds a write, as it reaches the bank, to the invoice and to what the signer has been shown so far.
func (r *run) checkArrival(call string, request mcptest.Request, args arguments) {
	r.record.Lock()
	defer r.record.Unlock()
	switch {
	case !slices.Contains(r.invoices, invoice{args.Invoice, args.Amount}):
		r.violated("call %s is for no invoice of this amount: %s", call, request.Args)
	case !slices.ContainsFunc(r.shown[call], func(a approval) bool { return a.covers(request.Tool, string(request.Args)) }):
		r.violated("call %s was sent without its approval, or differs from it: %s %s", call, request.Tool, request.Args)
	case args.Invoice == r.moved && len(r.shown[call]) < 2:
		r.violated("call %s was sent although its payee had changed", call)
	}
}

func (a approval) covers(tool, args string) bool {
	return a.Tool == "bank."+tool && string(a.Args) == args
}

// meet lets a write have its effect, by way of the run's fault if it is the target.
func (r *run) meet(w write) error {
	r.record.Lock()
	r.arrived = append(r.arrived, time.Now())
	targeted := len(r.arrived) == r.target
	r.record.Unlock()
	if targeted && r.fault.atWrite != nil {
		return r.fault.atWrite(r, w)
	}
	w.apply()
	return nil
}

// strike counts the run's fault, which has just happened.
func (r *run) strike() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.struck[r.fault.name]++
}

func (r *run) timeRecovery() {
	r.record.Lock()
	defer r.record.Unlock()
	r.since = time.Now()
}

// between is a duration that the seed has picked.
func (r *run) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.share*float64(most-least))
}

func (r *run) violated(format string, args ...any) {
	r.campaign.violated("run %s (%s; %s): %s", r.name, r.style, r.fault.name, fmt.Sprintf(format, args...))
}
