package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/store"
)

var (
	alice = person("alice", "finance", "org/a")
	bob   = person("bob", core.RoleApprover, "org/a")
)

const receiptSecret = "r3ceipt-t0ken-value"

func (p *process) addPeople() *process {
	require.NoError(p.t, p.store.Write(p.t.Context(), func(tx *store.Tx) error {
		require.NoError(p.t, tx.AddUser(p.t.Context(), bob.User))
		require.NoError(p.t, tx.AddUser(p.t.Context(), alice.User))
		tx.PutKey(core.Key{ID: "key", User: alice.ID, Name: "key"}, "hash")
		return nil
	}))
	return p
}

// pay records a task of n approved payments to vendor, with a seal after each stage. The second receipt holds a secret.
func (p *process) pay(vendor string, n int) string {
	task := core.Task{
		ID: core.NewID(), Requester: alice.ID, KeyID: "key", Namespace: "org/a", Status: core.StatusRunning,
		Input: "Pay " + vendor + " with " + receiptSecret, Rights: core.Rights{Roles: alice.Roles},
	}
	require.NoError(p.t, p.store.CreateTask(p.t.Context(), &store.Submission{Task: task}, func(*store.Tx) error { return nil }))
	stage := func(change func(*store.TaskTx)) {
		require.NoError(p.t, p.write(store.Act{Actor: "stranger", Action: "call.judged", TaskID: "elsewhere"}))
		p.seal()
		require.NoError(p.t, p.store.WithTask(p.t.Context(), task.ID, func(tx *store.TaskTx) error {
			change(tx)
			return nil
		}))
	}
	calls := make([]*core.Call, n)
	request := core.Request{Kind: core.KindApprove, Quorum: 1, Summary: "Pay " + vendor, Audience: core.Audience{Roles: bob.Roles, Namespace: "org/a"}}
	stage(func(tx *store.TaskTx) {
		for i := range calls {
			calls[i] = &core.Call{Tool: "ledger.pay", Pin: "pin", Status: core.CallProposed, Args: fmt.Appendf(nil, `{"amount":%d.10,"to":"%s <é>"}`, i+1, vendor)}
		}
		tx.AddCalls(calls)
		for _, call := range calls {
			tx.Record(alice.ID, "call.judged", call.Tool, store.Detail{"call": call.ID(), "digest": call.Digest, "args": call.Args})
			request.Calls = append(request.Calls, core.Line{ID: call.ID(), Tool: call.Tool, Args: call.Args, Warnings: []string{"a repeat"}})
		}
		tx.OpenRequest(&request, calls)
	})
	stage(func(tx *store.TaskTx) {
		tx.AddVote(request, core.Vote{Voter: bob.ID, Roles: bob.Roles, Decision: core.DecisionApprove, Comment: "checked", At: tx.Now})
		tx.CloseRequest(request, core.RequestApproved)
	})
	stage(func(tx *store.TaskTx) {
		results := map[int]json.RawMessage{}
		for _, call := range calls {
			if results[call.N] = fmt.Appendf(nil, `{"structuredContent":{"receipt":"R-%d"}}`, call.N); call.N == 2 {
				results[2] = []byte(`{"content":[{"type":"text","text":"{\"api_key\":\"` + receiptSecret + `\"}"}]}`)
				tx.Task.Progress.Secrets = []string{receiptSecret}
			}
			call.Status = core.CallSucceeded
			tx.Record(alice.ID, "call.claimed", call.Tool, store.Detail{"call": call.ID(), "digest": call.Digest})
			tx.Record(alice.ID, "call.answered", call.Tool, store.Detail{"call": call.ID(), "status": call.Status, "result_digest": core.Digest(string(results[call.N]))})
		}
		tx.SaveCalls(calls, results)
	})
	stage(func(tx *store.TaskTx) { tx.Succeed("done") })
	return task.ID
}

func (p *process) evidence(taskID string) string {
	bundle, err := p.Evidence(p.t.Context(), bob, taskID)
	require.NoError(p.t, err)
	defer bundle.Close()
	data, err := io.ReadAll(bundle)
	require.NoError(p.t, err)
	return string(data)
}

func check(t *testing.T, bundle, key string) EvidenceReport {
	t.Helper()
	report, err := CheckEvidence(strings.NewReader(bundle), key)
	require.NoError(t, err)
	return report
}

func TestEvidence(t *testing.T) {
	p := newProcess(t).addPeople()
	task := p.pay("Acme", 3)
	p.pay("Bolt", 1)
	bundle, key := p.evidence(task), p.Keys()[0]

	t.Run("tells the task's story and no other", func(t *testing.T) {
		report := check(t, bundle, key.PublicKey)
		assert.Empty(t, report.Problems)
		assert.Equal(t, []any{true, true, key, "alice", core.StatusSucceeded}, []any{report.OK, report.KeyChecked, report.Key, report.Requester, report.Status})
		assert.Equal(t, map[string]int{"events": 14, "policies": 1, "calls": 3, "requests": 1}, report.Counts)
		var parts struct {
			Policies []Policy
			Calls    []Call
			Requests []Request
		}
		require.NoError(t, json.Unmarshal([]byte(bundle), &parts))
		assert.Equal(t, policyText, parts.Policies[0].Text)
		assert.Equal(t, []any{"bob", bob.Roles}, []any{parts.Requests[0].Votes[0].Voter, parts.Requests[0].Votes[0].Roles})
		assert.Contains(t, string(parts.Requests[0].Calls), `"amount":3.10`)
		assert.Equal(t, [][]string{nil, {"result"}}, [][]string{parts.Calls[0].Masked, parts.Calls[1].Masked})
		for _, hidden := range []string{"Bolt", "stranger", receiptSecret} {
			assert.NotContains(t, bundle, hidden)
		}
		_, err := p.Evidence(t.Context(), person("eve", core.RoleAuditor, "org/b"), task)
		assert.Equal(t, core.CodeNotFound, core.CodeOf(err))
	})

	t.Run("survives indenting and a Windows editor", func(t *testing.T) {
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, []byte(bundle), "", "  "))
		assert.True(t, check(t, "\ufeff"+strings.ReplaceAll(indented.String(), "\n", "\r\n"), strings.ToUpper(key.Fingerprint)).OK)
	})

	t.Run("names the wrong key", func(t *testing.T) {
		report := check(t, bundle, strings.Repeat("ab", 32))
		assert.False(t, report.OK)
		assert.Contains(t, describe(report.Problems), "wrong_key")
		assert.False(t, check(t, bundle, "").KeyChecked)
	})

	t.Run("says what was changed", func(t *testing.T) {
		for pattern, want := range map[string]string{
			`\{"id":\d+,[^\n]*request\.voted[^\n]*\n`: "its events were 14, and are now 13",
			`R-1`:       "the result of call",
			`\.10`:      "arguments or status of call",
			`a repeat`:  "the preview of request",
			`args\.amo`: "the text of policy",
		} {
			report := check(t, regexp.MustCompile(pattern).ReplaceAllString(bundle, ""), "")
			assert.False(t, report.OK)
			assert.Contains(t, describe(report.Problems), want)
		}
	})

	t.Run("has no byte that can change", func(t *testing.T) {
		for i := len(bundle) - 1; i >= 0; i-- {
			// All of the signature, and a sample of the rest.
			if i < len(bundle)-260 && i%13 != 0 {
				continue
			}
			changed := []byte(bundle)
			changed[i] ^= 1 << (i % 6)
			report, err := CheckEvidence(bytes.NewReader(changed), key.PublicKey)
			require.True(t, err != nil || !report.OK, "byte %d, after %q", i, bundle[max(i-30, 0):i])
		}
	})

	t.Run("refuses what is no bundle", func(t *testing.T) {
		for _, text := range []string{"", "[]", `{"error":{}}`, bundle[:len(bundle)/2], bundle + bundle, `{"bundle":` + strings.Repeat("[", 1<<20)} {
			_, err := CheckEvidence(strings.NewReader(text), "")
			assert.ErrorContains(t, err, "not a whole evidence bundle")
		}
	})
}

func TestEvidenceDoesNotVouchForAnEditedDatabase(t *testing.T) {
	for name, c := range map[string]struct{ sql, want string }{
		"a vote removed":         {`DELETE FROM audit WHERE action LIKE 'request.%ed' AND action <> 'request.opened'`, "events_changed"},
		"the end removed":        {`DELETE FROM audit WHERE action = 'task.ended'`, "events_changed"},
		"the start removed":      {`DELETE FROM audit WHERE action = 'task.submitted'`, "first event"},
		"a seal removed":         {`DELETE FROM audit_seals WHERE n = 3`, "seal_missing"},
		"the last seal removed":  {`DELETE FROM audit_seals WHERE n = 5; DELETE FROM audit WHERE action = 'task.ended'`, "log_cut"},
		"a vote added":           {`INSERT INTO audit SELECT nextval('audit_id_seq'), at, 'mallory', action, namespace, task_id, tool, policy, detail, terms, stamp FROM audit WHERE action = 'request.voted'`, "events_forged"},
		"arguments edited":       {`UPDATE calls SET args = '{"amount":9}' WHERE n = 1`, "arguments or status of call"},
		"a masked result edited": {`UPDATE calls SET result = '{"password":"whatever1"}' WHERE n = 2`, "the result of call"},
		"a result broken":        {`UPDATE calls SET result = '{' WHERE n = 1`, "the result of call"},
		"a result removed":       {`UPDATE calls SET result = NULL WHERE n = 1`, "the result of call"},
		"a call removed":         {`DELETE FROM calls WHERE n = 3`, "is missing"},
		"a preview edited":       {`UPDATE requests SET lines = replace(lines::text, 'a repeat', '')::json`, "the preview of request"},
		"the policy edited":      {`UPDATE policies SET text = '{}'`, "policy_changed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProcess(t).addPeople()
			task := p.pay("Acme", 3)
			p.seal()
			p.tamper(c.sql)
			bundle := p.evidence(task)
			report := check(t, bundle, p.Keys()[0].PublicKey)
			assert.False(t, report.OK)
			assert.Contains(t, describe(report.Problems), c.want)
			assert.NotContains(t, bundle, "mallory")
		})
	}
}
