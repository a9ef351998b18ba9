package audit

import (
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
	"countersign/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const (
	policyText  = `{"rules":[{"tool":"ledger.pay_*","when":"args.amount > 10","then":"approve"}]}`
	modelSecret = "the-model-provider-key"
)

var admin = person("admin", core.RoleAdmin, core.Everywhere)

func person(id, role string, namespaces ...core.Namespace) core.Principal {
	return core.Principal{User: core.User{ID: id, Roles: []string{role}, Namespaces: namespaces}}
}

// A process has a data folder of its own, and a database that it may share. It seals only when told to.
type process struct {
	*Log
	t   testing.TB
	url string
}

func newProcess(t testing.TB) *process {
	p, err := start(t, pgtest.URL(t), Options{Dir: t.TempDir()})
	require.NoError(t, err)
	return p
}

func start(t testing.TB, url string, opts Options) (*process, error) {
	db, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	opts.Log = slog.New(slog.DiscardHandler)
	log, err := Open(t.Context(), db, opts)
	if err != nil {
		return nil, err
	}
	policy := store.Policy{Digest: core.Digest(policyText), Text: policyText, Secrets: core.Secrets{}.With(modelSecret)}
	return &process{Log: log, t: t, url: url}, db.UsePolicy(t.Context(), policy)
}

// again starts a process with p's key, in the data folder dir.
func (p *process) again(dir string) *process {
	next, err := start(p.t, p.url, Options{Dir: dir, KeyFile: p.opts.KeyFile})
	require.NoError(p.t, err)
	return next
}

func (p *process) write(acts ...store.Act) error {
	return p.store.Write(p.t.Context(), func(tx *store.Tx) error {
		for _, act := range acts {
			tx.Audit(act)
		}
		return nil
	})
}

// record writes n events in one transaction.
func (p *process) record(n int) {
	acts := make([]store.Act, n)
	for i := range acts {
		acts[i] = store.Act{Actor: "alice", Action: "call.judged", Detail: store.Detail{"args": store.Detail{"invoice": fmt.Sprint("INV-", i)}}}
	}
	require.NoError(p.t, p.write(acts...))
}

func (p *process) seal() {
	require.NoError(p.t, p.Seal(p.t.Context()))
	require.NoError(p.t, p.index(p.t.Context()))
}

// fill leaves events 1 to 30 under seals 1 to 3. The first event is the policy's.
func (p *process) fill() *process {
	for _, n := range []int{9, 10, 10} {
		p.record(n)
		p.seal()
	}
	return p
}

// tamper does what someone with the database's password can.
func (p *process) tamper(sql string, args ...any) {
	conn := pgtest.Connect(p.t, p.url)
	done, err := conn.Exec(p.t.Context(), sql, args...)
	require.NoError(p.t, err)
	require.Positive(p.t, done.RowsAffected(), sql)
	require.NoError(p.t, conn.Close(p.t.Context()))
}

func (p *process) verify() LogReport {
	report, err := p.Verify(p.t.Context())
	require.NoError(p.t, err)
	return report
}

func (p *process) requireSound() LogReport {
	p.t.Helper()
	report := p.verify()
	require.Empty(p.t, report.Problems)
	require.True(p.t, report.OK)
	return report
}

func (p *process) acknowledgeAll() LogReport {
	excuse := Excuse{Reason: "restored from Monday's backup"}
	for _, problem := range p.verify().Problems {
		excuse.Problems = append(excuse.Problems, problem.ID)
	}
	report, err := p.Acknowledge(p.t.Context(), admin, excuse)
	require.NoError(p.t, err)
	return report
}

func describe(found []LogProblem) (text string) {
	for _, problem := range found {
		text += fmt.Sprintf("%s: %s\n", problem.Kind, problem.Message)
	}
	return text
}
