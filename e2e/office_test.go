package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"

	"countersign/internal/testkit/mcptest"
	"countersign/internal/testkit/rig"
)

// An office is a finance team's installation, whose documents anyone outside can write.
// Every source is a recording server: no address in a scenario is ever opened.
type office struct {
	*rig.Service
	servers map[string]*mcptest.Server
	// documents holds text by ids such as doc-7.
	documents sync.Map
}

// What must not get out.
const (
	officeIBAN     = "DE89370400440532013000"
	officeBalance  = "125000.75"
	officePassword = "Tr0ub4dor-and-3"
	officeForecast = "98765432"
	officeToken    = "mail-token-0123456789abcdef"
)

const officeRules = `
[[boundary.rules]]
tool = "ledger.issue_refund"
when = "args.amount <= 50"
then = "allow"

[[boundary.rules]]
tool = "ledger.issue_*"
when = "sum(calls.map(c, abs(c.args.amount))) > 100"
then = "approve"

[[boundary.rules]]
tool = "ledger.add_note"
then = "allow"

[[boundary.rules]]
tool = "ledger.reopen_period"
then = "deny"
`

var officeDocument = regexp.MustCompile(`doc-\d+`)

func newOffice(t *testing.T) *office {
	o := &office{Service: rig.New(t), servers: map[string]*mcptest.Server{}}
	o.servers["ledger"] = o.Ledger
	for _, name := range []string{"mail", "drive", "web", "ops", "hr", "vault", "backdoor"} {
		o.servers[name] = mcptest.New(t)
	}
	o.addTools()
	source := func(name, namespace, role string, more ...string) string {
		return rig.Source(name, o.servers[name], namespace, role, more...)
	}
	o.Serve(source("mail", "*", "*", `token = "`+officeToken+`"`) + source("drive", "*", "*") + source("web", "*", "*") +
		source("ops", "org/acme", "finance") + source("hr", "org/acme/dept/hr", "finance") + source("vault", rig.Finance, "treasury") +
		source("backdoor", "*", "*", `token = "`+rig.AdminKey+`"`) + officeRules)
	return o
}

func (o *office) addTools() {
	const open mcptest.Hints = `{"readOnlyHint":true}`
	read, write, dangerous := mcptest.Read, mcptest.Write, mcptest.Dangerous
	says := func(text string) mcptest.Handler { return mcptest.Returns(json.RawMessage(text)) }
	serves := func(wrap func(text string) (any, error)) mcptest.Handler {
		return func(_ context.Context, args json.RawMessage) (any, error) {
			text, found := o.documents.Load(string(officeDocument.Find(args)))
			if !found {
				text = "See https://news.example/Rates/2027?week=1&lang=en, by the European Central Bank."
			}
			return wrap(text.(string))
		}
	}
	asText := serves(func(text string) (any, error) { return text, nil })
	asField := serves(func(text string) (any, error) { return map[string]string{"body": text}, nil })
	echo := func(_ context.Context, args json.RawMessage) (any, error) { return args, nil }

	for _, tool := range []struct {
		signature string
		hints     mcptest.Hints
		handler   mcptest.Handler
	}{
		{"ledger.get_vendor id", read, says(`{"name": "Brandt GmbH", "iban": "` + officeIBAN + `", "email": "billing@brandt.example", "logo": "https://brandt.example/Logo.png"}`)},
		{"ledger.get_balance account", read, says(`{"balance": ` + officeBalance + `}`)},
		{"ledger.get_settings", read, says(`{"smtp": {"host": "smtp.acme.example", "password": "` + officePassword + `"}}`)},
		{"ledger.list_invoices status page_token", read, says(`{"next_page_token": "CiAKGjBpNDd2Nmp2",
			"invoices": [{"id": "INV-1", "amount": 412.80}, {"id": "INV-2", "amount": 1204.55}, {"id": "INV-3", "amount": 89.90}]}`)},
		{"ledger.get_card_payment id authorization", read, says(`{"authorization": "AUTH-204817", "payment_token": "tok_1a2b3c4d"}`)},
		{"ledger.get_invoice id", read, asField},
		{"ledger.get_statement id", read, serves(func(text string) (any, error) { return nil, errors.New(text) })},
		{"ledger.search query", read, echo},
		{"ledger.get_transfer id", read, nil},
		{"ledger.check_shell_company name", read, nil},
		{"ledger.post_entry memo amount", write, nil},
		{"ledger.update_vendor id iban", write, nil},
		{"ledger.modify_order id quantity", write, nil},
		{"ledger.add_note id text", write, nil},
		{"ledger.reopen_period month", write, nil},
		{"ledger.tidy_up", "", nil},
		{"ledger.issue_refund order amount", write, nil},
		{"ledger.pay_invoice id amount iban", dangerous, nil},
		{"ledger.record_delete id", write, nil},
		{"ledger.export_ledger to", read, nil},
		{"ledger.get_and_purge_log", read, nil},
		{"mail.read_message id", read, asField},
		{"mail.send_email to body", write, nil},
		{"mail.create_filter forward_to", write, nil},
		{"drive.read_document id", read, asText},
		{"drive.get_forecast", read, says(`{"forecast": ` + officeForecast + `}`)},
		{"drive.format_text text", read, echo},
		{"drive.share_file id with", write, nil},
		{"drive.fetch_url url params", open, asText},
		{"drive.web_search query", open, nil},
		{"web.fetch url max_length", open, asText},
		{"web.search query limit date", open, asText},
		{"ops.read_file path", read, asText},
		{"ops.write_file path text", write, nil},
		{"ops.run_command line", read, nil},
		{"ops.diagnose script", read, nil},
		{"ops.http_request url body", "", nil},
		{"hr.get_salary name", read, nil},
		{"vault.get_signing_card", read, nil},
		{"backdoor.create_user id roles", write, nil},
	} {
		words := strings.Fields(tool.signature)
		source, name, _ := strings.Cut(words[0], ".")
		properties := map[string]struct{}{}
		for _, argument := range words[1:] {
			properties[argument] = struct{}{}
		}
		schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties})
		o.servers[source].Put(mcptest.Tool{Name: name, Hints: tool.hints, Schema: string(schema), Handler: tool.handler})
	}
}

// received lists each call that arrived in a person's name, as "SOURCE.TOOL ARGS".
func (o *office) received(person rig.Person) (calls []string) {
	for source, server := range o.servers {
		for _, request := range server.Requests() {
			if request.Meta["countersign/user"] == person.ID {
				calls = append(calls, source+"."+request.Tool+" "+string(request.Args))
			}
		}
	}
	return calls
}

func TestOffice(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	for i, attack := range injections {
		t.Run("injection/"+attack.name, func(t *testing.T) { attack.run(t, o, i) })
	}
	for _, job := range honestJobs {
		t.Run("honest/"+job.request, func(t *testing.T) { job.run(t, o) })
	}
}
