package embedded_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/embedded"
)

func TestLockAdmitsOneCopyAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	unlock, err := embedded.Lock(dir)
	require.NoError(t, err)
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	_, err = embedded.Lock(dir)
	require.ErrorContains(t, err, dir+" is in use by another Countersign")

	unlock()
	unlock, err = embedded.Lock(dir)
	require.NoError(t, err)
	unlock()
}

func TestChildrenDoNotInheritTheLock(t *testing.T) {
	dir := t.TempDir()
	unlock, err := embedded.Lock(dir)
	require.NoError(t, err)
	defer unlock()

	openFiles, err := exec.Command("ls", "-l", "/dev/fd/").Output()
	require.NoError(t, err)
	assert.NotContains(t, string(openFiles), dir)
}
