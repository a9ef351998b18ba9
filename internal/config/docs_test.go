package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	loaded := 0
	for _, path := range pages {
		page := filepath.Base(path)
		for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(readPage(t, page), -1) {
			t.Run(page, func(t *testing.T) { mustParse(t, completed(t, example[1])) })
			loaded++
		}
	}
	require.Positive(t, loaded)
}

// completed supplies the variables and the sources that an example names and takes for granted.
func completed(t *testing.T, example string) string {
	t.Helper()
	values := map[string]string{"DATABASE_URL": "postgres://db.example.com/countersign", "SLACK_WEBHOOK": "https://hooks.example.com/1"}
	for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(example, -1) {
		t.Setenv(variable[1], cmp.Or(values[variable[1]], strings.Repeat("abcd", 8)))
	}
	for _, tool := range regexp.MustCompile(`tool = "(\w+)\.`).FindAllStringSubmatch(example, -1) {
		if name := fmt.Sprintf("name = %q", tool[1]); !strings.Contains(example, name) {
			example = fmt.Sprintf("%s\n[[mcp_source]]\n%s\nurl = \"https://tools.example.com\"\n", example, name)
		}
	}
	return example
}
