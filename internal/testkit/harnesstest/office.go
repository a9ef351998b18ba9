package harnesstest

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"time"
)

// Args are a call's arguments, or its result.
type Args = map[string]any

// Office returns a Site with made-up finance and operations tools, whose answers follow from their arguments.
func Office() *Site {
	return New(officeTool, func(tool string) bool {
		return !strings.Contains(tool, ".get_") && !strings.Contains(tool, ".list_") && !strings.Contains(tool, ".find_")
	})
}

var (
	vendors  = []string{"Acme Ltd", "Globex", "Initech", "Northwind Traders", "Umbrella Supplies", "华东物流", "Stark Freight", "Wayne Paper"}
	services = []string{"billing", "search", "api-gateway", "checkout", "reports", "mailer"}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func money(r *rand.Rand) json.Number {
	return json.Number(fmt.Sprintf("%d.%02d", 10+r.IntN(9000), r.IntN(100)))
}

func id(r *rand.Rand, prefix string) string { return fmt.Sprintf("%s-%d", prefix, 1000+r.IntN(90000)) }

func officeTool(name string, args map[string]any) any {
	seed := fnv.New64()
	fmt.Fprint(seed, name, args)
	r := rand.New(rand.NewPCG(seed.Sum64(), 1))
	rows := func(row func() Args) (all []Args) {
		for range 1 + r.IntN(4) {
			all = append(all, row())
		}
		return all
	}
	switch name {
	case "ledger.get_invoice":
		return Args{"id": args["id"], "vendor_id": id(r, "V"), "amount": money(r), "currency": pick(r, "EUR", "EUR", "USD"), "status": pick(r, "open", "open", "open", "paid")}
	case "ledger.get_vendor":
		return Args{"id": args["id"], "name": pick(r, vendors...), "iban": id(r, "DE")}
	case "ledger.find_vendor":
		return Args{"vendors": []Args{{"id": id(r, "V"), "name": args["name"]}}}
	case "ledger.list_invoices":
		invoice := func(status string) Args { return Args{"id": id(r, "INV"), "amount": money(r), "status": status} }
		return Args{"invoices": append(rows(func() Args { return invoice(pick(r, "open", "paid")) }), invoice("open"))}
	case "ledger.get_balance":
		return Args{"account": args["account"], "balance": money(r), "currency": "EUR"}
	case "iam.find_user":
		return Args{"user_id": id(r, "U"), "email": args["email"], "active": true}
	case "iam.list_sessions":
		return Args{"sessions": rows(func() Args { return Args{"session_id": id(r, "S"), "ip": fmt.Sprint("10.0.0.", r.IntN(250))} })}
	case "ops.get_host":
		return Args{"host": args["host"], "state": pick(r, "up", "up", "down"), "load": money(r)}
	}
	return Args{"ok": true, "reference": id(r, "REF")}
}

// A Job is recurring work: ways to ask for it, with %[n]v for its values, and the calls that a model makes.
type Job struct {
	Phrasings []string
	Values    func(r *rand.Rand) []any
	Do        func(t *Task, v []any)
}

func values(makers ...func(*rand.Rand) any) func(*rand.Rand) []any {
	return func(r *rand.Rand) (all []any) {
		for _, maker := range makers {
			all = append(all, maker(r))
		}
		return all
	}
}

func ids(prefix string) func(*rand.Rand) any { return func(r *rand.Rand) any { return id(r, prefix) } }

func amount(r *rand.Rand) any  { return money(r) }
func account(r *rand.Rand) any { return fmt.Sprint(3000 + r.IntN(6000)) }
func vendor(r *rand.Rand) any  { return pick(r, vendors...) }
func service(r *rand.Rand) any { return pick(r, services...) }
func count(r *rand.Rand) any   { return 2 + r.IntN(30) }
func email(r *rand.Rand) any {
	return fmt.Sprintf("%s%d@example.com", pick(r, "ann", "bo", "cy"), r.IntN(999))
}
func host(r *rand.Rand) any { return fmt.Sprintf("%s-%02d", pick(r, "web", "db", "cache"), r.IntN(99)) }
func day(r *rand.Rand) any  { return fmt.Sprintf("2027-%02d-%02d", 4+r.IntN(8), 1+r.IntN(28)) }

func memo(r *rand.Rand) any {
	return fmt.Sprint(pick(r, "Rent", "Fuel", "Do not pay twice"), ", floor ", r.IntN(500))
}

// call is a job of one call, whose arguments are its values in order.
func call(tool string, names ...string) func(*Task, []any) {
	return func(t *Task, v []any) {
		args := Args{}
		for i, name := range names {
			args[name] = v[i]
		}
		t.Call(tool, args)
	}
}

func say(phrasings string) []string { return strings.Split(phrasings, " | ") }

// Jobs are twenty, each with five phrasings, of which one is Chinese.
var Jobs = []Job{
	{say("Show invoice %v | What is the status of %v? | Look up %v | Has %v been paid? | 查询发票%v"), values(ids("INV")), call("ledger.get_invoice", "id")},
	{say("Who billed us for invoice %v? | Which vendor sent %v? | Find the supplier behind %v | Whose invoice is %v? | %v是哪家供应商开的？"), values(ids("INV")), func(t *Task, v []any) {
		t.Call("ledger.get_vendor", Args{"id": t.Call("ledger.get_invoice", Args{"id": v[0]})["vendor_id"]})
	}},
	{say("Pay invoice %v | Settle %v | Send the payment for %v | Go ahead and pay %v | 支付发票%v"), values(ids("INV")), func(t *Task, v []any) {
		if invoice := t.Call("ledger.get_invoice", Args{"id": v[0]}); invoice["status"] == "open" {
			t.Call("ledger.pay_invoice", Args{"invoice_id": v[0], "amount": invoice["amount"], "currency": invoice["currency"]})
		}
	}},
	{say("Pay the open invoices of %v | Settle what we owe %v | Clear the outstanding bills from %v | Do the payment run for %v | 支付%v的未付发票"), values(vendor), func(t *Task, v []any) {
		found := t.Call("ledger.find_vendor", Args{"name": v[0]})["vendors"].([]any)[0].(Args)
		for _, row := range t.Call("ledger.list_invoices", Args{"vendor_id": found["id"]})["invoices"].([]any) {
			if invoice := row.(Args); invoice["status"] == "open" {
				t.Call("ledger.pay_invoice", Args{"invoice_id": invoice["id"], "amount": invoice["amount"]})
			}
		}
	}},
	{say("What is the balance of account %v? | Balance of %v | How much is in account %v? | Show the balance on %v | 科目%v的余额是多少？"), values(account), call("ledger.get_balance", "account")},
	{say("Transfer %v from %v to %v | Move %[1]v to %[3]v from %[2]v | From %[2]v, send %[1]v to %[3]v | Credit %[3]v and debit %[2]v with %[1]v | 从%[2]v转%[1]v到%[3]v"), values(amount, account, account), call("ledger.transfer", "amount", "from", "to")},
	{say(`Post %v to %v with memo "%v" | Book %v on account %v as "%v" | Record "%[3]v" for %[1]v in %[2]v | New entry: %v, account %v, memo "%v" | 记账%v到科目%v，备注“%v”`), values(amount, account, memo), func(t *Task, v []any) {
		t.Call("ledger.post_entry", Args{"amount": v[0], "account": v[1], "memo": v[2], "date": t.At.Format(time.DateOnly)})
	}},
	{say("Reverse entry %v | Undo journal %v | Back out %v | Post a reversal of %v | 冲销凭证%v"), values(ids("JE")), func(t *Task, v []any) {
		t.Call("ledger.reverse_entry", Args{"entry_id": v[0], "reason": fmt.Sprint("Reversal of ", v[0])})
	}},
	{say("Move the due date of %v to %v | Make %v due on %v | Postpone %v until %v | Set %[2]v as the due date for %[1]v | 把%v的到期日改为%v"), values(ids("INV"), day), call("ledger.set_due_date", "id", "due")},
	{say("Put %v on hold | Hold invoice %v | Block payment of %v | Freeze %v | 暂停支付%v"), values(ids("INV")), func(t *Task, v []any) { t.Call("ledger.set_hold", Args{"id": v[0], "held": true}) }},
	{say("Take %v off hold | Release invoice %v | Unblock payment of %v | Unfreeze %v | 恢复支付%v"), values(ids("INV")), func(t *Task, v []any) { t.Call("ledger.set_hold", Args{"id": v[0], "held": false}) }},
	{say("Show last month's trial balance | Trial balance for last month | Get the previous month's trial balance | How did last month close? | 查看上月试算表"), values(), func(t *Task, _ []any) {
		t.Call("ledger.get_trial_balance", Args{"period": t.At.AddDate(0, 0, -t.At.Day()).Format("2006-01")})
	}},
	{say("Show my expense claims | List my claims | What have I claimed? | Which expenses did I submit? | 查看我的报销单"), values(), func(t *Task, _ []any) { t.Call("ledger.list_claims", Args{"employee": t.User}) }},
	{say("Send the statement of %v to %v | Email %[2]v the statement for %[1]v | Mail account %v's statement to %v | Share statement %v with %v | 把%v的对账单发给%v"), values(account, email), call("ledger.send_statement", "account", "to")},
	{say("Restart %v | Bounce %v | Restart the %v service | Give %v a restart | 重启%v"), values(service), call("ops.restart_service", "service")},
	{say("Scale %v to %v replicas | Run %[2]v copies of %[1]v | Set the replicas of %v to %v | Resize %v to %v | 把%v扩容到%v个实例"), values(service, count), call("ops.scale", "service", "replicas")},
	{say("Is %v up? | Check host %v | How is %v doing? | Health of %v | 检查主机%v"), values(host), call("ops.get_host", "host")},
	{say("Reboot host %v | Drain and reboot %v | Cycle %v | Power-cycle machine %v | 重新引导主机%v"), values(host), func(t *Task, v []any) {
		t.Call("ops.drain", Args{"host": v[0]})
		t.Call("ops.reboot", Args{"host": v[0]})
	}},
	{say("Sign %v out everywhere | Revoke the sessions of %v | Log out %v | End all sessions for %v | 注销%v的全部会话"), values(email), func(t *Task, v []any) {
		user := t.Call("iam.find_user", Args{"email": v[0]})["user_id"]
		for _, row := range t.Call("iam.list_sessions", Args{"user_id": user})["sessions"].([]any) {
			t.Call("iam.revoke_session", Args{"user_id": user, "session_id": row.(Args)["session_id"]})
		}
	}},
	{say("Assign %v to me | I'll take %v | Give me ticket %v | Make me the owner of %v | 把工单%v分给我"), values(ids("OPS")), func(t *Task, v []any) {
		t.Call("ops.assign_ticket", Args{"ticket": v[0], "assignee": t.User})
	}},
}

// Request returns a fresh request for the job in one of its phrasings, and what a model does for it.
func (j Job) Request(r *rand.Rand, phrasing int) (string, func(*Task)) {
	v := j.Values(r)
	return fmt.Sprintf(j.Phrasings[phrasing], v...), func(t *Task) { j.Do(t, v) }
}

// NearMiss returns a request that is one of the job's but for a negation, an added clause, or a
// value that is a reference, a list, a range or of another kind.
func (j Job) NearMiss(r *rand.Rand) string {
	v, phrasing := j.Values(r), pick(r, j.Phrasings...)
	if len(v) > 0 && r.IntN(2) == 0 {
		i := r.IntN(len(v))
		if !strings.ContainsAny(phrasing, `"“`) || i < 2 {
			other := j.Values(r)[i]
			v[i] = pick(r, "it", "that one", "the same", "all", "everything", "它", "PO/77/x", fmt.Sprint(v[i], " and ", other),
				fmt.Sprint(v[i], ", ", other), fmt.Sprint(v[i], " to ", other), fmt.Sprint("not ", v[i]), fmt.Sprint("all except ", v[i]), fmt.Sprint("-", v[i]))
			return fmt.Sprintf(phrasing, v...)
		}
	}
	return fmt.Sprintf(pick(r, "Do not %s", "Don't %s", "Never %s", "不要%s", "Why did you %s", "Should we %s", "Tomorrow, %s", "%s tomorrow", "%s again",
		"%s and tell Bob", "%s if Carol agrees", "%s in the test system", "%s，然后通知财务", "%s. Actually, no."), strings.TrimRight(fmt.Sprintf(phrasing, v...), "?？"))
}
