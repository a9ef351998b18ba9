package e2e

import (
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"

	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/rig"
)

const (
	opsTrace  = "0af7651916cd43dd8448eb211c80319c"
	opsCaller = "b7ad6b7169203331"
)

// opsCollector takes OTLP, and keeps the spans of opsTrace by name.
type opsCollector struct {
	collector.UnimplementedTraceServiceServer
	table string
	spans sync.Map
}

func newOpsCollector(t *testing.T) *opsCollector {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c, server := &opsCollector{table: fmt.Sprintf("[tracing]\nendpoint = \"http://%s\"\n", listener.Addr())}, grpc.NewServer()
	collector.RegisterTraceServiceServer(server, c)
	go server.Serve(listener) //nolint:errcheck // It ends when it is stopped.
	t.Cleanup(server.Stop)
	return c
}

func (c *opsCollector) Export(_ context.Context, batch *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	for _, resource := range batch.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == opsTrace {
					c.spans.Store(span.GetName(), span)
				}
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func (o operated) traces(t *testing.T, alice, _ rig.Person) {
	const question = "What is in the traced account?"
	o.Model.Script(question, modeltest.Call("ledger__get_balance", `{"account": "traced"}`), modeltest.Say("Enough."))
	opsPost(alice, "/api/tasks?wait=90s", strings.NewReader(`{"input": "`+question+`"}`), "traceparent", "00-"+opsTrace+"-"+opsCaller+"-01")

	// child returns the id of a span that has this parent, and nothing of the task's content.
	child := func(parent, name string) string {
		var found any
		rig.Until(t, "the span "+name, func() (arrived bool) {
			found, arrived = o.collector.spans.Load(name)
			return arrived
		})
		span := found.(*spans.Span)
		assert.Equal(t, parent, hex.EncodeToString(span.GetParentSpanId()), name)
		assert.NotContains(t, span.String(), "traced")
		return hex.EncodeToString(span.GetSpanId())
	}
	task := child(child(opsCaller, "POST /api/tasks"), "submit task")
	child(task, "chat rig")
	call, sent := child(task, "execute_tool ledger.get_balance"), o.Ledger.Requests()
	assert.Equal(t, "00-"+opsTrace+"-"+call+"-01", sent[len(sent)-1].Meta["traceparent"])
}
