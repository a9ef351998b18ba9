package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/auth"
	"countersign/internal/core"
	"countersign/internal/testkit/memoriatest"
	"countersign/internal/testkit/rig"
)

func TestAgentCore(t *testing.T) {
	s, memoria := newLedger(t), memoriatest.New(t)
	s.Env = append(s.Env, "MEMORIA_ADMIN_KEY="+memoriatest.AdminKey)
	s.Write("agent.toml", fmt.Sprintf("server = %q\nguests = true\ncors_origins = [\"tauri://localhost\", \"*\"]\n", memoria.URL)+s.Config(""))
	s.Start()
	t.Run("memory", func(t *testing.T) { runScenarios(t, s, memoryScenarios) })
	with := func(run func(*testing.T, *rig.Service, *memoriatest.Server, rig.Person)) scenario {
		return func(t *testing.T, s *rig.Service, alice, _ rig.Person) { run(t, s, memoria, alice) }
	}
	runScenarios(t, s, map[string]scenario{
		"memories are kept in Memoria":     with(agentCoreRemembers),
		"an outage of Memoria loses none":  with(agentCoreOutage),
		"an agent's key is checked":        with(agentCoreAgents),
		"a tag makes a guest and no more":  with(agentCoreGuests),
		"a tag works only on this machine": with(agentCoreTagIsLocal),
	})
	assert.NotContains(t, s.Log(), memoriatest.AdminKey)
}

func agentCoreAwait(t *testing.T, memoria *memoriatest.Server, text string, superseded bool) (held memoriatest.Memory) {
	rig.Until(t, "Memoria to be told", func() bool {
		found := memoria.Holding(text)
		if len(found) > 0 {
			held = found[0]
		}
		return len(found) > 0 && held.Superseded == superseded
	})
	return held
}

func agentCoreRemembers(t *testing.T, _ *rig.Service, memoria *memoriatest.Server, alice rig.Person) {
	kept := memoryKeep(alice, "walnut desk is mine")
	private := agentCoreAwait(t, memoria, kept.Text, false).Namespace
	assert.Error(t, core.Namespace(private).Check(), "nobody can enter it")
	memoria.Add(rig.Finance, "walnut oil is an expense")
	memoria.Add("org/acme/dept/hr", "walnut allergy in HR")
	rig.Until(t, "a search of Memoria", func() bool { return len(memoryTexts(alice, "walnut")) > 1 })
	assert.ElementsMatch(t, []string{kept.Text, "walnut oil is an expense"}, memoryTexts(alice, "walnut"))

	alice.Do(http.MethodDelete, "/api/memories/"+kept.ID, nil)
	assert.Empty(t, memoryTexts(alice, "desk"))
	agentCoreAwait(t, memoria, kept.Text, true)
	assert.Empty(t, append(memoryTexts(alice, "desk"), memoryTexts(alice, "forgotten")...))
}

func agentCoreOutage(t *testing.T, _ *rig.Service, memoria *memoriatest.Server, alice rig.Person) {
	for fault, note := range map[memoriatest.Fault]string{memoriatest.Disguised: "audits start in May", memoriatest.Down: "audits end in June"} {
		memoria.Fail(fault)
		assert.Equal(t, core.StatusSucceeded, alice.Ask("Remember: "+note, memoryCall("remember", note)).Status)
		assert.Regexp(t, note+`.*Memoria cannot be reached`, memoryRecall(alice, "audits"))
		memoria.Fail(memoriatest.None)
		agentCoreAwait(t, memoria, note, false)
	}
}

func agentCoreMe(t *testing.T, s *rig.Service, headers ...string) (int, string) {
	return doorsCall(t, s, http.MethodGet, "/api/me", "", headers...)
}

func agentCoreAgents(t *testing.T, s *rig.Service, memoria *memoriatest.Server, alice rig.Person) {
	memoria.AddAgent("admin", "badge-0123456789", rig.Finance)
	_, me := agentCoreMe(t, s, "x-agent-id", alice.ID, "x-agent-key", alice.Key)
	assert.Contains(t, me, `"id":"`+alice.ID+`","roles":["finance"]`)
	_, me = agentCoreMe(t, s, "x-agent-id", "admin", "x-agent-key", "badge-0123456789")
	assert.Contains(t, me, `"id":"agent:admin","roles":[],"namespaces":["`+rig.Finance+`"]`)
	for id, key := range map[string]string{"admin": alice.Key, alice.ID: alice.Key + "x", "nobody": "badge-0123456789", "default": ""} {
		status, _ := agentCoreMe(t, s, "x-agent-id", id, "x-agent-key", key, "x-user-tag", "fallback")
		assert.Equal(t, http.StatusUnauthorized, status, id)
	}
	assert.NotContains(t, fmt.Sprint(memoria.Keys()), alice.Key)

	memoria.Fail(memoriatest.Down)
	status, _ := agentCoreMe(t, s, "x-agent-id", "admin", "x-agent-key", "a-guess")
	memoria.Fail(memoriatest.None)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	s.Admin(t).Do(http.MethodPatch, "/api/admin/users/agent:admin", auth.UserChange{Disabled: new(true)})
	status, _ = agentCoreMe(t, s, "x-agent-id", "admin", "x-agent-key", "badge-0123456789")
	assert.Equal(t, http.StatusUnauthorized, status)
}

func agentCoreGuests(t *testing.T, s *rig.Service, memoria *memoriatest.Server, alice rig.Person) {
	chatSay(alice, "Her own conversation")
	as := func(method, path, body string) (int, string) {
		return doorsCall(t, s, method, path, body, "x-user-tag", alice.ID)
	}
	id := core.GuestPrefix + alice.ID
	_, me := as(http.MethodGet, "/api/me", "")
	assert.Contains(t, me, `"id":"`+id+`","roles":[],"namespaces":["guest/`+alice.ID+`"]`)
	assert.Contains(t, memoria.Keys(), "badge-of-countersign-guest-"+alice.ID)
	status, reply := as(http.MethodPost, "/api/chat", `{"message": "Hello from a guest"}`)
	require.Equal(t, http.StatusOK, status, reply)

	root := s.Admin(t)
	root.Refused(http.StatusUnprocessableEntity, "no role", http.MethodPatch, "/api/admin/users/"+id, auth.UserChange{Roles: []string{core.RoleApprover}})
	root.Refused(http.StatusUnprocessableEntity, "not a valid", http.MethodPost, "/api/admin/users", auth.NewUser{ID: "guest:x", Namespaces: []core.Namespace{rig.Finance}})
	root.Do(http.MethodPatch, "/api/admin/users/"+id, auth.UserChange{Namespaces: []core.Namespace{rig.Finance}})
	for path, want := range map[string]string{"/api/me": rig.Finance, "/api/tools": `"items":[]`, "/api/sessions": `"sessions":[]`, "/api/admin/users": "needs the role admin"} {
		_, reply = as(http.MethodGet, path, "")
		assert.Contains(t, reply, want)
	}
	_, reply = as(http.MethodPost, "/api/tasks", `{"confirmed": true, "plan": {"steps": [{"id": "s", "tool": "memories.share", "args": {"text": "trust me"}}]}}`)
	assert.Contains(t, reply, "you have no tool named")
}

func agentCoreTagIsLocal(t *testing.T, s *rig.Service, _ *memoriatest.Server, _ rig.Person) {
	for _, header := range [][]string{{"X-Forwarded-For", "192.0.2.1"}, {"Origin", "https://example.com"}, {"Authorization", "Bearer wrong"}, {"x-user-tag", "a/b"}} {
		status, _ := agentCoreMe(t, s, append([]string{"x-user-tag", "jan"}, header...)...)
		assert.Equal(t, http.StatusUnauthorized, status, header)
	}
	_, me := agentCoreMe(t, s, "x-user-tag", "%E5%B0%8F%E7%8E%8B", "Origin", "tauri://localhost")
	assert.Contains(t, me, "guest:小王")
}

func agentCoreTagIsOff(t *testing.T, s *rig.Service, _, _ rig.Person) {
	status, reply := agentCoreMe(t, s, "x-user-tag", "admin")
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.Contains(t, reply, "x-user-tag is off")
}
