package config

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(page)
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := readPage(t, "configuration.md")
	for name := range tablesByKey() {
		assert.True(t, regexp.MustCompile("[`.\\[]"+name+"[`\\]]").MatchString(page), name)
	}
}

func TestTheDocumentedExamplesLoad(t *testing.T) {
	for _, name := range []string{apiKeyVariable, "LEDGER_TOKEN", "DEEPSEEK_API_KEY"} {
		t.Setenv(name, "example")
	}
	for _, name := range []string{"configuration.md", "models.md"} {
		examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(readPage(t, name), -1)
		require.NotEmpty(t, examples, name)
		for _, example := range examples {
			mustParse(t, example[1])
		}
	}
}
