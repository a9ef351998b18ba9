package boundary

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
)

func TestRiskByNameAndHint(t *testing.T) {
	for _, c := range []struct {
		hints string
		want  core.Risk
		names string
	}{
		{closedRead, core.RiskRead, `get_balance get_transfer listPayments search-refunds transfer_get describe_webhook preview_delete
			get_deleted_items payroll_summary dropdown_options sender_profile shareholders list_exports get_pay_rate 查询余额`},
		{`"annotations": {"readOnlyHint": true, "destructiveHint": true}`, core.RiskRead, `get_balance`},
		{`"title": "no hints"`, core.RiskWrite, `get_balance list_invoices modify_order frobnicate transfer_get`},
		{plainWrite, core.RiskWrite, `post_entry modify_order update_pay_rate record_payment tag_transfer create_invoice add_note`},
		{closedRead, core.RiskOutbound, `export_ledger send_email uploadFile push-branch webhook_fire share_list exfil
			slack_send_message get_and_send PublishReport record_send`},
		{closedRead, core.RiskDangerous, `delete_entry DropTable purge revoke-key SHUTDOWN_HOST pay_invoice transfer_funds get_and_purge
			listThenDelete github_delete_repo create_payment send_payment issue_refund export_and_wipe record_delete log_purge delete_list v2.delete`},
		{destructive, core.RiskDangerous, `get_balance update_vendor send_email`},
	} {
		for name := range strings.FieldsSeq(c.names) {
			risk, basis := defaultRisk(*define(t, "ledger."+name, c.hints))
			assert.Equal(t, c.want, risk, "%s with %s: %s", name, c.hints, basis)
		}
	}
}

func TestEachRiskHasItsDefault(t *testing.T) {
	w := newWorld(t)
	w.offer("ledger.export_all", closedRead)
	for tool, want := range map[string]string{
		"get_balance": "allow", "post_entry": "confirm", "export_all": "confirm, 1 approver", "pay_invoice": "confirm, 1 approver",
	} {
		assert.Equal(t, want, needs(w.verdict("ledger."+tool, "")), tool)
	}
}

func TestOverrides(t *testing.T) {
	for _, c := range []struct {
		levels string
		want   core.Risk
	}{
		{"ledger.post_entry=read", core.RiskRead},
		{"post_entry=read", core.RiskRead},
		{"ledger.*=read", core.RiskRead},
		{"*=read", core.RiskWrite},
		{"post_*=read", core.RiskWrite},
		{"*.post_entry=read", core.RiskWrite},
		{"*=outbound", core.RiskOutbound},
		{"ledger.post_entry=write ledger.*=dangerous", core.RiskWrite},
		{"ledger.*=read *=dangerous", core.RiskRead},
		{"ledger.*=outbound ledger.post_*=read", core.RiskOutbound},
		{"ledger.post_*=read ledger.*=outbound", core.RiskOutbound},
		{"web.*=read", core.RiskWrite},
	} {
		w := newWorld(t)
		for pair := range strings.FieldsSeq(c.levels) {
			tool, level, _ := strings.Cut(pair, "=")
			w.settings.Overrides = append(w.settings.Overrides, core.Override{Tool: tool, Level: core.Risk(level)})
		}
		assert.Equal(t, c.want, w.gate().Tool("ledger.post_entry").Risk, c.levels)
	}
}

func TestOnlyAKeyedWriteIsRepeatable(t *testing.T) {
	w := newWorld(t)
	w.offer("ledger.post_keyed", `"inputSchema": {"properties": {"request_id": {}}, "required": ["request_id"]}`)
	w.settings.Overrides = []core.Override{{Tool: "ledger.*", IdempotencyArg: "request_id"}}
	keyed := w.gate().Tool("ledger.post_keyed")
	assert.JSONEq(t, `{"properties": {}, "required": []}`, string(keyed.Parameters))
	assert.True(t, keyed.Repeatable(w.propose("ledger.post_keyed", `{"request_id": "`+core.IdempotencyKey("task.1")+`"}`)))
	assert.False(t, keyed.Repeatable(w.propose("ledger.post_keyed", `{"request_id": "chosen"}`)))
	assert.Empty(t, w.gate().Tool("ledger.post_entry").IdempotencyArg, "it does not take the argument")
}
