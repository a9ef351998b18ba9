package core

// Risk is how much harm a tool can do.
type Risk string

// Risks, from least to most.
const (
	RiskRead      Risk = "read"
	RiskWrite     Risk = "write"
	RiskOutbound  Risk = "outbound"
	RiskDangerous Risk = "dangerous"
)

// SourcePolicy says who may use a source and how far it is trusted.
type SourcePolicy struct {
	Name      string    `toml:"name" json:"name"`
	Namespace Namespace `toml:"namespace" json:"namespace"`
	// Roles hold all of the source's tools; "*" is everyone. With none, admins do.
	Roles []string `toml:"roles" json:"roles,omitempty"`
	// OpenWorld, if set, replaces each tool's own hint.
	OpenWorld *bool `toml:"open_world" json:"open_world,omitempty"`
	// Isolated is the operator's word that code run by this source can reach nothing of value.
	Isolated bool `toml:"isolated" json:"isolated,omitempty"`
}

// Override corrects what Countersign assumes about the tools that match Tool.
type Override struct {
	Tool           string `toml:"tool" json:"tool"`
	Level          Risk   `toml:"level" json:"level,omitempty"`
	IdempotencyArg string `toml:"idempotency_arg" json:"idempotency_arg,omitempty"`
	// OncePer is an expression over args: a business key, on which no two calls act.
	OncePer string `toml:"once_per" json:"once_per,omitempty"`
	Verify  Verify `toml:"verify" json:"verify,omitzero"`
	// Amount and Currency are expressions over args, which previews add up.
	Amount   string `toml:"amount" json:"amount,omitempty"`
	Currency string `toml:"currency" json:"currency,omitempty"`
}

// Verify is a read that can settle an unknown outcome. Args is an expression over the call's args; the other two also see result.
type Verify struct {
	Tool       string `toml:"tool" json:"tool"`
	Args       string `toml:"args" json:"args,omitempty"`
	Applied    string `toml:"applied" json:"applied"`
	NotApplied string `toml:"not_applied" json:"not_applied,omitempty"`
}

// Action is what a rule asks for.
type Action string

// Actions, from least to most strict.
const (
	ActionAllow   Action = "allow"
	ActionConfirm Action = "confirm"
	ActionApprove Action = "approve"
	ActionDeny    Action = "deny"
)

// Rule refines what the calls that match Tool and When need.
type Rule struct {
	Tool      string   `toml:"tool" json:"tool"`
	When      string   `toml:"when" json:"when,omitempty"`
	Then      Action   `toml:"then" json:"then"`
	Approvers string   `toml:"approvers" json:"approvers,omitempty"`
	Quorum    int      `toml:"quorum" json:"quorum,omitempty"`
	Expires   Duration `toml:"expires" json:"expires,omitzero"`

	RemindEvery   Duration `toml:"remind_every" json:"remind_every,omitzero"`
	EscalateAfter Duration `toml:"escalate_after" json:"escalate_after,omitzero"`
	EscalateTo    string   `toml:"escalate_to" json:"escalate_to,omitempty"`
}
