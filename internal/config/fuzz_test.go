package config

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Any file is read or refused by name, and Windows line ends change neither.
func FuzzParse(f *testing.F) {
	for _, path := range []string{"testdata/full.toml", "../../examples/agent.toml"} {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(text)
	}
	for _, text := range []string{"", "port = \"${\"", "[[mcp_source]]\nname = 1\n[mcp_source.env]\na.b = [[{c = 1}]]", "\xff\xfe[\x00", "host = “x”\n", "a = \"\"\"\n"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		read, err := Parse("agent.toml", text)
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				require.True(t, strings.HasPrefix(line, "agent.toml"), "a problem with no place: %q", line)
			}
			return
		}
		if bytes.ContainsAny(text, "\r\x00") {
			return
		}
		saved, err := Parse("agent.toml", bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		require.NoError(t, err)
		require.Equal(t, []any{read.Port, read.Sources, read.Boundary}, []any{saved.Port, saved.Sources, saved.Boundary})
	})
}
