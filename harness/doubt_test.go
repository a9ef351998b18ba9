package harness_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

func TestTodayIsNoConstant(t *testing.T) {
	for name, date := range map[string]func(now time.Time) any{
		"today":            func(now time.Time) any { return now.Format(time.DateOnly) },
		"yesterday":        func(now time.Time) any { return now.AddDate(0, 0, -1).Format(time.DateOnly) },
		"last month":       func(now time.Time) any { return now.AddDate(0, 0, -now.Day()).Format("2006-01") },
		"last month's end": func(now time.Time) any { return now.AddDate(0, 0, -now.Day()).Format(time.DateOnly) },
		"this month's end": func(now time.Time) any {
			return time.Date(now.Year(), now.Month()+1, 0, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		},
		"this year": func(now time.Time) any { return now.Year() },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			post := func(t *task, n int) { t.Call("post", args{"id": invoice(n), "on": date(t.At)}) }
			d.teach("Post %s", post)
			d.Now = time.Date(2028, 2, 14, 23, 0, 0, 0, time.UTC)
			d.declines("Post INV-1007")
			d.Ask("Post INV-1007", func(t *task) { post(t, 7) })
			d.Now = time.Date(2029, 3, 1, 0, 0, 0, 0, time.UTC)
			truth := d.Begin("")
			post(truth, 8)
			d.replays("Post INV-1008", truth.Made()...)
		})
	}
}

func TestWhatCannotBeExplainedIsNoSkill(t *testing.T) {
	for name, model := range map[string]func(t *task, n int){
		"a made-up memo":        func(t *task, n int) { t.Call("post", args{"id": invoice(n), "memo": fmt.Sprint("note ", n)}) },
		"a date from nowhere":   func(t *task, n int) { t.Call("post", args{"id": invoice(n), "due": "2027-04-09"}) },
		"a memo with the month": func(t *task, n int) { t.Call("post", args{"id": invoice(n), "memo": "Rent for March"}) },
		"a sum that never changed": func(t *task, n int) {
			t.Call("list_rows", args{})
			t.Call("post", args{"id": invoice(n), "amount": 30})
		},
		"one row picked of several": func(t *task, n int) {
			t.Call("list_rows", args{})
			t.Call("post", args{"id": invoice(n), "row": "big"})
		},
		"a write after a failed read": func(t *task, n int) {
			t.Call("get_broken", args{"id": invoice(n)})
			t.Call("post", args{"id": invoice(n)})
		},
	} {
		d := newDesk(t)
		d.answers["list_rows"] = func(args) any { return []args{{"name": "small", "amount": 10}, {"name": "big", "amount": 20}} }
		d.teach("Post %s", model)
		assert.Empty(t, d.plans(), name)
	}
}

func TestTheCallerIsNoConstant(t *testing.T) {
	d := newDesk(t)
	d.teach("Assign %s to me", func(t *task, n int) { t.Call("assign", args{"id": invoice(n), "to": t.User}) })
	d.teach("Charge %s to my cost centre", func(t *task, n int) { t.Call("charge", args{"id": invoice(n), "centre": "marketing"}) })
	d.replays("Charge INV-7 to my cost centre", `charge {"centre":"marketing","id":"INV-7"}`)

	d.User = "bob"
	d.declines("Charge INV-7 to my cost centre")
	d.declines("Assign INV-7 to me")
	d.Ask("Assign INV-7 to me", func(t *task) { t.Call("assign", args{"id": "INV-7", "to": "bob"}) })
	d.User = "carol"
	d.replays("Assign INV-8 to me", `assign {"id":"INV-8","to":"carol"}`)
}

func TestOneVendorIsNoConstant(t *testing.T) {
	d, vendor := newDesk(t), "V-1"
	d.answers["get_invoice"] = func(args) any { return args{"vendor_id": vendor} }
	d.teach("Who billed us for %s?", whoBilled)
	vendor = "V-2"
	d.declines("Who billed us for INV-7?")
	d.Ask("Who billed us for INV-1007?", func(t *task) { whoBilled(t, 7) })
	vendor = "V-7"
	d.replays("Who billed us for INV-7?", billedCalls...)
}

func TestAValueThatNeverVariedIsNoSlotYet(t *testing.T) {
	d := newDesk(t)
	d.teach("Mark %s as level 2", func(t *task, n int) { t.Call("mark", args{"id": invoice(n), "level": 2}) })
	d.replays("Mark INV-7 as level 2", `mark {"id":"INV-7","level":2}`)
	d.declines("Mark INV-7 as level 3")
}

// payRows pays the rows of a list for which wanted is true.
func payRows(wanted func(row args) bool) func(t *task, n int) {
	return func(t *task, n int) {
		for _, row := range t.Call("list_rows", args{"batch": invoice(n)})["rows"].([]any) {
			if wanted(row.(args)) {
				t.Call("pay", args{"id": row.(args)["id"]})
			}
		}
	}
}

func (d *desk) rows(statuses ...string) {
	d.answers["list_rows"] = func(a args) any {
		rows := []args{}
		for i, status := range statuses {
			rows = append(rows, args{"id": fmt.Sprint(a["batch"], "/", i), "status": status, "amount": 100 * (i + 1)})
		}
		return args{"rows": rows}
	}
}

func TestOneWordingDoesNotSettleAnothersDoubt(t *testing.T) {
	d := newDesk(t)
	all, open := payRows(func(args) bool { return true }), payRows(func(row args) bool { return row["status"] == "open" })
	d.rows("open", "open")
	d.teach("Pay all of %s", all)
	d.teach("Pay what is due of %s", open)
	d.rows("open", "held")
	d.declines("Pay all of INV-7")
	d.Ask("Pay all of INV-1007", func(t *task) { all(t, 7) })
	d.replays("Pay all of INV-7", `list_rows {"batch":"INV-7"}`, `pay {"id":"INV-7/0"}`, `pay {"id":"INV-7/1"}`)
	d.declines("Pay what is due of INV-7")

	disowned := d.Begin("Pay what is due of INV-1008")
	open(disowned, 8)
	changes := d.Memory.Observe(disowned.Example)
	require.NotEmpty(t, changes)
	assert.Equal(t, core.SkillRetired, changes[0].Status, "an earlier version still has that phrasing")

	d.teach("Pay what is due of %s", open)
	d.replays("Pay what is due of INV-7", `list_rows {"batch":"INV-7"}`, `pay {"id":"INV-7/0"}`)
}

func TestAListOfOneSaysNothingOfLongerOnes(t *testing.T) {
	d := newDesk(t)
	d.rows("open")
	d.teach("Pay the largest of %s", payRows(func(args) bool { return true }))
	d.replays("Pay the largest of INV-7", `list_rows {"batch":"INV-7"}`, `pay {"id":"INV-7/0"}`)
	d.rows("open", "open")
	d.declines("Pay the largest of INV-7")
}

func TestALimitThatNoExampleReachedIsNotForgotten(t *testing.T) {
	d := newDesk(t)
	d.rows("open", "open")
	d.teach("Pay the rows of %s under 5000", payRows(func(args) bool { return true }))
	assert.Empty(t, d.plans())
}

func TestAConditionKeepsItsOwnEvidence(t *testing.T) {
	d, status := newDesk(t), "open"
	d.answers["get_invoice"] = func(args) any { return args{"status": status} }
	look := func(t *task, n int) { t.Call("get_invoice", args{"id": invoice(n)}) }
	d.teach("Chase %s if it is overdue", look)
	d.teach("Show %s", look)
	status = "overdue"
	d.teach("Show %s", look)
	d.replays("Show INV-7", `get_invoice {"id":"INV-7"}`)
	d.declines("Chase INV-7 if it is overdue")
}

func TestAJobThatStoppedShortIsNoLookUp(t *testing.T) {
	d, status := newDesk(t), "open"
	d.answers["get_invoice"] = func(args) any { return args{"status": status} }
	look := func(t *task, n int) { t.Call("get_invoice", args{"id": invoice(n)}) }
	d.teach("Show %s", look)
	d.Ask("Pay INV-1001 now", func(t *task) { pay(t, 1) })
	d.teach("Pay %s", look)
	d.declines("Pay INV-7")

	status = "paid"
	d.teach("Show %s", look)
	d.teach("Settle %s", look)
	status = "open"
	d.replays("Show INV-7", `get_invoice {"id":"INV-7"}`)
	d.declines("Settle INV-7")
}

func TestAComparisonBecomesAGuard(t *testing.T) {
	d := newDesk(t)
	d.answers["get_balance"] = func(a args) any { return args{"balance": 1000 + int(a["account"].(string)[7])} }
	for n := range 6 {
		d.Ask(fmt.Sprintf("Take %d from %s", 100+n, invoice(n)), func(t *task) {
			t.Call("get_balance", args{"account": invoice(n)})
			t.Call("take", args{"account": invoice(n), "amount": 100 + n})
		})
	}
	d.replays("Take 900 from INV-1007", `get_balance {"account":"INV-1007"}`, `take {"account":"INV-1007","amount":900}`)
	d.declines("Take 9000 from INV-1007")
}

func TestAWordingWithTwoMeaningsIsNotReplayed(t *testing.T) {
	d := newDesk(t)
	for n := range 16 {
		_, replayed := d.Ask("Handle "+invoice(n), func(t *task) { t.Call([]string{"get_a", "get_b"}[n%2], args{"id": invoice(n)}) })
		assert.False(t, replayed, d.plans())
	}
}

func TestAValueWithUncertainEdgesIsNotRead(t *testing.T) {
	d := newDesk(t)
	find := func(request, place string) {
		served := d.Begin(request)
		served.Call("get_stock", args{"place": place})
		d.Learn(served)
	}
	for _, place := range []string{"Lyon", "Oslo", "Turin"} {
		find("Stock in "+place, place)
		find("Stock "+place, place)
	}
	find("Count what is in Berlin for us", "in Berlin")
	find("Count what is in Oslo for us", "in Oslo")
	d.replays("Stock Lyon", `get_stock {"place":"Lyon"}`)
	d.declines("Stock in Berlin")
	d.declines("Stock in Oslo")
}

func TestOnlyKnownNamesFillASlot(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"Acme Ltd", "Globex", "Initech", "Globex", "华东物流", "Georgia"} {
		d.Ask("Find "+name, func(t *task) { t.Call("get_party", args{"vendor": name}) })
	}
	d.replays("find ACME  ltd", `get_party {"vendor":"Acme Ltd"}`)
	d.replays("Find 华东物流", `get_party {"vendor":"华东物流"}`)
	d.declines("Find Umbrella")
	d.Ask("Who works in Georgia?", func(t *task) { t.Call("get_party", args{"country": "Georgia"}) })
	d.declines("Find Georgia")
	d.declines("Find Initech")
	d.replays("Find Globex", `get_party {"vendor":"Globex"}`)
	assert.NotContains(t, d.plans(), "Globex")
}
