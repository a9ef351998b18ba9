package core

import (
	"encoding/json"
	"time"
)

// AuditEvent records one act.
type AuditEvent struct {
	ID        int64           `json:"id"`
	At        time.Time       `json:"at"`
	Actor     string          `json:"actor"`
	Action    string          `json:"action"`
	Namespace Namespace       `json:"namespace"`
	TaskID    string          `json:"task_id,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Policy    string          `json:"policy" doc:"The digest of the policy in force."`
	Detail    json.RawMessage `json:"detail"`
}
