// Package config reads agent.toml.
package config

import "countersign/internal/core"

// Config is agent.toml with its defaults filled in.
type Config struct {
	AgentID  string   `toml:"agent_id"`
	Host     string   `toml:"host"`
	Port     int      `toml:"port"`
	APIKey   string   `toml:"api_key"`
	LLM      LLM      `toml:"llm"`
	Database Database `toml:"database"`
	Temporal Temporal `toml:"temporal"`
	Audit    Audit    `toml:"audit"`
	Sources  []Source `toml:"mcp_source"`
	Boundary Boundary `toml:"boundary"`

	// PublicURL is where people reach the service, with no final slash. It may be empty.
	PublicURL   string        `toml:"public_url"`
	CORSOrigins []string      `toml:"cors_origins"`
	SessionLife core.Duration `toml:"session_life"`
	OIDC        OIDC          `toml:"oidc"`

	Receivers []Receiver `toml:"notify"`

	Limits    Limits    `toml:"limits"`
	Retention Retention `toml:"retention"`
	Tracing   Tracing   `toml:"tracing"`

	// Memoria is its URL, or empty if memory is kept in Postgres alone.
	Memoria    string `toml:"server"`
	MemoriaKey string `toml:"memoria_admin_key"`
	Guests     bool   `toml:"guests"`

	// Path is the file's absolute path, or empty with no file.
	Path string `toml:"-"`
	// Dir is the file's folder, or the working directory with no file. It is absolute.
	Dir string `toml:"-"`

	doc document
	// hidden are credentials that no field's name gives away.
	hidden []string
}

// LLM is the first model, those to fall back on, and the bounds on using them.
type LLM struct {
	Provider
	Fallbacks []Provider    `toml:"fallbacks"`
	RetryFor  core.Duration `toml:"retry_for"`
	MaxRounds int           `toml:"max_rounds"`
}

// Providers lists the models in the order in which they are tried.
func (l LLM) Providers() []Provider {
	if l.BaseURL == "" {
		return nil
	}
	return append([]Provider{l.Provider}, l.Fallbacks...)
}

// Provider is one model behind an OpenAI-compatible endpoint.
type Provider struct {
	BaseURL string `toml:"base_url"`
	Model   string `toml:"model"`
	APIKey  string `toml:"api_key"`
	// API is "chat" or "responses". If empty, the model's name decides.
	API      string `toml:"api"`
	ChatPath string `toml:"chat_path"`
	// AzureAPIVersion selects Azure's deployment URLs, with Model as the deployment.
	AzureAPIVersion string         `toml:"azure_api_version"`
	MaxTokens       int            `toml:"max_tokens"`
	Temperature     *float64       `toml:"temperature"`
	ContextTokens   int            `toml:"context_tokens"`
	Timeout         core.Duration  `toml:"timeout"`
	ExtraBody       map[string]any `toml:"extra_body"`
}

// Database names an outside Postgres. Without a URL, a private one is started.
type Database struct {
	URL string `toml:"url"`
}

// Audit says how the audit log is sealed.
type Audit struct {
	// KeyFile holds the signing keys. If empty, they are in the data folder.
	KeyFile string `toml:"key_file"`
}

// Temporal names an outside Temporal. Without an address, one runs in this process.
type Temporal struct {
	Address    string `toml:"address"`
	Namespace  string `toml:"namespace"`
	APIKey     string `toml:"api_key"`
	TLS        bool   `toml:"tls"`
	CAFile     string `toml:"tls_ca_file"`
	CertFile   string `toml:"tls_cert_file"`
	KeyFile    string `toml:"tls_key_file"`
	ServerName string `toml:"tls_server_name"`
}

// Source is one MCP server, reached by URL or started as Command.
type Source struct {
	core.SourcePolicy
	URL   string `toml:"url"`
	Token string `toml:"token"`
	// Transport is "http" or "sse". If empty, streamable HTTP is tried first.
	Transport string            `toml:"transport"`
	Command   string            `toml:"command"`
	Args      []string          `toml:"args"`
	Env       map[string]string `toml:"env"`
	Timeout   core.Duration     `toml:"timeout"`
	Sandbox   Sandbox           `toml:"sandbox"`
	// Trusted starts Command with no sandbox.
	Trusted bool `toml:"trusted"`
}

// Sandbox is what a stdio source is granted beyond its own program and arguments.
type Sandbox struct {
	Read    []string `toml:"read"`
	Write   []string `toml:"write"`
	Network bool     `toml:"network"`
}

// Boundary is the operator's part of the policy.
type Boundary struct {
	Overrides []core.Override `toml:"tool_overrides"`
	Rules     []core.Rule     `toml:"rules"`
	// AllowedSkills are globs over the names of skills that may be installed. If unset, any may.
	AllowedSkills []string `toml:"allowed_skills"`
}

// Has reports whether the file sets key itself, so that its value is no default.
func (c *Config) Has(key string) bool { return c.doc.has(key) }
