package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const agentCoreFile = `
agent_id = "finance-agent"
api_key = "model-key-0123456789"
server = "http://127.0.0.1:9003"
host = "127.0.0.1"
port = 9753
memoria_admin_key = "file-key-0123456789"
cors_origins = ["tauri://localhost"]

[llm]
base_url = "https://llm.example.com"
model = "chat"
chat_path = "/v1/chat/completions"
max_tokens = 4096
temperature = 0.7

[[mcp_source]]
name = "erp"
url = "http://127.0.0.1:8000"
token = "source-token-0123456789"
namespace = "org/acme/dept/finance"

[[mcp_source]]
name = "echo"
url = ""
command = "python3"
args = ["echo.py"]
`

func TestAFileOfAgentCoreLoads(t *testing.T) {
	t.Setenv(memoriaKeyVariable, "")
	assert.Equal(t, "file-key-0123456789", mustParse(t, agentCoreFile).MemoriaKey)
	t.Setenv(memoriaKeyVariable, "variable-key-0123456789")
	loaded := mustParse(t, agentCoreFile)
	assert.Equal(t, "variable-key-0123456789", loaded.MemoriaKey)
	assert.Subset(t, loaded.Secrets(), []string{"file-key-0123456789", "variable-key-0123456789"})
	assert.False(t, loaded.Guests)
}

func TestNoSourceCanPassForTheMemory(t *testing.T) {
	_, err := Parse("agent.toml", []byte("[[mcp_source]]\nname = \"memories\"\ncommand = \"x\""))
	assert.ErrorContains(t, err, "built-in memory")
}
