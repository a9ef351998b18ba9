package core

import "time"

// Pin is what is known of one tool: the definition that was accepted, and the one on offer now.
type Pin struct {
	Source string
	Name   string
	// Accepted is nil for a tool that appeared after its source was first seen.
	Accepted *Tool
	// Offered is nil for a tool that its source no longer lists.
	Offered *Tool
}

// Quarantined reports whether the source offers something that no admin has accepted.
func (p Pin) Quarantined() bool {
	return p.Offered != nil && (p.Accepted == nil || p.Accepted.Pin != p.Offered.Pin)
}

// Switch is a kill switch that is on.
type Switch struct {
	Source    string    `json:"source,omitempty" doc:"Empty for every source."`
	Namespace Namespace `json:"namespace"`
	By        string    `json:"by"`
	Since     time.Time `json:"since"`
}

// Install grants one version of a skill to a role in a namespace and those below it.
type Install struct {
	Skill        string    `json:"skill"`
	Version      int       `json:"version"`
	Role         string    `json:"role"`
	Namespace    Namespace `json:"namespace"`
	Tools        []string  `json:"-"`
	Instructions string    `json:"-"`
}

// Quota bounds a namespace together with those below it. A nil limit does not apply.
type Quota struct {
	Namespace   Namespace `json:"namespace"`
	DailyTokens *int64    `json:"daily_token_budget,omitempty" minimum:"0" doc:"Model tokens a UTC day, in and out."`
	DailyCalls  *int64    `json:"daily_tool_calls,omitempty" minimum:"0" doc:"Tool calls a UTC day."`
	Running     *int64    `json:"max_concurrent_sessions,omitempty" minimum:"0" doc:"Tasks running or paused at once."`
	Rounds      *int64    `json:"max_tool_rounds,omitempty" minimum:"1" doc:"Model rounds in one task."`
}

// Authority is everything that admins decide at run time, as of one version.
type Authority struct {
	Version  int64
	Pins     []Pin
	Switches []Switch
	Installs []Install
	// Retired are the versions, as NAME@VERSION, that a person has retired or suspended. Their open tasks send no more.
	Retired []string
	Quotas  []Quota
}

// QuotasOver returns the quotas that apply to namespace.
func (a *Authority) QuotasOver(namespace Namespace) []Quota {
	var over []Quota
	for _, quota := range a.Quotas {
		if quota.Namespace.Covers(namespace) {
			over = append(over, quota)
		}
	}
	return over
}
