//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"countersign/internal/sources"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// The bank's writes. Only payKeyed guards against a repeat: each other acts as often as it is called.
const (
	payPlain    = "pay_plain"
	payKeyed    = "pay_keyed"
	payOnce     = "pay_once"
	payVerified = "pay_verified"
	payRush     = "pay_rush"
	reserve     = "reserve_funds"
	release     = "release_funds"
	// postEntry needs only its requester's confirmation, so it takes the quick path of a local activity.
	postEntry = "post_entry"
)

var bankWrites = []string{payPlain, payKeyed, payOnce, payVerified, payRush, reserve, release, postEntry}

const (
	bankTimeout = 3 * time.Second
	// Each process has a token of its own, so that the bank knows which one to strike.
	tokenPrefix   = "token-of-"
	happenedTwice = "happened twice"
)

// What the bank says of a write.
const (
	applied = "applied"
	pending = "pending"
	absent  = "absent"
)

const bankPolicy = `
[[boundary.tool_overrides]]
tool = "bank.pay_keyed"
idempotency_arg = "request_id"

[[boundary.tool_overrides]]
tool = "bank.pay_once"
once_per = "args.invoice"

[[boundary.tool_overrides]]
tool = "bank.pay_verified"
verify = { tool = "bank.get_payment", args = "{'invoice': args.invoice}", applied = "result.state == 'applied'", not_applied = "result.state == 'absent'" }

[[boundary.rules]]
tool = "bank.pay_rush"
then = "approve"
expires = "4s"
`

// bank is the tool server. Its record owes nothing to Countersign's.
type bank struct {
	*mcptest.Server
	violated func(string, ...any)
	outage   sync.Mutex

	mu   sync.Mutex
	runs map[string]*run
	// arrivals are by call id. effects name the call that had each.
	arrivals map[string][]arrival
	effects  map[effect]string
	underWay map[effect]int
	keys     map[string]bool
}

type effect struct{ tool, invoice string }

type arguments struct {
	Batch, Invoice string
	Amount         json.Number
	Key            string `json:"request_id"`
}

type arrival struct {
	effect
	args string
}

// A write is a call that has reached the bank, and has not had its effect yet.
type write struct {
	task, sender string
	apply        func()
}

func newBank(t *testing.T, violated func(string, ...any)) *bank {
	b := &bank{
		Server: mcptest.New(t), violated: violated, runs: map[string]*run{},
		arrivals: map[string][]arrival{}, effects: map[effect]string{}, underWay: map[effect]int{}, keys: map[string]bool{},
	}
	for _, tool := range bankWrites {
		b.Add(tool, mcptest.Dangerous, b.handler(b.take))
	}
	b.Add(postEntry, mcptest.Write, b.handler(b.take))
	b.Add("list_invoices", mcptest.Read, b.handler(func(_ context.Context, r *run, _ arguments) (any, error) {
		return map[string]any{"invoices": r.invoices}, nil
	}))
	b.Add("get_payee", mcptest.Read, b.handler(func(_ context.Context, r *run, args arguments) (any, error) {
		if args.Invoice == r.moved {
			return map[string]string{"account": "elsewhere"}, nil
		}
		return map[string]string{"account": "DE-" + args.Invoice}, nil
	}))
	b.Add("get_payment", mcptest.Read, b.handler(func(_ context.Context, _ *run, args arguments) (any, error) {
		return map[string]string{"state": b.state(effect{payVerified, args.Invoice})}, nil
	}))
	return b
}

func (b *bank) config() string {
	return rig.Source("bank", b.Server, rig.Finance, "finance", fmt.Sprintf("timeout = %q", bankTimeout), `token = "${BANK_TOKEN}"`) + bankPolicy
}

func (b *bank) expect(r *run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs[r.name] = r
}

func (b *bank) handler(handle func(context.Context, *run, arguments) (any, error)) mcptest.Handler {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var args arguments
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		b.mu.Lock()
		r := b.runs[args.Batch]
		b.mu.Unlock()
		return handle(ctx, r, args)
	}
}

func (b *bank) take(ctx context.Context, r *run, args arguments) (any, error) {
	request := mcptest.RequestOf(ctx)
	call, what := fmt.Sprint(request.Meta[sources.MetaCallID]), effect{request.Tool, args.Invoice}
	r.checkArrival(call, request, args)
	b.mu.Lock()
	b.arrivals[call] = append(b.arrivals[call], arrival{what, string(request.Args)})
	b.underWay[what]++
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.underWay[what]--
	}()
	if what == (effect{payPlain, r.refused}) {
		return nil, errors.New("the payee's account is closed")
	}
	return map[string]string{"invoice": args.Invoice}, r.meet(write{
		task: fmt.Sprint(request.Meta[sources.MetaTaskID]), sender: strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "+tokenPrefix),
		apply: func() { b.apply(call, what, args.Key) },
	})
}

func (b *bank) apply(call string, what effect, key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if what.tool == payKeyed && key != "" && b.keys[key] {
		return
	}
	if first, done := b.effects[what]; done {
		b.violated("%s of %s %s, by the calls %s and %s", what.tool, what.invoice, happenedTwice, first, call)
	}
	b.effects[what], b.keys[key] = call, true
}

func (b *bank) state(what effect) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, done := b.effects[what]; done {
		return applied
	} else if b.underWay[what] > 0 {
		return pending
	}
	return absent
}

func (b *bank) writes() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.effects)
}
