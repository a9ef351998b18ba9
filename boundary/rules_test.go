package boundary

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

const pay = "ledger.pay_invoice"

func when(tool, condition string, then core.Action) core.Rule {
	return core.Rule{Tool: tool, When: condition, Then: then}
}

func approval(tool, condition, role string, quorum int) core.Rule {
	return core.Rule{Tool: tool, When: condition, Then: core.ActionApprove, Approvers: role, Quorum: quorum}
}

func TestRules(t *testing.T) {
	const usual, two = "confirm, 1 approver", "confirm, 2 approver"
	type rules = []core.Rule
	large := rules{approval("pay_*", "args.amount > 10000", "", 2)}
	for _, c := range []struct {
		name         string
		rules        rules
		amount, want string
	}{
		{"at the limit", large, "10000.00", usual},
		{"a hair over", large, "10000.000000000000000001", two},
		{"an exponent", large, "1.0001e4", two},
		{"beyond a float's digits", rules{approval("pay_*", "args.amount > 90071992547409.92", "", 2)}, "90071992547409.93", two},
		{"tenths add up", rules{when(pay, "args.amount + 0.2 == 0.3", core.ActionAllow)}, "0.1", "allow"},
		{"the requester's role", rules{when("*", "!('treasury' in user.roles)", core.ActionDeny)}, "1", "deny"},
		{"a role that they hold", rules{when("*", "!('finance' in user.roles)", core.ActionDeny)}, "1", usual},
		{"evening in Tokyo", rules{when("*", "now.getHours('Asia/Tokyo') >= 18", core.ActionDeny)}, "1", "deny"},
		{"morning in Paris", rules{when("*", "now.getHours('Europe/Paris') >= 18", core.ActionDeny)}, "1", usual},
		{"one role takes the largest quorum", rules{approval("*", "", "", 3), approval("pay_*", "", "approver", 2)}, "1", "confirm, 3 approver"},
		{"each role is asked", rules{approval("*", "", "cfo", 1), approval("*", "", "controller", 2)}, "1", "confirm, 1 cfo, 2 controller, 1 approver"},
		{"an exact rule replaces the default", rules{approval(pay, "", "controller", 1)}, "1", "confirm, 1 controller"},
		{"an exact rule lowers it", rules{when(pay, "args.amount < 50", core.ActionConfirm)}, "49.99", "confirm"},
		{"but only where it is met", rules{when(pay, "args.amount < 50", core.ActionAllow)}, "50", usual},
		{"a glob lowers nothing", rules{when("*", "", core.ActionAllow), when("ledger.*", "", core.ActionConfirm)}, "1", usual},
		{"allow cancels no approval", append(rules{when(pay, "", core.ActionAllow)}, large...), "20000", two},
		{"allow cancels no denial", rules{when("*", "", core.ActionDeny), when(pay, "", core.ActionAllow)}, "1", "deny"},
		{"an amount as text denies", large, `"20000"`, "deny"},
		{"null denies", large, "null", "deny"},
		{"a missing field denies", rules{when(pay, "args.total < 5", core.ActionAllow)}, "1", "deny"},
		{"a condition that is no boolean denies", rules{when(pay, "args.amount", core.ActionAllow)}, "1", "deny"},
		{"a failing total denies", rules{when("*", "sum(calls.map(c, c.args.total)) > 5", core.ActionConfirm)}, "1", "deny"},
		{"a second spelling denies", large, `1, "Amount": 20000`, "deny"},
		{"unless no rule could be misled", nil, `1, "Amount": 20000`, usual},
		{"another tool's rule is not evaluated", rules{when("post_*", "args.total > 1", core.ActionDeny)}, "1", usual},
	} {
		w := newWorld(t)
		w.settings.Rules = c.rules
		assert.Equal(t, c.want, needs(w.verdict(pay, `{"amount": `+c.amount+`}`)), c.name)
	}
}

func TestATotalCountsTheCallsThatMayBeSent(t *testing.T) {
	for status, want := range map[core.CallStatus]int{
		core.CallProposed: 2, core.CallSucceeded: 2, core.CallFailed: 2, core.CallUnknown: 2, core.CallSkipped: 1, core.CallDenied: 1,
	} {
		w := newWorld(t)
		w.settings.Rules = []core.Rule{approval("pay_*", "sum(calls.map(c, c.args.amount)) > 0.3", "", 2)}
		w.propose("ledger.post_entry", `{"amount": 1000}`)
		w.propose(pay, `{"amount": 0.01}`)
		w.calls[1].Status = status
		w.propose(pay, `{"amount": 0.1}`)
		assert.Equal(t, want, w.verdict(pay, `{"amount": 0.2}`).Approvals[0].Quorum, status)
	}
}

func TestTheShortestLifeWins(t *testing.T) {
	w := newWorld(t)
	for _, life := range []time.Duration{48 * time.Hour, time.Hour, 0} {
		w.settings.Rules = append(w.settings.Rules, core.Rule{Tool: "*", Then: core.ActionConfirm, Expires: core.Duration{Duration: life}})
	}
	assert.Equal(t, time.Hour, w.verdict(pay, "").Expires)
}

func TestEveryBadSettingIsNamed(t *testing.T) {
	w := newWorld(t)
	w.settings.Overrides = []core.Override{{Tool: pay, Amount: "user.id"}, {Tool: "Ledger.*", Level: core.RiskDangerous}}
	w.settings.Rules = []core.Rule{
		when(pay, "args.amount > 1", core.ActionDeny), when(pay, "args.amount >", core.ActionDeny),
		when("*.pay", "amount > 1", core.ActionDeny), when("ledgr.pay_*", "", core.ActionDeny),
	}
	policy, faults := Compile(w.settings, w.self)
	require.Nil(t, policy)
	var keys []string
	for _, fault := range faults {
		keys = append(keys, fault.Key)
	}
	assert.Equal(t, []string{
		"boundary.tool_overrides[0].amount", "boundary.tool_overrides[1].tool", "boundary.rules[1].when", "boundary.rules[2].when", "boundary.rules[3].tool",
	}, keys)
}

func TestAMisspeltToolIsIdle(t *testing.T) {
	w := newWorld(t)
	w.settings.Rules = []core.Rule{when("ledger.pay_invoices", "", core.ActionDeny), when("ledger.pay_*", "", core.ActionDeny), when("web.x", "", core.ActionDeny)}
	assert.Equal(t, []string{"ledger.pay_invoices"}, w.gate().Idle("ledger", []core.Tool{*define(t, pay)}))
}

func TestTheDigestFollowsThePolicy(t *testing.T) {
	w := newWorld(t)
	before := w.gate().Digest
	assert.Equal(t, before, newWorld(t).gate().Digest)
	w.settings.Rules = []core.Rule{approval(pay, "", "", 2)}
	assert.NotEqual(t, before, w.gate().Digest)
}
