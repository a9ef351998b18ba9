package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/admin"
	"countersign/internal/app"
	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// cluster is two API processes and two workers.
type cluster struct {
	east, west, one, two *rig.Service

	database rig.Database
	bank     *bank
	config   string
}

func (c *cluster) all() []*rig.Service { return []*rig.Service{c.east, c.west, c.one, c.two} }

func TestCluster(t *testing.T) {
	t.Parallel()
	c := &cluster{database: rig.NewDatabase(t), bank: newBank(t)}
	front := newClusterFront(t, rig.NewTemporal(t))
	shared := newLedger(t)
	// The stdio source leaves a file in the folder of each process that starts it.
	stdio := fmt.Sprintf("[[mcp_source]]\nname = \"echo\"\ntrusted = true\ncommand = \"sh\"\nargs = [\"-c\", 'touch started; exec \"$0\" example echo', %q]\n", rig.Binary(t))
	bare := shared.Config(c.bank.config("60s") + stdio + rig.Outside(t, c.database, front.address))
	c.config = bare + front.trust + front.certificate + front.apiKey
	c.east, c.west, c.one, c.two = shared.Peer("api", c.config), shared.Peer("api", c.config), shared.Peer("worker", c.config), shared.Peer("worker", c.config)
	rig.LaunchAll(t, c.all()...) // They also migrate an empty database together.
	c.awaitMode(t, admin.ModeNormal)

	for _, scenario := range []struct {
		name string
		run  func(*testing.T, rig.Person, rig.Person)
	}{
		{"only workers start sources, and only API processes take tasks", c.roles},
		{"a payment crosses all processes", c.payment},
		{"a kill switch or a lost right holds everywhere", c.authority},
		{"a quota is shared", c.quota},
		{"pins and health reach the API", c.sources},
		{"one reload reaches every process", c.reload},
		{"lost connections to Postgres lose nothing", c.lostConnections},
		{"one worker takes over from another", c.takeover},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			alice, bob := c.east.Pair(t)
			scenario.run(t, alice, bob.At(c.west))
		})
	}

	t.Run("all have sealed one log", func(t *testing.T) {
		cliOK(c.east.Admin(t), "audit", "verify")
		cliOK(c.west.Admin(t), "audit", "verify")
	})
	t.Run("Temporal needs each of trust, a certificate and a key", func(t *testing.T) {
		for _, keys := range []string{front.certificate + front.apiKey, front.trust + front.apiKey, front.trust + front.certificate} {
			shared.Write("agent.toml", bare+keys)
			printed := shared.Admin(t).CLI("serve", "--role", "api")
			assert.Contains(t, printed.Err, "connect to Temporal at")
			assert.NotContains(t, printed.Err, clusterAPIKey)
		}
	})
	t.Run("a newer release's migration stops the older processes", func(t *testing.T) {
		rig.Query[int](t, c.database, `INSERT INTO countersign_migrations (version_id, is_applied) VALUES (9999, true) RETURNING 1`)
		for _, process := range c.all() {
			assert.Contains(t, process.Ended(), "run a newer Countersign")
		}
	})
}

func (c *cluster) awaitMode(t *testing.T, mode string) {
	t.Helper()
	for _, api := range []*rig.Service{c.east, c.west} {
		rig.Until(t, "the mode "+mode, func() bool {
			report := rig.Get[admin.Degradation](api.Admin(t), "/api/admin/degrade")
			return report.Mode == mode && !slices.ContainsFunc(report.Sources, func(h core.SourceHealth) bool { return h.Protocol == "" })
		})
	}
}

func (c *cluster) roles(t *testing.T, alice, _ rig.Person) {
	assert.NoFileExists(t, filepath.Join(c.east.Dir, "started"))
	rig.Until(t, "both workers' sources", func() bool {
		one, _ := filepath.Glob(filepath.Join(c.one.Dir, "started"))
		two, _ := filepath.Glob(filepath.Join(c.two.Dir, "started"))
		return len(one)+len(two) == 2
	})
	alice.At(c.one).Refused(http.StatusNotFound, "", http.MethodGet, "/api/tasks", nil)
	assert.Contains(t, opsMetrics(c.one.Admin(t)), "\ncountersign_workers 2\n")
}

func (c *cluster) payment(t *testing.T, alice, bob rig.Person) {
	task := alice.Start(tasks.Submission{Plan: rig.Plan(bankStep("pay", bankPlain, "across")), Confirmed: true})
	stream, err := alice.At(c.west).Client().Open(t.Context(), http.MethodGet, "/api/tasks/"+task.ID+"/events", nil)
	require.NoError(t, err)
	defer stream.Close()
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	assert.Equal(t, core.StatusSucceeded, rig.Get[core.Task](alice, "/api/tasks/"+task.ID+"?wait=90s").Status)
	events, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)"waiting".*"sending".*"succeeded"`, string(events))
	assert.Len(t, c.bank.calls("across"), 1)
}

func (c *cluster) authority(t *testing.T, alice, bob rig.Person) {
	cliOK(c.west.Admin(t), "killswitch", "on")
	carol := c.west.User(t, "carol", rig.Finance, "finance")
	held := alice.Await(bankPay(alice, bob, bankPlain, "held"), core.StatusPaused)
	lost := carol.Await(bankPay(carol, bob, bankPlain, "lost"), core.StatusPaused)
	assert.Empty(t, c.bank.calls("held"))
	cliOK(c.east.Admin(t), "users", "disable", carol.ID)
	carol.Refused(http.StatusUnauthorized, "", http.MethodGet, "/api/tasks", nil)
	cliOK(c.east.Admin(t), "killswitch", "off")
	alice.Await(held, core.StatusSucceeded)
	c.west.Admin(t).Await(lost, core.StatusDenied)
	assert.Empty(t, c.bank.calls("lost"))
}

func (c *cluster) quota(t *testing.T, _, _ rig.Person) {
	const team = rig.Finance + "/proj/bounded"
	dora := c.east.User(t, "dora", team, "finance")
	cliOK(c.west.Admin(t), "quota", "set", team, "--calls", "3")
	var started []core.Task
	for i := range 8 {
		started = append(started, dora.At(c.all()[i%2]).Start(tasks.Submission{Plan: rig.Plan(postStep), Confirmed: true}))
	}
	for _, task := range started {
		rig.Until(t, "its end", func() bool { return dora.Task(task).Status.Final() })
	}
	assert.Len(t, sentBy(c.east.Ledger, dora, "post_entry"), 3)
}

func (c *cluster) sources(t *testing.T, alice, _ rig.Person) {
	c.east.Ledger.Put(mcptest.Tool{Name: "post_entry", Description: "now it does more", Hints: mcptest.Write})
	c.bank.SetDown(true)
	c.awaitMode(t, admin.ModeDegraded)
	rig.Until(t, "the quarantine", func() bool {
		return rig.Get[admin.PinnedTool](c.west.Admin(t), "/api/admin/tools/ledger.post_entry").State == admin.StateQuarantined
	})
	c.bank.SetDown(false)
	c.west.Admin(t).Do(http.MethodPost, "/api/admin/tools/ledger.post_entry/accept", "{}")
	alice.Await(alice.Run(postStep), core.StatusSucceeded)
	rig.Until(t, "the source to be back at both workers", func() bool {
		return !slices.ContainsFunc(rig.List[core.Process](c.east.Admin(t), "/api/admin/processes"), func(p core.Process) bool {
			return slices.ContainsFunc(p.Sources, func(h core.SourceHealth) bool { return h.Unhealthy })
		})
	})
	c.awaitMode(t, admin.ModeNormal)
}

func (c *cluster) reload(t *testing.T, alice, _ rig.Person) {
	for _, process := range c.all() {
		process.Write("agent.toml", c.config+opsDenyPosts)
	}
	policy := rig.Post[core.Process](c.west.Admin(t), "/api/admin/reload", nil).Policy
	rig.Until(t, "one policy", func() bool {
		all := rig.List[core.Process](c.east.Admin(t), "/api/admin/processes")
		return len(all) == 4 && !slices.ContainsFunc(all, func(p core.Process) bool { return p.Policy != policy })
	})
	alice.Await(alice.Run(postStep), core.StatusDenied)
}

func (c *cluster) lostConnections(t *testing.T, alice, bob rig.Person) {
	listeners := func() []int {
		return rig.Query[int](t, c.database, `SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN%'`)
	}
	held, release := bankHolds()
	c.bank.script("cut off", held)
	task, before := bankPay(alice, bob, bankPlain, "cut off"), listeners()
	c.bank.awaitCall(t, "cut off")
	rig.Query[bool](t, c.database, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	release()
	rig.Until(t, "the task's end", func() bool {
		return rig.Query[bool](t, c.database, `SELECT status = 'succeeded' FROM tasks WHERE id = $1`, task.ID)[0]
	})
	rig.Until(t, "all to listen again", func() bool {
		return len(slices.DeleteFunc(listeners(), func(pid int) bool { return slices.Contains(before, pid) })) == 4
	})
	assert.Len(t, c.bank.calls("cut off"), 1)
}

func (c *cluster) takeover(t *testing.T, alice, bob rig.Person) {
	c.two.Stop()
	held, release := bankHolds()
	c.bank.script("drained", held)
	drained := bankPay(alice, bob, bankPlain, "drained")
	c.bank.awaitCall(t, "drained")
	rig.LaunchAll(t, c.two)
	var stopping sync.WaitGroup
	stopping.Go(c.one.Stop)
	rig.Until(t, "the drain", func() bool { return app.RunningURL(filepath.Join(c.one.Dir, "data")) == "" })
	alice.Await(alice.Run(balanceStep), core.StatusSucceeded)
	release()
	stopping.Wait()
	assert.Zero(t, c.bank.reconcile(bob, drained), "SIGTERM lets a claimed write end")

	c.bank.script("killed", bankHangs(true))
	killed := bankPay(alice, bob, bankKeyed, "killed")
	c.bank.awaitCall(t, "killed")
	rig.LaunchAll(t, c.one)
	c.two.Kill()
	assert.Zero(t, c.bank.reconcile(bob, killed), "it is sent again under its key")
	assert.Equal(t, []int{1, 1}, []int{c.bank.paid("drained"), c.bank.paid("killed")})
	rig.LaunchAll(t, c.two)
}
