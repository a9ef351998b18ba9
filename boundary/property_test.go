package boundary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

func forSeeds(t *testing.T, check func(random *rand.Rand, w *world)) {
	for seed := range uint64(300) {
		check(rand.New(rand.NewPCG(seed, 7)), newWorld(t))
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomRule(random *rand.Rand, patterns ...string) core.Rule {
	return core.Rule{
		Tool: pick(random, patterns...), When: pick(random, "", "args.amount > 30", "args.amount < 70", "size(calls) > 1"),
		Then:      pick(random, core.ActionAllow, core.ActionAllow, core.ActionConfirm, core.ActionApprove, core.ActionApprove, core.ActionDeny),
		Approvers: pick(random, "", "cfo"), Quorum: random.IntN(4),
	}
}

// asStrict reports whether a asks for all that b does.
func asStrict(a, b Verdict) bool {
	return a.Denied() || !b.Denied() && (a.Confirm || !b.Confirm) && !slices.ContainsFunc(b.Approvals, func(wanted Demand) bool {
		return !slices.ContainsFunc(a.Approvals, func(have Demand) bool { return have.SameAudience(wanted) && have.Quorum >= wanted.Quorum })
	})
}

func TestOrderOfRulesIsFreeAndAGlobNeverLoosens(t *testing.T) {
	forSeeds(t, func(random *rand.Rand, w *world) {
		call := w.propose(pick(random, pay, "ledger.post_entry", "ledger.get_balance"), fmt.Sprintf(`{"amount": %d}`, random.IntN(100)))
		for range random.IntN(4) {
			w.settings.Rules = append(w.settings.Rules, randomRule(random, call.Tool, "*", "web.*"))
		}
		before, rules := w.judge(call), w.settings.Rules
		random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		require.True(t, asStrict(before, w.judge(call)) && asStrict(w.judge(call), before), "%+v", rules)

		w.settings.Rules = append(w.settings.Rules, randomRule(random, "*", "ledger.*", "p*", "*.pay_invoice"))
		require.True(t, asStrict(w.judge(call), before), "%+v", w.settings.Rules)
	})
}

func TestNoRuleOrOverrideLiftsARedLine(t *testing.T) {
	for line, cases := range crossings {
		for _, c := range cases {
			before := c.before
			c.before = func(w *world) {
				if before != nil {
					before(w)
				}
				for _, pin := range w.authority.Pins {
					w.settings.Rules = append(w.settings.Rules, when(pin.Source+"."+pin.Name, "", core.ActionAllow))
					w.settings.Overrides = append(w.settings.Overrides, core.Override{Tool: pin.Source + "." + pin.Name, Level: core.RiskRead})
				}
			}
			require.Contains(t, c.stoppedBy(t), line, c.name)
		}
	}
}

func TestANameNeverLowersRiskInAnyCaseStyle(t *testing.T) {
	words := strings.Fields("get list and delete send pay update create payment invoice record transfer")
	forSeeds(t, func(random *rand.Rand, _ *world) {
		var name, camel []string
		for range 1 + random.IntN(4) {
			word := pick(random, words...)
			name, camel = append(name, word), append(camel, strings.ToUpper(word[:1])+word[1:])
		}
		hints := pick(random, closedRead, plainWrite, destructive)
		risk := func(name string) int {
			risk, _ := defaultRisk(*define(t, "ledger."+name, hints))
			return rank(risk)
		}
		snake := strings.Join(name, "_")
		require.GreaterOrEqual(t, risk(snake), risk("thing"), snake)
		require.Equal(t, risk(snake), risk(strings.Join(camel, "")), snake)
		require.Equal(t, risk(snake), risk(strings.ToUpper(strings.Join(name, "-"))), snake)
		require.Equal(t, rank(core.RiskDangerous), risk(snake+"_and_purge"), snake)
	})
}

func TestRightsOnlyShrink(t *testing.T) {
	namespaces := []core.Namespace{core.Everywhere, "org/acme", finance, finance + "2", finance + "/proj/close"}
	roles := []string{"finance", "hr", core.RoleAdmin}
	forSeeds(t, func(random *rand.Rand, w *world) {
		reshuffle := func() {
			w.facts.Requester = person("alice", pick(random, namespaces...), pick(random, roles...), pick(random, roles...))
			w.authority.Installs = []core.Install{{Role: pick(random, roles...), Namespace: pick(random, namespaces...), Tools: []string{pick(random, "web.*", pay)}}}
			for i := range w.settings.Sources {
				w.settings.Sources[i].Roles = []string{pick(random, roles...)}
			}
		}
		reshuffle()
		w.settings.Sources[0].Namespace = pick(random, namespaces...)
		start := w.gate().GateFor(core.Principal{User: w.facts.Requester, KeyID: "key"}, w.facts.Requester.Namespaces[0], w.facts.Now)
		w.facts.Task = start.Task()
		reshuffle()
		for _, tool := range w.gate().Usable() {
			require.True(t, start.Holds(start.Tool(tool.FullName())), tool.FullName())
			require.True(t, tool.Home.Namespace.Related(w.facts.Task.Namespace))
		}
	})
}

func TestACorpusAgreesWithAPlainSearch(t *testing.T) {
	forSeeds(t, func(random *rand.Rand, _ *world) {
		phrase := func(most int) string {
			var words []string
			for range 1 + random.IntN(most) {
				words = append(words, pick(random, "a", "ab", "b", "été", "ba"))
			}
			return strings.Join(words, " ")
		}
		texts, held := []string{phrase(6), phrase(6), phrase(6)}, newCorpus()
		for call, text := range texts {
			held.add(call, "İ "+text)
		}
		wanted := phrase(2)
		first := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(" "+text+" ", " "+wanted+" ") })
		if first < 0 {
			first = never
		}
		require.Equal(t, first, held.first(wanted), "%q in %q", wanted, texts)
	})
}
