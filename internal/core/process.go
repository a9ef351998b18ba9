package core

import "time"

// Process is one running copy of the service, as it last described itself.
type Process struct {
	ID        string    `json:"id"`
	Role      string    `json:"role" enum:"all,api,worker"`
	Host      string    `json:"host"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	Policy    string    `json:"policy" doc:"The digest of the policy that it enforces."`
	// ReloadError is empty once a reload has worked.
	ReloadError string         `json:"reload_error,omitempty" doc:"Why it refused its last reload."`
	Sources     []SourceHealth `json:"sources,omitempty" doc:"How it finds each source. An API process has none."`
}

// SourceHealth is how one source is doing.
type SourceHealth struct {
	Name                string   `json:"name"`
	Unhealthy           bool     `json:"unhealthy"`
	ConsecutiveFailures int      `json:"consecutive_failures"`
	LastError           string   `json:"last_error"`
	Protocol            string   `json:"protocol,omitempty" doc:"The MCP revision in use."`
	Broken              []string `json:"broken_tools,omitempty" doc:"Why some of its tools are left out."`
}
