package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/app"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

// serveOwner has no key of their own, and relies on the data folder.
func serveOwner(t *testing.T, s *rig.Service) rig.Person { return rig.Person{T: t, Service: s} }

func TestServeWithNoConfiguration(t *testing.T) {
	t.Parallel()
	first, second := rig.New(t), rig.New(t)
	owner := serveOwner(t, first)
	assert.Equal(t, 5, owner.CLI("tasks").Code)
	first.Launch()
	second.LaunchAs(second.Command("--service"))
	assert.NotEqual(t, first.URL(), second.URL())
	rig.Until(t, "the addresses", func() bool { return strings.Contains(first.Log(), "data/admin.key") })
	assert.Contains(t, first.Log(), first.URL())
	key, err := os.Stat(app.KeyFile(filepath.Join(first.Dir, "data"), "admin"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), key.Mode())

	again := owner.CLI("serve")
	assert.Equal(t, 1, again.Code)
	assert.Contains(t, again.Err, "in use by another Countersign")
	assert.Contains(t, owner.CLI("run", "Hello").Err, "no model is configured")
	assert.Contains(t, owner.CLI("tasks", "--url", second.URL()).Err, "set COUNTERSIGN_KEY", "the folder's key goes to no other service")
	cliOK(owner, "users", "rotate", "admin")
	assert.Contains(t, cliOK(owner, "users", "me"), "admin", "the folder's copy follows a rotation")
}

func TestServeAfterAKill(t *testing.T) {
	t.Parallel()
	s := rig.New(t)
	s.Write("agent.toml", "port = 0\n")
	s.Launch()
	s.Kill()

	address, err := url.Parse(s.URL())
	require.NoError(t, err)
	listener, err := net.Listen("tcp", address.Host)
	require.NoError(t, err)
	var reached atomic.Bool
	successor := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) })}
	go successor.Serve(listener) //nolint:errcheck // It ends by Close.
	defer successor.Close()
	assert.Contains(t, serveOwner(t, s).CLI("tasks").Err, "no service runs")
	assert.False(t, reached.Load(), "whatever has the port now must not get the key")

	// A lost key is replaced by choosing one, and a later start does not undo a rotation.
	s.Start()
	admin := s.Admin(t)
	rotated := rig.Person{T: t, Service: s, Key: strings.TrimSpace(cliOK(admin, "users", "rotate", "admin"))}
	s.Stop()
	s.Launch("COUNTERSIGN_ADMIN_KEY=" + rig.AdminKey)
	usersLockedOut(admin)
	cliOK(rotated, "users", "me")
}

func TestServeRefusesABadConfiguration(t *testing.T) {
	t.Parallel()
	s := rig.New(t)
	owner := serveOwner(t, s)
	for text, says := range map[string]string{
		"port = 0\nhots = \"x\"\n": `agent.toml:2: hots: unknown key`,
		"[llm]\nbase_url = \"http://127.0.0.1\"\nmodel = \"m\"\napi_key = \"${NOT_SET}\"\n": "agent.toml:4: llm.api_key: the environment variable NOT_SET",
		"[[boundary.rules]]\ntool = \"a.b\"\nthen = \"deny\"\nwhen = \"args.amount >\"\n":   "agent.toml:4: boundary.rules[0].when",
	} {
		s.Write("agent.toml", text)
		for _, command := range []string{"serve", "doctor"} {
			printed := owner.CLI(command)
			assert.Equal(t, 2, printed.Code, text)
			assert.Contains(t, printed.Err, says)
		}
	}
	assert.Contains(t, owner.CLI("serve", "--config", "missing.toml").Err, "missing.toml")
	assert.NoDirExists(t, filepath.Join(s.Dir, "data"))

	s.Write("agent.toml", fmt.Sprintf("port = 0\n[database]\nurl = \"postgres://me:hunter2-hunter2@/books?host=%s\"\n", s.Dir))
	printed := owner.CLI("serve")
	assert.Equal(t, 1, printed.Code)
	assert.Contains(t, printed.Err, "books")
	assert.NotContains(t, printed.Err, "hunter2")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	s, dead := newLedger(t), mcptest.New(t)
	owner := serveOwner(t, s)
	s.Write("agent.toml", s.Config("[[boundary.rules]]\ntool = \"ledger.pya_*\"\nthen = \"deny\"\n"))
	well := cliOK(owner, "doctor")
	assert.Regexp(t, `ok +model .*: it answers`, well)
	assert.Regexp(t, `ok +source ledger: \d+ tools`, well)
	assert.Regexp(t, `warn +policy: .*agent.toml:\d+: boundary.rules\[0\].tool: it matches no tool`, well)

	dead.SetDown(true)
	s.Model.SetDown(true)
	s.Write("agent.toml", s.Config(rig.Source("dead", dead, rig.Finance, "finance")))
	ill := owner.CLI("doctor")
	assert.Equal(t, 1, ill.Code)
	assert.Regexp(t, `(?s)FAIL +model.*ok +source ledger.*FAIL +source dead`, ill.Out)
	assert.Empty(t, s.Ledger.Requests(), "no tool is called")
	assert.NoDirExists(t, filepath.Join(s.Dir, "data"))
}

func TestInitThenTheCommandsThatItPrints(t *testing.T) {
	t.Parallel()
	s := rig.New(t)
	owner := serveOwner(t, s)
	initialise := []string{"init", "--config", "my books/agent.toml"}
	printed := cliOK(owner, initialise...)
	assert.Contains(t, owner.CLI(initialise...).Err, "left as it is")
	s.LaunchAs(cliPasted(owner, cliHint(t, printed, "serve")))

	asker := rig.OnTerminal(t, cliPasted(owner, cliHint(t, printed, "run")))
	asker.Expect("2 calls, total 1,294.45 EUR").Expect("[yes/no]").Type("yes\n").Expect("Waiting for")
	inbox := rig.Capture(t, cliPasted(owner, cliHint(t, printed, "approvals")))
	assert.Contains(t, inbox.Out, "total 1,294.45 EUR")
	assert.Zero(t, rig.Capture(t, cliPasted(owner, cliHint(t, inbox.Err, "approvals approve"))).Code)
	assert.Zero(t, asker.Expect("2 succeeded").Code())
	assert.Contains(t, cliOK(owner, "run", "--skill", "invoice-status", "invoice=INV-1004"), "Brandt Bürobedarf GmbH")
	assert.Contains(t, cliOK(owner, "doctor", "--config", "my books/agent.toml"), "the running service has started it")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	t.Run("with no terminal and no model", func(t *testing.T) {
		s, scratch := rig.New(t), t.TempDir()
		s.Env = []string{"TMPDIR=" + scratch}
		assert.Regexp(t, `(?s)INV-1007.*5 calls, total .*13,974.85 EUR.*the demo's approver says yes.*Paid 5 invoices.*Open invoices now:\s+None.*no model is needed.*INV-1004 is paid: 1204.55 EUR`, cliOK(serveOwner(t, s), "demo"))
		for _, dir := range []string{scratch, s.Dir} {
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Empty(t, left)
		}
		assert.Contains(t, serveOwner(t, s).CLI("demo", "Pay everything").Err, "needs a model")
	})
	t.Run("on a terminal, with a model", func(t *testing.T) {
		s := rig.New(t)
		s.Write("agent.toml", s.Config(""))
		s.Model.Script("What is left?", modeltest.Call("ledger__get_balance", `{"account":"bank-eur"}`),
			modeltest.Compute(func(r modeltest.Request) modeltest.Turn { return modeltest.Say(r.Last().Text) }))
		term := serveOwner(t, s).Terminal("demo")
		term.Expect("You are the approver").Expect("Approve? [yes/no]").Type("yes\n").Expect("Paid 5 invoices")
		assert.Zero(t, term.Expect("Ask the model").Type("What is left?\n").Expect("107462.35").Code())
	})
}
