package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"countersign/internal/core"
)

const (
	fullFile = "testdata/full.toml"
	llmTable = "[llm]\nbase_url = 'http://models.example'\nmodel = 'm'\n"
)

func TestMain(m *testing.M) {
	os.Unsetenv(apiKeyVariable)
	os.Exit(m.Run())
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("agent.toml", []byte(text))
	require.NoError(t, err)
	return c
}

func mustLoad(t *testing.T) *Config {
	t.Helper()
	c, err := Load(fullFile)
	require.NoError(t, err)
	return c
}

func TestEveryKeyIsRead(t *testing.T) {
	c := mustLoad(t)
	dir, err := filepath.Abs("testdata")
	require.NoError(t, err)
	span := func(d time.Duration) core.Duration { return core.Duration{Duration: d} }
	assert.EqualExportedValues(t, &Config{
		AgentID: "payments", Host: "::1", Port: 8080, APIKey: "top-level-key", Path: dir + "/full.toml", Dir: dir,
		PublicURL: "https://pay.example", CORSOrigins: []string{"tauri://localhost"}, SessionLife: core.Duration{Duration: time.Hour},
		OIDC: OIDC{
			Issuer: "https://id.example", ClientID: "countersign", Scopes: []string{"groups"}, UserClaim: "upn", GroupsClaim: "roles",
			Groups: []Group{{Name: "ap", Roles: []string{"finance"}, Namespaces: []core.Namespace{"org/acme"}}},
		},
		LLM: LLM{
			Provider: Provider{
				BaseURL: "https://models.example/v1", Model: "first", APIKey: "top-level-key", API: "chat", ChatPath: "/v1/chat/completions",
				MaxTokens: 2000, Temperature: new(0.0), ContextTokens: 32000, Timeout: span(3 * time.Minute),
				ExtraBody: map[string]any{
					"enable_thinking": false, "stop": []any{"END"}, "chat_template_kwargs": map[string]any{"budget": int64(9007199254740993)},
				},
			},
			Fallbacks: []Provider{{BaseURL: "https://azure.example", Model: "second", AzureAPIVersion: "2024-10-21"}},
			RetryFor:  span(time.Hour), MaxRounds: 10,
		},
		Database: Database{URL: "postgres://app:db%2Fpassword@db.example/countersign"},
		Temporal: Temporal{
			Address: "temporal.example:7233", Namespace: "default", APIKey: "temporal-key", TLS: true, ServerName: "temporal.example",
			CAFile: dir + "/tls/ca.pem", CertFile: "/etc/tls/cert.pem", KeyFile: filepath.Dir(dir) + "/key.pem",
		},
		Sources: []Source{{
			SourcePolicy: core.SourcePolicy{Name: "ledger", Namespace: "org/acme/dept/finance", Roles: []string{"finance", "*"}, OpenWorld: new(false)},
			URL:          "https://ledger.example/mcp?tenant=acme&sig=query-signature", Token: "ledger-token", Transport: "sse", Timeout: span(5 * time.Second),
		}, {
			SourcePolicy: core.SourcePolicy{Name: "files", Namespace: "*", Isolated: true},
			Command:      dir + "/bin/files", Args: []string{"--root", "./docs", "--token", "argument-token", "--api-key=argument-key"},
			Env:     map[string]string{"LOG_LEVEL": "debug", "PGPASSWORD": "env-password", "STRIPE_KEY": "env-key", "KEY_FILE": "a.pem", "MAX_TOKENS": "100000"},
			Timeout: span(time.Minute), Sandbox: Sandbox{Read: []string{dir + "/docs"}, Write: []string{"/var/out"}, Network: true},
		}},
		Boundary: Boundary{
			AllowedSkills: []string{"finance-*"},
			Overrides:     []core.Override{{Tool: "ledger.post_entry", Level: "write", IdempotencyArg: "request_id", Amount: "args.amount", Currency: "args.currency"}},
			Rules: []core.Rule{{Tool: "ledger.list_*", Then: "allow"}, {
				Tool: "ledger.pay_*", When: "args.amount > 10000 &&\nargs.currency == 'EUR'", Then: "approve",
				Approvers: "controller", Quorum: 2, Expires: span(48 * time.Hour),
			}},
		},
		Limits:    Limits{Requests: 500, BodiesMB: 64, RunningTasks: 200, FreeDiskMB: 1024},
		Retention: Retention{Tasks: core.Duration{Duration: 8760 * time.Hour}, Conversations: core.Duration{Duration: 720 * time.Hour}},
		Tracing:   Tracing{Endpoint: "http://127.0.0.1:4317", Sample: new(0.25)},
	}, c)
}

func TestDefaults(t *testing.T) {
	dir, err := os.Getwd()
	require.NoError(t, err)
	want := &Config{
		AgentID: "default", Host: "127.0.0.1", Port: 9753, Dir: dir, Temporal: Temporal{Namespace: "countersign"},
		SessionLife: core.Duration{Duration: 12 * time.Hour},
		LLM:         LLM{RetryFor: core.Duration{Duration: 15 * time.Minute}, MaxRounds: 25},
		Limits:      Limits{Requests: 10_000, BodiesMB: 128, RunningTasks: 10_000, FreeDiskMB: 256},
		Tracing:     Tracing{Sample: new(1.0)},
	}
	assert.EqualExportedValues(t, want, Default())
	want.Path = filepath.Join(dir, "agent.toml")
	assert.EqualExportedValues(t, want, mustParse(t, `host = ""`))
	assert.Zero(t, mustParse(t, "port = 0").Port)
	assert.Equal(t, "npx", mustParse(t, "[[mcp_source]]\nname = 'a'\ncommand = 'npx'").Sources[0].Command)
	assert.NotNil(t, mustParse(t, "boundary.allowed_skills = []").Boundary.AllowedSkills, "an empty list allows none")
}

func TestTheFirstModelsKey(t *testing.T) {
	file := "api_key = 'top'\n" + llmTable + "api_key = 'own'\n[[llm.fallbacks]]\nbase_url = 'http://spare.example'\nmodel = 's'"
	assert.Equal(t, "own", mustParse(t, file).LLM.APIKey)

	t.Setenv(apiKeyVariable, "outside\n")
	c := mustParse(t, file)
	assert.Equal(t, []string{"outside", "outside", ""}, []string{c.APIKey, c.LLM.APIKey, c.LLM.Fallbacks[0].APIKey})
	assert.Equal(t, []string{"outside", "own", "top"}, c.Secrets())
	assert.Equal(t, "outside", Default().APIKey)
	assert.Empty(t, mustParse(t, "").LLM.Providers(), "the variable alone needs no provider")
}

func TestVariables(t *testing.T) {
	injection := "x\"\nport = 1 # ${PORT} \\"
	for name, value := range map[string]string{"PORT": "8080", "WAIT": "90s", "HEAT": "0.5", "YES": "true", "ODD": injection, "EMPTY": ""} {
		t.Setenv(name, value)
	}
	c := mustParse(t, "port = '${PORT}' # ${NOT_SET_IN_A_COMMENT}\n"+llmTable+`
		retry_for = "${WAIT}"
		temperature = "${HEAT}"
		extra_body.list = ["${PORT}"]
		[[mcp_source]]
		name = "a"
		command = "run"
		trusted = "${YES}"
		args = ["${ODD}", "$${PORT}", "$PORT$$${EMPTY}", "a${EMPTY}b${PORT}"]`)
	assert.Equal(t, 8080, c.Port)
	assert.Equal(t, 90*time.Second, c.LLM.RetryFor.Duration)
	assert.Equal(t, new(0.5), c.LLM.Temperature)
	assert.Equal(t, map[string]any{"list": []any{"8080"}}, c.LLM.ExtraBody)
	assert.True(t, c.Sources[0].Trusted)
	assert.Equal(t, []string{injection, "${PORT}", "$PORT$${EMPTY}", "ab8080"}, c.Sources[0].Args)
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	clean, err := os.ReadFile(fullFile)
	require.NoError(t, err)
	crlf := strings.ReplaceAll(string(clean), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, saved := range []string{crlf, "\ufeff" + crlf, utf16, strings.ReplaceAll(crlf, "\n", "")} {
		c, err := Parse(fullFile, []byte(saved))
		require.NoError(t, err)
		assert.Equal(t, mustLoad(t), c)
	}
}

func TestSecrets(t *testing.T) {
	assert.ElementsMatch(t, []string{
		"top-level-key", "temporal-key", "db%2Fpassword", "db/password", "query-signature", "ledger-token",
		"argument-token", "argument-key", "env-password", "env-key",
	}, mustLoad(t).Secrets())

	t.Setenv("VENDOR_TOKEN", "in-the-path")
	assert.ElementsMatch(t, []string{"two words", "in-the-path", "as-user", "in-body"}, mustParse(t, `
		database.url = "host=db password='two words' dbname=app"
		llm = { base_url = "https://as-user@models.example/${VENDOR_TOKEN}", model = "m", extra_body = { api_key = "in-body" } }`).Secrets())
}

func TestErrorAt(t *testing.T) {
	cause := errors.New("near ledger-token")
	err := mustLoad(t).ErrorAt("boundary.rules[1].when", cause)
	assert.EqualError(t, err, "testdata/full.toml:79: boundary.rules[1].when: near [secret]")
	assert.ErrorIs(t, err, cause)
	assert.ErrorContains(t, mustLoad(t).ErrorAt("boundary.rules[0].when", cause), "full.toml:73: ", "the line of its table")
	assert.EqualError(t, Default().ErrorAt("port", errors.New("in use")), "port: in use")
}

func TestAMissingFile(t *testing.T) {
	_, err := Load("testdata/none.toml")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "testdata/none.toml")
}
