package plan

import (
	_ "embed"
	"encoding/json"

	"countersign/internal/core"
)

// Function is the name under which a model proposes a plan.
const Function = "propose_plan"

// Of returns the plan that a round holds, unchecked, or nil if it is a model's own calls.
func Of(round core.Round) []byte {
	if turn := round.Turn; turn != nil && len(turn.Calls) == 1 && turn.Calls[0].Name == Function {
		return []byte(turn.Calls[0].Arguments)
	}
	return round.Plan
}

// Guide describes that function to a model. Some providers take only 1,024 characters,
// so the detail is in JSONSchema.
const Guide = `Run several tool calls as one plan. Use it when a call needs an earlier call's result or repeats for each item of a list; otherwise call the tool directly. People see and approve its writes, so do not ask first. You get the results, or the reason it was refused.
In args, "{{ EXPR }}" inserts a CEL expression over steps.ID (that step's result), item (under for_each), user and now. Refer to ids and amounts this way; never retype them. If unsure of a result's fields, call that tool first. Steps run side by side unless one refers to another or lists it in depends_on. To ask the user something, use an input step.
Example:
{"steps":[{"id":"due","tool":"ledger__list_invoices","args":{"status":"open"}},{"id":"pay","tool":"ledger__pay_invoice","for_each":"steps.due.invoices.filter(i, i.amount <= 5000)","args":{"invoice_id":"{{ item.id }}","amount":"{{ item.amount }}","currency":"{{ item.currency }}"}}]}`

//go:embed plan.schema.json
var jsonSchema string

// JSONSchema describes a plan, in keywords that every provider takes for a function's parameters.
// Parse checks more than it can say.
func JSONSchema() json.RawMessage { return json.RawMessage(jsonSchema) }
