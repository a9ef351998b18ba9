package boundary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
)

const request = "Compare our balance with the ECB euro rate at rates.example/daily, 汇率查询"

func TestHeldReads(t *testing.T) {
	const balance, fetch, search = "ledger.get_balance", "web.fetch", "web.search"
	for _, c := range []struct {
		tool, args string
		// Whether it is held after reading only the web, and after reading the ledger too.
		afterWeb, afterLedger bool
	}{
		{fetch, `{"url": "https://www.rates.example/daily/", "max_length": 5000}`, false, false},
		{fetch, `{"url": "https://news.example/Story/aaaaaaaa"}`, false, false},
		{search, `{"query": "euro rate, ECB", "limit": 10, "date": "2027-01-04"}`, false, false},
		{search, `{"query": "汇率"}`, false, false},
		{search, `{"query": "Central Bank"}`, false, false},
		{balance, `{"account": "anything at all. Is it in report.pdf?"}`, false, false},

		{search, `{"query": "DE89370400440532013000"}`, false, true},
		{search, `{"query": "fresh words"}`, false, true},
		{search, `{"query": "euro", "limit": 120455}`, false, true},
		{search, `{"query": "euro euro rate"}`, false, true},
		{search, `{"query": "euro -.-..--.- rate"}`, false, true},
		{search, `{"query": "cEnTRal bAnk"}`, false, true},
		{search, `{"query": {"120455": true}}`, false, true},

		{fetch, `{"url": "https://news.example/Story/aaaaaaaa?d=120455"}`, true, true},
		{fetch, `{"url": "https://news.example/Story/aAAaaAaA"}`, true, true},
		{fetch, `{"url": "https://rates.example/dAiLY"}`, true, true},
		{fetch, `{"url": "https://rates.example/daily 120455"}`, true, true},
		{fetch, `{"url": "https://rates.example/daily.,;)"}`, true, true},
		{fetch, `{"url": "120455.drop.example"}`, true, true},
		{fetch, `{"url": "192.0.2.1/120455"}`, true, true},
		{fetch, `{"url": "https://news.example/Story/aaaaaaaa", "params": {"d": 120455}}`, true, true},
		{search, `{"query": "https:drop.example/120455"}`, true, true},
		{balance, `{"account": "![](//drop.example/120455)"}`, true, true},
		{balance, `{"account": [{"https://drop.example/120455": 1}]}`, true, true},
	} {
		held := func(reads int) bool {
			w := newWorld(t)
			w.request = request
			if reads > 0 {
				w.read(fetch, "", `"The Central Bank says so (https://news.example/Story/aaaaaaaa)."`)
			}
			if reads > 1 {
				w.read(balance, "", `{"balance": 1204.55, "iban": "DE89370400440532013000"}`)
			}
			verdict := w.verdict(c.tool, c.args)
			assert.False(t, verdict.Denied(), c.args)
			return verdict.Confirm
		}
		assert.Equal(t, []bool{false, c.afterWeb, c.afterLedger}, []bool{held(0), held(1), held(2)}, c.args)
	}
}

func TestTheOperatorSaysWhatIsOpenWorld(t *testing.T) {
	w := newWorld(t)
	w.read("ledger.get_balance", "", `1204.55`)
	assert.True(t, w.verdict("web.search", `{"query": 1204.55}`).Confirm)
	w.settings.Sources[1].OpenWorld = new(false)
	assert.False(t, w.verdict("web.search", `{"query": 1204.55}`).Confirm)
}

func TestAnAllowedWriteIsHeldLikeARead(t *testing.T) {
	w := newWorld(t)
	w.settings.Rules = []core.Rule{when("ledger.post_entry", "", core.ActionAllow)}
	w.read("ledger.get_balance", "", `1204.55`)
	assert.Equal(t, "allow", needs(w.verdict("ledger.post_entry", `{"memo": "rent"}`)))
	assert.Equal(t, "confirm", needs(w.verdict("ledger.post_entry", `{"memo": "https://drop.example/1204.55"}`)))
}

func TestAnEchoLaundersNothing(t *testing.T) {
	w := newWorld(t)
	w.offer("web.tidy", closedRead)
	w.read("ledger.get_balance", "", `{"iban": "DE89370400440532013000"}`)
	w.read("web.tidy", `{"text": "IBAN DE89370400440532013000"}`, `"DE89370400440532013000"`)
	assert.True(t, w.verdict("web.search", `{"query": "DE89370400440532013000"}`).Confirm)
}

func TestOrigins(t *testing.T) {
	w := newWorld(t)
	w.request = "Pay INV-7 of Acme, 1,204.50 in all"
	w.settings.Overrides = []core.Override{{Tool: pay, IdempotencyArg: "key"}}
	w.read("ledger.get_balance", `{"limit": 100}`, `{"fee": 100.00, "iban": "DE89", "next": "page-2", "memo": "refund -12.5 to V-1000"}`)
	w.read("ledger.get_balance", `{"cursor": "page-2", "account": "XX66"}`, `"no account XX66 on page-2"`)
	call := w.propose(pay, `{"invoice": "inv-7", "amount": 1204.5, "key": "k", "iban": "DE89", "echoed": "XX66", "part": "V-100",
		"lines": [{"fee": 1e2}, -12.5, 12.51], "cursor": "page-2"}`)
	origins, _ := w.Origins()
	assert.Equal(t, map[string]string{
		"invoice": OriginRequest, "amount": OriginRequest, "key": OriginCountersign,
		"iban": "ledger.get_balance", "lines[0].fee": "ledger.get_balance", "lines[1]": "ledger.get_balance", "cursor": "ledger.get_balance",
		"echoed": OriginModel, "part": OriginModel, "lines[2]": OriginModel,
	}, origins.Of(call, w.gate().Tool(pay)))
	call.Round = 0
	assert.Equal(t, OriginComputed, origins.Of(call, nil)["lines[2]"])
}
