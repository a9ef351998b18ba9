//go:build unix

// Package chaos is the fault campaign that docs/reliability.md describes.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

var (
	seed       = flag.Uint64("seed", 1, "decides each run, its fault, and the write at which that strikes")
	wantFaults = flag.Int("faults", 25, "go on until so many faults have struck, and each kind at least once")
	wantWrites = flag.Int("writes", 300, "go on until the bank has applied so many writes")
	single     = flag.Bool("single", false, "run one process with its embedded Temporal, not a cluster")
	soak       = flag.Duration("soak", 0, "run for so long at a low rate, end no process, and report memory")
	unledgered = flag.Bool("without-ledger", false, "build the program without its claims, and pass only if a write happens twice")
)

const (
	runsAtOnce = 16
	// maxPasses bounds how often the campaign makes up for faults that found nothing to strike.
	maxPasses = 12
	// soakPause and soakLines set the rate of a soak.
	soakPause = 3 * time.Second
	soakLines = 30
)

type campaign struct {
	// ctx ends at the first violation.
	ctx  context.Context
	stop context.CancelFunc

	cluster *cluster
	bank    *bank
	model   *modeltest.Server
	// Alice asks. Bob approves, and Carol sometimes objects.
	alice, bob, carol person

	random *rand.Rand
	faults []fault
	deck   []fault
	runs   []*run
	// nextShared numbers the invoices that several runs try to pay.
	nextShared int

	// busy counts the runs under way, and healing the faults that have not ended.
	busy, healing sync.WaitGroup
	slots         chan struct{}
	switching     sync.Mutex

	mu         sync.Mutex
	struck     map[string]int
	violations []string
}

func TestCampaign(t *testing.T) {
	c := newCampaign(t)
	began := time.Now()
	memory := c.cluster.watchMemory(max(*soak/20, 30*time.Second))
	if *soak > 0 {
		c.trickle()
	} else {
		c.attack(t)
	}
	c.healing.Wait()
	took, samples := time.Since(began), memory()
	tally := c.judge()
	t.Log(c.report(took, tally, samples))

	if *unledgered {
		require.Contains(t, strings.Join(c.violations, "\n"), happenedTwice, "the campaign did not notice that the ledger was gone")
		t.Log("Without the ledger, as expected: ", c.violations[0])
		return
	}
	if len(c.violations) > 0 {
		t.Fatalf("%s\n%s", strings.Join(c.violations[:min(len(c.violations), 20)], "\n"), c.cluster.logs())
	}
	require.Empty(t, c.shortfall(), "the campaign did not reach its size")
}

func newCampaign(t *testing.T) *campaign {
	c := &campaign{random: rand.New(rand.NewPCG(*seed, 0)), slots: make(chan struct{}, runsAtOnce), struck: map[string]int{}, model: modeltest.New(t)}
	c.ctx, c.stop = context.WithCancel(t.Context())
	c.faults = slices.DeleteFunc(allFaults(), func(f fault) bool { return f.outside && *single || f.fatal && *soak > 0 })
	c.bank = newBank(t, c.violated)
	program := rig.Binary
	if *unledgered {
		program = buildWithoutLedger
	}
	c.cluster = newCluster(t, program(t), fmt.Sprintf("port = 0\n[llm]\nbase_url = %q\nmodel = \"rig\"\n%s", c.model.URL, c.bank.config()))
	c.alice, c.bob, c.carol = c.enrol(t, "alice", "finance"), c.enrol(t, "bob", core.RoleApprover), c.enrol(t, "carol", core.RoleApprover)
	c.awaitTools(t)
	return c
}

// attack gives each run one fault. The runs overlap, so each also meets the faults of the others.
func (c *campaign) attack(t *testing.T) {
	for pass := 1; pass <= maxPasses && c.ctx.Err() == nil; pass++ {
		for _, f := range c.shortfall() {
			if c.start(f, c.meanLines()); len(c.runs)%50 == 0 {
				t.Logf("%d runs begun, %d faults, %d writes", len(c.runs), c.faultCount(), c.bank.writes())
			}
		}
		c.busy.Wait()
	}
}

func (c *campaign) trickle() {
	for began := time.Now(); time.Since(began) < *soak && c.ctx.Err() == nil; c.sleep(soakPause) {
		c.start(c.draw(), soakLines)
	}
	c.busy.Wait()
}

// meanLines allows for the styles that stay small, and for runs that are called off.
func (c *campaign) meanLines() int { return max(*wantWrites*2/max(*wantFaults, 1), 4) }

// shortfall returns the faults that the campaign still needs.
func (c *campaign) shortfall() (needed []fault) {
	if *soak > 0 {
		return nil
	}
	lines := c.meanLines() / 2
	for range max(*wantFaults-c.faultCount(), (*wantWrites-c.bank.writes()+lines-1)/lines) {
		needed = append(needed, c.draw())
	}
	for _, f := range c.faults {
		if c.count(f.name) == 0 && !slices.ContainsFunc(needed, func(other fault) bool { return other.name == f.name }) {
			needed = append(needed, f)
		}
	}
	return needed
}

// draw deals the kinds of fault like cards, so that each comes as often as the others.
func (c *campaign) draw() (next fault) {
	if len(c.deck) == 0 {
		c.deck = slices.Clone(c.faults)
		c.random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	next, c.deck = c.deck[0], c.deck[1:]
	return next
}

func (c *campaign) start(f fault, meanLines int) {
	select {
	case c.slots <- struct{}{}:
	case <-c.ctx.Done():
		return
	}
	r := c.newRun(f, meanLines)
	c.runs = append(c.runs, r)
	c.busy.Go(func() {
		defer func() { <-c.slots }()
		if err := r.see(); err != nil && c.ctx.Err() == nil {
			r.violated("%v", err)
		}
	})
}

func (c *campaign) violated(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
	c.stop()
}

func (c *campaign) count(kind string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.struck[kind]
}

func (c *campaign) faultCount() (total int) {
	for _, f := range c.faults {
		total += c.count(f.name)
	}
	return total
}

func (c *campaign) sleep(pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-c.ctx.Done():
	}
}
