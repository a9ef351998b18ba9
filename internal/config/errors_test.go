package config

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachMistakeGetsOneErrorAndNoValue(t *testing.T) {
	t.Setenv("WORD", "hunter2")
	t.Setenv("EMPTY", "")
	const (
		source  = "[[mcp_source]]\nname = 'a'\n"
		remote  = source + "url = 'http://tools.example'\n"
		local   = source + "command = 'run'\n"
		rule    = "[[boundary.rules]]\ntool = 'a.pay'\n"
		outside = "database.url = 'postgres:///app'\n[temporal]\n"
	)
	for text, want := range map[string]string{
		"port =\u00a01": "1: port: invalid TOML: unexpected character at start of value (it is not ASCII",
		"a = [" + strings.Repeat("1,", maxKeys) + "]":                          "1: the file has over 10000 keys",
		"```toml\nport = 1\n```":                                               "1: invalid TOML: invalid character at start of key (remove the ``` lines",
		"prot = 1":                                                             `1: prot: unknown key; did you mean "port"?`,
		"\n[databse]\nurl = 'hunter2'":                                         `2: databse: unknown key; did you mean "database"?`,
		"[[plugins]]\nurl = 'hunter2'":                                         "1: plugins: unknown key; the keys here are agent_id, ",
		llmTable + "port = 1":                                                  "4: llm.port: unknown key; it belongs in the top of the file",
		"[llm]\nbaseURL = 'hunter2'\nmodel = 'm'":                              `2: llm.baseURL: unknown key; did you mean "base_url"?`,
		`"a\u001b" = 1`:                                                        `1: "a\x1b": unknown key`,
		"port = 'hunter2'":                                                     "1: port: must be a whole number, not text",
		"port = '${WORD}'":                                                     "1: port: must be a whole number",
		"port = 70000":                                                         "1: port: must be from 1 to 65535",
		"host = 'hunter2:80'":                                                  "1: host: must be an IP address",
		"llm = 'hunter2'":                                                      "1: llm: must be a table, not text",
		"[mcp_source]\nname = 'a'":                                             "1: mcp_source: must be a list of tables, not a table; start each with [[mcp_source]]",
		"api_key = hunter2":                                                    "1: api_key: invalid TOML: unexpected character at start of value; write KEY = VALUE",
		remote + "token = 'hunter2":                                            "4: mcp_source[0].token: invalid TOML",
		"\nhunter2==":                                                          "2: invalid TOML",
		"port = 1\nport = 2":                                                   "2: port: invalid TOML: key port is already defined",
		"api_key = 'hunter2'":                                                  "1: api_key: say which provider this key is for",
		"host = '${NOT_SET}'":                                                  "1: host: the environment variable NOT_SET is not set; for a literal ${, write $${",
		"host = '${NO_B}${NO_A}'":                                              "1: host: the environment variables NO_A, NO_B are not set",
		"host = 'a${hunter2'":                                                  "1: host: ${ must start a variable",
		source + "url = '${NOT_SET}'":                                          "3: mcp_source[0].url: the environment variable NOT_SET",
		"\n[llm]\nmodel = 'm'":                                                 "2: llm.base_url: is required",
		llmTable + "api_key = 12345":                                           "4: llm.api_key: must be text in quotes, not a number",
		llmTable + "api_key = 'hunter2 '":                                      "4: llm.api_key: must not hold a line break",
		llmTable + "retry_for = 15":                                            "4: llm.retry_for: must be a duration above zero",
		llmTable + "timeout = '${WORD}'":                                       "4: llm.timeout: must be a duration",
		llmTable + "api = 'hunter2'":                                           `4: llm.api: must be one of "chat", "responses"`,
		llmTable + "max_rounds = 0":                                            "4: llm.max_rounds: must be 1 or more",
		llmTable + "temperature = nan":                                         "4: llm.temperature: must be a finite number",
		llmTable + "chat_path = 'http://hunter2/v1'":                           "4: llm.chat_path: must be a path",
		llmTable + "extra_body.stream = false":                                 "4: llm.extra_body.stream: is set by Countersign",
		llmTable + "extra_body.day = 2027-01-01":                               "4: llm.extra_body.day: must not be a date",
		llmTable + "max_tokens = 9\ncontext_tokens = 9":                        "4: llm.max_tokens: must be less than context_tokens",
		llmTable + "[[llm.fallbacks]]\nbase_url = 'http://b.example'":          "4: llm.fallbacks[0].model: is required",
		"database.url = 'postgres://a:hunter2%@db/app'":                        "1: database.url: must be a URL",
		"[temporal]\naddress = 'temporal.example:7233'":                        "2: temporal.address: an outside Temporal needs an outside Postgres",
		"[temporal]\ntls = true":                                               "2: temporal.tls: applies only to an outside Temporal",
		outside + "address = 'https://hunter2'":                                "3: temporal.address: must be HOST:PORT",
		outside + "address = 't:7233'\ntls_cert_file = 'c'":                    "2: temporal.tls_key_file: is required with tls_cert_file",
		"[[mcp_source]]\nname = 'a.b'\ncommand = 'run'":                        "2: mcp_source[0].name: must be up to 64",
		"mcp_source = [\n{name = 'a', command = 'x'},\n{command = 'x'}]":       "3: mcp_source[1].name: is required",
		"[[boundary.tool_overrides]]\ntool = 'a'\nlevel = 'safe'":              `3: boundary.tool_overrides[0].level: must be one of "read"`,
		"[[boundary.rules]]\nthen = 'deny'\ntool = 'a.{pay,send}'":             "3: boundary.rules[0].tool: must be one name or pattern",
		local + "[[mcp_source]]\nname='b'\ncommand='x'\n[mcp_source.env]\nN=1": "8: mcp_source[1].env.N: must be text in quotes",
		local + remote:                                                         "5: mcp_source[1].name: is already the name of the source on line 1",
		source:                                                                 "1: mcp_source[0].url: a source needs either url or command",
		remote + "command = 'run'":                                             "4: mcp_source[0].command: a source has either url or command, not both",
		source + "url = 'ftp://a:hunter2@b'":                                   "3: mcp_source[0].url: must be a URL that starts with http",
		source + "command = 'npx -y hunter2'":                                  "3: mcp_source[0].command: must be the program alone",
		remote + "namespace = 'org//hunter2'":                                  "4: mcp_source[0].namespace: must be a path",
		remote + "namespace = '${EMPTY}'":                                      "4: mcp_source[0].namespace: must be a path",
		remote + "roles = 'finance'":                                           "4: mcp_source[0].roles: must be a list",
		remote + "roles = [\n'a',\n'b, c']":                                    "6: mcp_source[0].roles[1]: must be the name of one role",
		remote + "args = ['a']":                                                "4: mcp_source[0].args: applies only to a source with a command",
		local + "sandbox.read = ['~/a']":                                       "4: mcp_source[0].sandbox.read[0]: ~ is not expanded",
		local + "sandbox.write = ['${EMPTY}']":                                 "4: mcp_source[0].sandbox.write[0]: must not be empty",
		rule:                                                                   "1: boundary.rules[0].then: is required",
		rule + "then = 'ask'\nquorum = 2":                                      "3: boundary.rules[0].then: must be one of",
		rule + "then = 'allow'\nwhen = ''":                                     "4: boundary.rules[0].when: must not be empty",
		rule + "then = 'approve'\nquorum = 0":                                  "4: boundary.rules[0].quorum: must be 1 or more",
		rule + "then = 'confirm'\napprovers='a'":                               `4: boundary.rules[0].approvers: applies only with then = "approve"`,
		"#" + strings.Repeat("x", maxFileSize):                                 " the file is over the limit of 1 MiB",
		strings.Repeat("a.", 100_000) + "a = 1":                                "1: a key with the tables around it is over 512 bytes",
		"a = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000):         "1: a key with the tables around it",
	} {
		_, err := Parse("agent.toml", []byte(text))
		if assert.ErrorContains(t, err, "agent.toml:"+want) {
			assert.NotContains(t, err.Error(), "\n")
			assert.NotContains(t, strings.Replace(err.Error(), want, "", 1), "hunter2")
		}
	}
}

func TestAllErrorsComeAtOnceInOrder(t *testing.T) {
	_, err := Parse("agent.toml", []byte("port = true\nhots = ''\n"+llmTable+"api_key = '${NOT_SET}'\n\n\n\n[[boundary.rules]]\nthen = 'deny'"))
	assert.EqualError(t, err, `agent.toml:1: port: must be a whole number, not true or false
agent.toml:2: hots: unknown key; did you mean "host"?
agent.toml:6: llm.api_key: the environment variable NOT_SET is not set; for a literal ${, write $${
agent.toml:10: boundary.rules[0].tool: is required, such as "ledger.pay_*"`)
}

func TestADamagedFileIsPlacedAndLeaksNothing(t *testing.T) {
	clean, err := os.ReadFile(fullFile)
	require.NoError(t, err)
	secrets := mustLoad(t).Secrets()
	random := rand.New(rand.NewPCG(1, 2))
	damage := []string{"", "\n", `"`, "[", "]", "{", "=", ".", "${", "\\", "\xff", "1"}
	for range 2000 {
		at := random.IntN(len(clean) - 3)
		damaged := slices.Concat(clean[:at], []byte(damage[random.IntN(len(damage))]), clean[at+random.IntN(3):])
		if _, err := Parse("agent.toml", damaged); err != nil {
			for line := range strings.Lines(err.Error()) {
				require.Regexp(t, `^agent\.toml:\d+: `, line)
			}
			require.False(t, slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(err.Error(), secret) }), err)
		}
	}
}
