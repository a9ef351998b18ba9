package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/skills"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/npm"
	"countersign/internal/testkit/rig"
)

func TestMCPServer(t *testing.T) {
	s := newLedger(t).Serve("[[boundary.rules]]\ntool = \"memories.*\"\nthen = \"deny\"\n")
	s.Admin(t).Do(http.MethodPost, "/api/admin/skills", `{"name": "post-fee", "description": "Posts a fee.", "tools": ["ledger.post_entry"],
		"params": {"amount": {"type": "number"}}, "plan": {"steps": [{"id": "post", "tool": "ledger.post_entry", "args": {"amount": "{{ params.amount }}"}}]}}`)
	s.Admin(t).Do(http.MethodPost, "/api/admin/skills/post-fee/install", skills.Placement{Role: "finance"})
	runScenarios(t, s, map[string]scenario{
		"the official client runs and follows tasks": mcpServerRuns,
		"its caller cannot confirm":                  mcpServerCannotConfirm,
		"others' tasks and skills are out of reach":  mcpServerOfOthers,
		"a client of revision 2026-07-28 is served":  mcpServerStateless,
		"a rule turns memory off":                    memoryRuledOut,
		"numbers keep their digits":                  mcpServerExact,
	})
}

type mcpServerSession struct {
	Tools   map[string]json.RawMessage
	Results []struct {
		Text     string
		Failed   bool
		Progress int
		Task     struct {
			ID         string `json:"task_id"`
			Status     core.Status
			Output     string
			WaitingFor []struct{ Kind, Summary, Link string } `json:"waiting_for"`
		}
	}
}

// mcpServerClient makes calls, given as names and arguments.
func mcpServerClient(p rig.Person, namesAndArguments ...string) mcpServerSession {
	p.T.Helper()
	var calls []any
	for pair := range slices.Chunk(namesAndArguments, 2) {
		calls = append(calls, map[string]any{"name": pair[0], "arguments": json.RawMessage(pair[1])})
	}
	return npm.Drive[mcpServerSession](p.T, "mcp.mjs", map[string]any{"url": p.Service.URL() + "/mcp", "key": p.Key, "calls": calls})
}

func mcpServerRuns(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("What is in A-1?", modeltest.Call("ledger__get_balance", `{"account":"A-1"}`), modeltest.Say("1204.50"))
	held, gate := modeltest.Hold(modeltest.Say("At last."))
	s.Model.Script("Take your time", held)
	const ask = `{"input": "What is in A-1?", "idempotency_key": "once", "wait_seconds": 50}`
	got := mcpServerClient(alice, "run_task", ask, "run_task", ask, "run_task", `{"input": "Take your time", "wait_seconds": 1}`, "run_task", `{}`)
	assert.Equal(t, []string{"cancel_task", "get_task", "run_task", "skill__post-fee"}, slices.Sorted(maps.Keys(got.Tools)))
	assert.Contains(t, string(got.Tools["skill__post-fee"]), `"required":["amount"]`)
	assert.Equal(t, "1204.50", got.Results[0].Task.Output)
	assert.Equal(t, got.Results[0].Task.ID, got.Results[1].Task.ID)
	assert.Equal(t, core.StatusRunning, got.Results[2].Task.Status)
	assert.Positive(t, got.Results[2].Progress)
	assert.True(t, got.Results[3].Failed)
	assert.Contains(t, got.Results[3].Text, "input")

	gate.Release()
	assert.Equal(t, "At last.", mcpServerClient(alice, "get_task", `{"task_id": "`+got.Results[2].Task.ID+`", "wait_seconds": 50}`).Results[0].Task.Output)
}

func mcpServerCannotConfirm(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	got := mcpServerClient(alice, "skill__post-fee", `{"amount": 5}`, "run_task", `{"input": "confirm"}`,
		"skill__post-fee", `{"amount": 5, "confirmed": true}`, "run_task", `{"input": "Post it", "confirmed": true}`, "decide", `{}`).Results
	task := core.Task{ID: got[0].Task.ID}
	request := alice.Request(task, core.KindConfirm)
	require.Len(t, got[0].Task.WaitingFor, 1)
	assert.Equal(t, core.RequestLink(s.URL(), request.ID), got[0].Task.WaitingFor[0].Link)
	assert.Contains(t, got[0].Task.WaitingFor[0].Summary, "amount = 5")
	assert.NotContains(t, got[0].Text, request.Digest)
	for _, refused := range got[2:] {
		assert.True(t, refused.Failed, refused.Text)
	}
	assert.Empty(t, sentBy(s.Ledger, alice, "post_entry"))
	assert.Equal(t, core.StatusCancelled, mcpServerClient(alice, "cancel_task", `{"task_id": "`+task.ID+`"}`).Results[0].Task.Status)
}

func mcpServerOfOthers(t *testing.T, s *rig.Service, alice, bob rig.Person) {
	task := `{"task_id": "` + alice.Run(balanceStep).ID + `"}`
	got := mcpServerClient(bob, "get_task", task, "cancel_task", task, "skill__post-fee", `{"amount": 5}`)
	assert.NotContains(t, got.Tools, "skill__post-fee")
	for _, refused := range got.Results {
		assert.Regexp(t, "no task|not found", refused.Text)
	}
	status, _ := doorsCall(t, s, http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`)
	assert.Equal(t, http.StatusUnauthorized, status)
	alice.Refused(http.StatusForbidden, "not at or below", http.MethodPost, "/mcp?namespace=org/other", `{}`)
}

func mcpServerExact(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	_, reply := doorsCall(t, s, http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "skill__post-fee", "arguments": {"amount": 90071992547409.93}}}`, "Authorization", "Bearer "+alice.Key)
	assert.Contains(t, reply, "amount = 90071992547409.93")
}

func mcpServerStateless(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	client, err := mcpclient.NewStreamableHttpClient(s.URL()+"/mcp", transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + alice.Key}))
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.Start(t.Context()))
	agreed, err := client.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	assert.Equal(t, "2026-07-28", agreed.ProtocolVersion)
	result, err := client.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "run_task", Arguments: map[string]any{"input": "Hello"}}})
	require.NoError(t, err)
	assert.Contains(t, string(result.RawStructuredContent), modeltest.Unscripted)
}
