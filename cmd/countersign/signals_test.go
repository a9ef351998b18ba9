package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"golang.org/x/sync/errgroup"

	"countersign/internal/core"
	"countersign/internal/embedded"
	"countersign/internal/embedded/temporal"
	"countersign/internal/tasks"
	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// outsideTemporal runs a server that any client may use, as an operator's own would be. This is
// the one package outside the server's own that may link it.
func outsideTemporal(t *testing.T, database rig.Database) (address string) {
	server, err := temporal.Start(t.Context(), embedded.TemporalOptions{
		DatabaseURL: database.URL, Namespace: "default", SearchAttributes: core.SearchAttributes, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	secure := server.TLS.Clone()
	secure.NextProtos = []string{"h2"}
	relay := func(to, from net.Conn) { _, _ = io.Copy(to, from); to.Close() }
	go func() {
		for plain, err := listener.Accept(); err == nil; plain, err = listener.Accept() {
			if inner, err := tls.Dial("tcp", server.Address, secure); err == nil {
				go relay(plain, inner)
				go relay(inner, plain)
			}
		}
	}()
	return listener.Addr().String()
}

// outside is a waiting payment, and a client of its Temporal.
type outside struct {
	*testing.T
	service    *rig.Service
	database   rig.Database
	temporal   client.Client
	alice, bob rig.Person
	task       core.Task
	request    core.Request
}

func (o outside) signal(payload any) {
	require.NoError(o, o.temporal.SignalWorkflow(o.Context(), o.task.ID, "", core.SignalDecision, payload))
}

func (o outside) token(voter rig.Person) core.Proof {
	ballot := tasks.Ballot{Decision: core.DecisionApprove, Digest: o.request.Digest}
	return core.Proof{Token: rig.Post[tasks.Token](voter, "/api/approvals/"+o.request.ID+"/token", ballot).Token}
}

// awaitRefusals waits until at least so many signals have been audited for a reason.
func (o outside) awaitRefusals(reason string, count int) {
	rig.Until(o, fmt.Sprint(count, " refusals: ", reason), func() bool {
		return rig.Query[int](o, o.database, `SELECT coalesce(sum((r->>'signals')::int), 0) FROM audit, json_array_elements(detail->'reasons') r
			WHERE task_id = $1 AND action = 'signal.refused' AND strpos(r->>'note', $2) > 0`, o.task.ID, reason)[0] >= count
	})
}

func (o outside) votes() []core.Vote {
	return rig.Get[core.Request](o.bob, "/api/approvals/"+o.request.ID).Votes
}

func TestSignalsFromAnOutsideTemporal(t *testing.T) {
	database := rig.NewDatabase(t)
	address := outsideTemporal(t, database)
	s := rig.New(t)
	s.Ledger.Add("pay_invoice", mcptest.Dangerous, nil)
	s.Serve(database.Table() + fmt.Sprintf("[temporal]\naddress = %q\n[[boundary.rules]]\ntool = \"ledger.pay_invoice\"\nthen = \"approve\"\nquorum = 2\n", address))
	operator, err := client.Dial(client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	defer operator.Close()
	second := s.User(t, "carol", rig.Finance, core.RoleApprover)

	for name, run := range map[string]func(outside){
		"a signal without proof changes nothing": withoutProof,
		"a token works once, and not for long":   withTokens,
		"a flood loses no decision":              inAFlood,
	} {
		t.Run(name, func(t *testing.T) {
			o := outside{T: t, service: s, database: database, temporal: operator}
			o.alice, o.bob = s.Pair(t)
			o.task = o.alice.Run(`{"id": "pay", "tool": "ledger.pay_invoice", "args": {"invoice": 1}}`)
			o.request = o.bob.Request(o.task, core.KindApprove)
			run(o)

			require.Len(t, o.votes(), 1)
			assert.Equal(t, core.StatusWaiting, o.alice.Task(o.task).Status)
			o.signal(o.token(second))
			o.alice.Await(o.task, core.StatusSucceeded)
			assert.Len(t, o.votes(), 2)
		})
	}
	assert.Len(t, s.Ledger.Calls("pay_invoice"), 3)
}

func withoutProof(o outside) {
	o.signal(map[string]string{"decision": "approve", "digest": o.request.Digest})
	o.signal(core.Proof{Request: o.request.ID, Voter: o.bob.ID, Decision: core.DecisionApprove})
	o.signal(core.Proof{Token: "csd_guess"})
	o.signal(nil)
	o.signal([]byte{0xff, 0})
	o.signal(map[string]int{"token": 1})
	o.signal(core.Proof{Token: strings.Repeat("x", 1<<20)})
	o.signal(converter.NewRawValue(&common.Payload{Metadata: map[string][]byte{"encoding": []byte("unheard-of")}, Data: []byte("approve")}))
	o.awaitRefusals("no token", 2)
	o.awaitRefusals("unknown", 1)
	o.awaitRefusals("not a JSON object", 5)
	assert.Empty(o, o.votes())

	// The bundled Temporal Web works on this Temporal too, and what it forwards is no refusal.
	visitor := o.bob.SignIn()
	session := visitor.HTTP.Jar.Cookies(must(url.Parse(o.service.URL())))[0].Value
	assert.Empty(o, o.database.Holding(o, session), "only a session's hash is stored")
	rig.Until(o, "the task to be listed", func() bool {
		return strings.Contains(visitor.Get("/temporal/api/v1/namespaces/default/workflows").Body, o.task.ID)
	})
	input := must(converter.GetDefaultDataConverter().ToPayloads(tasks.Ballot{Decision: core.DecisionApprove, Digest: o.request.Digest}))
	body := must(core.Encode(map[string]any{"input": input}))
	sent := visitor.Send(http.MethodPost, "/temporal/api/v1/namespaces/default/workflows/"+o.task.ID+"/signal/decision", string(body))
	require.Equal(o, http.StatusOK, sent.Status, sent.Body)
	o.signal(core.Proof{Token: "csd_last"})
	o.awaitRefusals("unknown", 2)
	assert.Equal(o, []int{9}, rig.Query[int](o, o.database,
		`SELECT sum((r->>'signals')::int) FROM audit, json_array_elements(detail->'reasons') r WHERE task_id = $1 AND action = 'signal.refused'`, o.task.ID))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func withTokens(o outside) {
	stale := o.token(o.bob)
	assert.Empty(o, o.database.Holding(o, stale.Token), "only its hash is stored")
	rig.Query[string](o, o.database, `UPDATE decision_tokens SET expires_at = now() WHERE voter = $1 RETURNING voter`, o.bob.ID)
	o.signal(stale)
	o.awaitRefusals("expired", 1)

	// What a signal says beside its token counts for nothing.
	proof := o.token(o.bob)
	proof.Decision, proof.Voter = core.DecisionReject, o.alice.ID
	o.signal(proof)
	o.signal(proof)
	o.awaitRefusals("has been used", 1)
	assert.Equal(o, o.bob.ID, o.votes()[0].Voter)
	assert.Equal(o, core.DecisionApprove, o.votes()[0].Decision)
	assert.Equal(o, http.StatusUnauthorized, o.service.Visitor(o).Get("/api/me", "Authorization", "Bearer "+proof.Token).Status)
}

func inAFlood(o outside) {
	const flood = 200
	first := must(o.temporal.DescribeWorkflowExecution(o.Context(), o.task.ID, "")).GetWorkflowExecutionInfo().GetExecution().GetRunId()
	var senders errgroup.Group
	senders.SetLimit(4)
	for i := range flood {
		// Together they are large enough that the workflow must continue as new.
		var payload any = strings.Repeat("x", 32<<10)
		if i == flood*2/3 {
			payload = o.token(o.bob)
		}
		senders.Go(func() error {
			return o.temporal.SignalWorkflow(o.Context(), o.task.ID, "", core.SignalDecision, payload)
		})
	}
	require.NoError(o, senders.Wait())
	o.awaitRefusals("not a JSON object", flood-1)
	rig.Until(o, "a new run", func() bool {
		return must(o.temporal.DescribeWorkflowExecution(o.Context(), o.task.ID, "")).GetWorkflowExecutionInfo().GetExecution().GetRunId() != first
	})
}
