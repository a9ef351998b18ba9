package postgres

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installed makes a folder of programs that only tell their version.
func installed(t *testing.T, version string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	for _, program := range []string{"postgres", "initdb"} {
		script := "#!/bin/sh\necho '" + program + " (PostgreSQL) " + version + "'\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755))
	}
	return dir
}

func TestFindPrefersTheVersionOfTheDataAndThenTheNewest(t *testing.T) {
	t.Setenv(binVariable, "")
	older, newer := installed(t, "98.2 (Debian 98.2-1)"), installed(t, "99beta1")
	conda := filepath.Dir(newer)
	require.NoError(t, os.Symlink(newer, filepath.Join(conda, "bin")))
	t.Setenv("PATH", older)
	t.Setenv("CONDA_PREFIX", conda)

	found, err := Find(t.TempDir())
	require.NoError(t, err)
	assert.Equal(t, newer, found)

	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, homeName, dataName), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, homeName, dataName, "PG_VERSION"), []byte("98\n"), 0o600))
	found, err = Find(dir)
	require.NoError(t, err)
	assert.Equal(t, older, found)
}

func TestFindDoesNotLookPastTheChosenFolder(t *testing.T) {
	for chosen, reason := range map[string]string{
		t.TempDir():          "initdb: no such file",
		installed(t, "9.6"):  "Postgres 13 or later is needed",
		"relative/to/a/dir/": binVariable + " must be an absolute path",
	} {
		t.Setenv(binVariable, chosen)
		_, err := Find(t.TempDir())
		assert.ErrorContains(t, err, reason)
	}
}

func TestInstallCommandFitsThePackageManager(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	assert.Contains(t, installCommand(), "conda install")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "dnf"), nil, 0o755))
	assert.Contains(t, installCommand(), "dnf install -y postgresql-server")
}
