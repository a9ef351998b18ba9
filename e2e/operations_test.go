package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/tasks"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const opsDenyPosts = "\n[[boundary.rules]]\ntool = \"ledger.post_entry\"\nthen = \"deny\"\n"

// operated is one service whose configuration each scenario may add to.
type operated struct {
	*rig.Service
	bank      *bank
	collector *opsCollector
}

func (o operated) configure(more string) {
	o.Write("agent.toml", o.Config(o.bank.config("60s")+o.collector.table+more))
}

func (o operated) reload(t *testing.T, more string) {
	t.Helper()
	o.configure(more)
	o.Admin(t).Do(http.MethodPost, "/api/admin/reload", nil)
}

func TestOperations(t *testing.T) {
	t.Parallel()
	collector := newOpsCollector(t)
	o := operated{newLedger(t), newBank(t), collector}
	o.configure("")
	o.Start()
	for name, run := range map[string]func(*testing.T, rig.Person, rig.Person){
		"metrics, and the alerts that read them":      o.metrics,
		"a trace runs from request to model and tool": o.traces,
		"a reload loses no work":                      o.reloadUnderWay,
		"a bad file is refused":                       o.badFile,
		"too many running tasks":                      o.backlog,
		"too many requests":                           o.crowd,
		"too many large bodies":                       o.bodies,
		"a disk that is nearly full":                  o.lowDisk,
	} {
		t.Run(name, func(t *testing.T) {
			o.reload(t, "")
			alice, bob := o.Pair(t)
			run(t, alice, bob)
		})
	}
}

func opsMetrics(p rig.Person) string {
	p.T.Helper()
	reply, err := p.Client().Open(p.T.Context(), http.MethodGet, "/metrics", nil)
	require.NoError(p.T, err)
	defer reply.Close()
	text, err := io.ReadAll(reply)
	require.NoError(p.T, err)
	return string(text)
}

func opsPost(p rig.Person, path string, body io.Reader, header ...string) (status int, retryAfter, text string) {
	p.T.Helper()
	request, err := http.NewRequestWithContext(p.T.Context(), http.MethodPost, p.Service.URL()+path, body)
	require.NoError(p.T, err)
	request.Header.Set("Authorization", "Bearer "+p.Key)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	require.NoError(p.T, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(p.T, err)
	return reply.StatusCode, reply.Header.Get("Retry-After"), string(data)
}

func opsTurnedAway(p rig.Person, wanted int, containing string, body io.Reader) {
	p.T.Helper()
	status, retryAfter, text := opsPost(p, "/api/tasks", body)
	assert.Equal(p.T, wanted, status)
	assert.Equal(p.T, "2", retryAfter)
	assert.Contains(p.T, text, containing)
}

func opsRead() io.Reader { return strings.NewReader(`{"plan": ` + string(rig.Plan(balanceStep)) + `}`) }

func (o operated) metrics(t *testing.T, alice, bob rig.Person) {
	alice.Ask("Say hello for the metrics", modeltest.Say("Hello."))
	task := alice.Await(bankPay(alice, bob, bankPlain, "measured"), core.StatusSucceeded)
	waiting := alice.Run(bankStep("pay", bankPlain, "counted"))
	rig.Person{T: t, Service: o.Service}.Refused(http.StatusUnauthorized, "", http.MethodGet, "/metrics", nil)
	alice.Refused(http.StatusForbidden, "", http.MethodGet, "/metrics", nil)
	o.User(t, "local", rig.Finance, core.RoleAdmin).Refused(http.StatusForbidden, "", http.MethodGet, "/metrics", nil)

	scraped := opsMetrics(o.User(t, "prometheus", core.Everywhere, core.RoleAuditor))
	for _, series := range []string{
		`ready`, `workers`, `policies`, `open_tasks\{status="waiting"\}`, `open_requests\{kind="approve"\}`, `source_up\{source="bank"\}`, `disk_free_bytes`,
		`tasks_ended_total\{status="succeeded"\}`, `tool_call_seconds_count\{outcome="ok",source="bank"\}`, `model_call_seconds_count\{outcome="ok"\}`,
		`http_requests_total\{route="/api/tasks",status="201"\}`, `audit_events_total\{action="call.claimed"\}`,
	} {
		assert.Regexp(t, `\ncountersign_`+series+` [1-9]`, scraped)
	}
	assert.NotContains(t, scraped, task.ID)
	assert.Regexp(t, `msg=task.ended task=`+task.ID+` .*status=succeeded`, o.Log())
	alice.Cancel(waiting)

	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", name))
		require.NoError(t, err)
		return string(text)
	}
	rules, page := read("alerts.yml"), read("operations.md")
	for _, metric := range regexp.MustCompile(`countersign_\w+`).FindAllString(rules, -1) {
		assert.Regexp(t, `\n`+metric+`[ {]`, scraped)
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		assert.Contains(t, page, "| `"+alert[1]+"` |")
	}
	for _, metric := range regexp.MustCompile(`# TYPE countersign_(\w+)`).FindAllStringSubmatch(scraped, -1) {
		assert.Contains(t, page, "`"+metric[1]+"`")
	}
}

func (o operated) reloadUnderWay(t *testing.T, alice, bob rig.Person) {
	const secret = "a-token-that-came-with-the-reload"
	waiting := alice.Run(bankStep("pay", bankPlain, "waits through it"))
	stream, err := alice.Client().Open(t.Context(), http.MethodGet, "/api/tasks/"+waiting.ID+"/events", nil)
	require.NoError(t, err)
	defer stream.Close()
	held, release := bankHolds()
	o.bank.script("claimed before it", held)
	claimed := bankPay(alice, bob, bankPlain, "claimed before it")
	o.bank.awaitCall(t, "claimed before it")

	begun, done := strings.Count(o.Log(), "reloading the configuration"), strings.Count(o.Log(), "configuration was reloaded")
	o.configure(rig.Source("added", o.bank.Server, rig.Finance, "finance", fmt.Sprintf("token = %q", secret)) + opsDenyPosts)
	o.Hangup()
	rig.Until(t, "the reload to begin", func() bool { return strings.Count(o.Log(), "reloading the configuration") > begun })
	meanwhile := alice.Start(tasks.Submission{Plan: rig.Plan(balanceStep)})
	release()
	rig.Until(t, "the reload to end", func() bool { return strings.Count(o.Log(), "configuration was reloaded") > done })

	assert.Zero(t, o.bank.reconcile(bob, claimed))
	alice.Await(meanwhile, core.StatusSucceeded)
	alice.Await(alice.Run(postStep), core.StatusDenied)
	rig.Until(t, "the new source", func() bool { return strings.Contains(cliOK(alice, "tools"), "added."+bankPlain) })
	alice.Await(alice.Run(bankStep("leak", bankPlain, secret)), core.StatusDenied)
	bob.Decide(waiting, core.KindApprove, core.DecisionApprove)
	events, err := io.ReadAll(stream)
	require.NoError(t, err)
	assert.Contains(t, string(events), `"status":"succeeded"`, "the stream stayed open")
	assert.Equal(t, []int{1, 1}, []int{len(o.bank.calls("claimed before it")), len(o.bank.calls("waits through it"))})
	cliOK(o.Admin(t), "audit", "verify")
}

func (o operated) badFile(t *testing.T, alice, _ rig.Person) {
	root := o.Admin(t)
	for more, cause := range map[string]string{
		"[[boundary.rules]\n":                            "agent.toml:",
		opsDenyPosts + "when = \"args.amount >\"\n":      "boundary.rules[0].when",
		opsDenyPosts + "[retention]\ntasks = \"5m\"\n":   `retention.tasks: must be "24h" or more`,
		opsDenyPosts + "[audit]\nkey_file = \"other\"\n": "audit has changed, which takes a restart",
	} {
		o.configure(more)
		root.Refused(http.StatusUnprocessableEntity, cause, http.MethodPost, "/api/admin/reload", nil)
	}
	require.NoError(t, os.Remove(filepath.Join(o.Dir, "agent.toml")))
	assert.Contains(t, root.CLI("reload").Err, "no such file")
	assert.Contains(t, opsMetrics(root), "\ncountersign_reload_refused 1\n")
	rig.Until(t, "the refusal to be listed", func() bool { return strings.Contains(cliOK(root, "processes"), "read the configuration") })
	alice.Await(alice.Run(postStep), core.StatusSucceeded)
	o.User(t, "local", rig.Finance, core.RoleAdmin).Refused(http.StatusForbidden, "", http.MethodPost, "/api/admin/reload", nil)
}

func (o operated) backlog(t *testing.T, alice, bob rig.Person) {
	held, release := bankHolds()
	o.bank.script("the only one", held)
	submit := func() (int, string, string) {
		body := `{"confirmed": true, "plan": ` + string(rig.Plan(bankStep("pay", bankPlain, "the only one"))) + `}`
		return opsPost(alice, "/api/tasks", strings.NewReader(body), "Idempotency-Key", "only")
	}
	o.reload(t, "[limits]\nrunning_tasks = 1\n")
	submit()
	task := cliNewest(alice)
	bob.Decide(task, core.KindApprove, core.DecisionApprove)
	o.bank.awaitCall(t, "the only one")
	opsTurnedAway(alice, http.StatusTooManyRequests, `"overloaded"`, opsRead())
	_, _, again := submit()
	assert.Contains(t, again, task.ID, "a task that was accepted is still found by its key")
	release()
	rig.Until(t, "room", func() bool {
		status, _, _ := opsPost(alice, "/api/tasks?wait=90s", opsRead())
		return status == http.StatusCreated
	})
}

func (o operated) crowd(t *testing.T, alice, _ rig.Person) {
	task := alice.Run(bankStep("pay", bankPlain, "watched"))
	o.reload(t, "[limits]\nrequests = 3\n")
	watching, leave := context.WithCancel(t.Context())
	defer leave()
	for range 3 {
		rig.Until(t, "a stream", func() bool {
			_, err := alice.Client().Open(watching, http.MethodGet, "/api/tasks/"+task.ID+"/events", nil)
			return err == nil
		})
	}
	opsTurnedAway(alice, http.StatusTooManyRequests, "3 open requests", opsRead())
	alice.Do(http.MethodGet, "/health?probe=live", nil)
	cliOK(o.Admin(t), "killswitch", "off")
	leave()
	rig.Until(t, "room", func() bool {
		status, _ := alice.Try(http.MethodPost, "/api/tasks/"+task.ID+"/cancel", nil)
		return status == http.StatusOK
	})
}

func (o operated) bodies(t *testing.T, alice, _ rig.Person) {
	o.reload(t, "[limits]\nbodies_mb = 32\n")
	slow, err := net.Dial("tcp", strings.TrimPrefix(o.URL(), "http://"))
	require.NoError(t, err)
	hangUp := sync.OnceValue(slow.Close)
	defer hangUp() //nolint:errcheck // It is only a test's connection.
	fmt.Fprintf(slow, "POST /api/tasks HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", alice.Key, 32<<20)
	line, err := bufio.NewReader(slow).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "100 Continue")

	padding := strings.Repeat(" ", 100<<10)
	opsTurnedAway(alice, http.StatusTooManyRequests, "32 MiB", strings.NewReader(padding))
	opsTurnedAway(alice, http.StatusTooManyRequests, "32 MiB", io.MultiReader(strings.NewReader(padding), opsRead()))
	status, _, _ := opsPost(alice, "/api/tasks?wait=90s", io.MultiReader(opsRead()))
	assert.Equal(t, http.StatusCreated, status, "a small body always fits, with its length or without")
	require.NoError(t, hangUp())
	rig.Until(t, "room", func() bool {
		status, _, _ := opsPost(alice, "/api/tasks?wait=90s", io.MultiReader(strings.NewReader(padding), opsRead()))
		return status == http.StatusCreated
	})
}

func (o operated) lowDisk(t *testing.T, alice, bob rig.Person) {
	accepted := alice.Run(bankStep("pay", bankPlain, "accepted in time"))
	o.reload(t, "[limits]\nfree_disk_mb = 2000000000\n")
	opsTurnedAway(alice, http.StatusServiceUnavailable, "MiB free", opsRead())
	bob.Decide(accepted, core.KindApprove, core.DecisionApprove)
	alice.Await(accepted, core.StatusSucceeded)
}
