// Package npm installs the official MCP servers and clients that tests run against.
package npm

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Names that Bin takes.
const (
	Filesystem = "mcp-server-filesystem"
	Everything = "mcp-server-everything"
)

// Bin returns the path of a program from this folder's lock file, installing the packages if needed.
func Bin(t testing.TB, name string) string {
	t.Helper()
	return File(t, ".bin/"+name)
}

// File is Bin for any file of a package.
func File(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(installed(t), "node_modules", name)
	require.FileExists(t, path)
	return path
}

// Drive runs a script of this folder, which uses an official client, and decodes what it prints.
func Drive[Reply any](t testing.TB, script string, input any) (reply Reply) {
	t.Helper()
	encoded, err := json.Marshal(input)
	require.NoError(t, err)
	var complaints bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", filepath.Join(installed(t), script), string(encoded))
	node.Stderr = &complaints
	printed, err := node.Output()
	require.NoError(t, err, "%s", &complaints)
	require.NoError(t, json.Unmarshal(printed, &reply), "%s", printed)
	return reply
}

func installed(t testing.TB) string {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	install(t, filepath.Dir(thisFile))
	return filepath.Dir(thisFile)
}

func install(t testing.TB, dir string) {
	t.Helper()
	// The tests of several packages run side by side, each in its own process.
	lock := flock.New(filepath.Join(dir, "package.json"))
	require.NoError(t, lock.Lock())
	defer lock.Close()

	wanted, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	require.NoError(t, err)
	stamp := filepath.Join(dir, "node_modules", ".installed")
	if installed, _ := os.ReadFile(stamp); bytes.Equal(installed, wanted) {
		return
	}
	npm := exec.Command("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir = dir
	output, err := npm.CombinedOutput()
	require.NoError(t, err, "these tests need Node.js 20 or later and npm\n%s", output)
	require.NoError(t, os.WriteFile(stamp, wanted, 0o644))
}
