package boundary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
)

func TestConsentCountsOnlyWhileItStands(t *testing.T) {
	for name, spoil := range map[string]func(confirm, approve *core.Consent){
		"":                        func(_, _ *core.Consent) {},
		"another call's approval": func(_, approve *core.Consent) { approve.RequestID = "other" },
		"another call's confirm":  func(confirm, _ *core.Consent) { confirm.RequestID = "other" },
		"someone else confirmed":  func(confirm, _ *core.Consent) { confirm.Voters[0].ID = "bob" },
		"the requester approved":  func(_, approve *core.Consent) { approve.Voters[0].ID = "alice" },
		"a voter lost the role":   func(_, approve *core.Consent) { approve.Voters[0].Roles = nil },
		"a voter is disabled":     func(_, approve *core.Consent) { approve.Voters[1].Disabled = true },
		"a voter moved":           func(_, approve *core.Consent) { approve.Voters[1].Namespaces[0] = finance + "/proj/close" },
		"a smaller quorum":        func(_, approve *core.Consent) { approve.Quorum = 1 },
		"another role":            func(_, approve *core.Consent) { approve.Roles = []string{"intern", core.RoleApprover} },
		"a narrower audience":     func(_, approve *core.Consent) { approve.Namespace = finance + "/proj/close" },
	} {
		w := newWorld(t)
		w.settings.Rules = []core.Rule{approval(pay, "", "", 2)}
		call := w.propose(pay, "")
		call.Requests = []string{"c", "a"}
		confirm := core.Consent{RequestID: "c", Kind: core.KindConfirm, Audience: core.Audience{Namespace: finance}, Quorum: 1, Voters: []core.User{w.facts.Requester}}
		approve := core.Consent{
			RequestID: "a", Kind: core.KindApprove, Audience: core.Audience{Roles: []string{core.RoleApprover}, Namespace: finance}, Quorum: 2,
			Voters: []core.User{person("bob", finance, core.RoleApprover), person("carol", "org", core.RoleApprover)},
		}
		spoil(&confirm, &approve)
		assert.Equal(t, name == "", w.gate().Unmet(call, w.judge(call), []core.Consent{confirm, approve}).None(), name)
	}
}

func TestConfirmingInAdvanceCoversNoModelAndNoApproval(t *testing.T) {
	w := newWorld(t)
	w.facts.Task.Confirmed = true
	call := w.propose(pay, "")
	assert.True(t, w.gate().Unmet(call, w.judge(call), nil).Confirm)
	call.Round = 0
	assert.Equal(t, Unmet{Approvals: []Demand{{core.RoleApprover, finance, 1}}}, w.gate().Unmet(call, w.judge(call), nil))
}

func TestAShortageSaysHowToMendIt(t *testing.T) {
	gate, demand := newWorld(t).gate(), Demand{"controller", finance, 2}
	users := []core.User{person("alice", finance, "controller"), person("bob", "org", "controller"), person("eve", finance+"2", "controller"), person("root", "*", core.RoleAdmin)}
	assert.Contains(t, gate.Shortage(demand, users), "and has 1. An admin can add one: countersign users add NAME --role controller --namespace '"+finance+"'")
	assert.Empty(t, gate.Shortage(demand, append(users, person("carol", finance, "controller"))))
}
