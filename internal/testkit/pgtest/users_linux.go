package pgtest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// ForEachUser runs a test as this user and, under root, as an ordinary one too.
func ForEachUser(t *testing.T, test func(t *testing.T, dir string, as *syscall.Credential)) {
	t.Parallel()
	users := map[string]*syscall.Credential{"this user": nil}
	if os.Geteuid() == 0 {
		users["ordinary user"] = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	for name, as := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if as != nil {
				require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
				require.NoError(t, os.Chown(dir, int(as.Uid), int(as.Gid)))
			}
			test(t, dir, as)
		})
	}
}
