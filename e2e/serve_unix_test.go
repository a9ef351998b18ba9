//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/testkit/rig"
)

// Run by root, this test gives up its rights. The others then cover running as root.
func TestServeAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	s := rig.New(t)
	s.Write("agent.toml", "port = 0\n")
	serve := s.Command("serve")
	if os.Getuid() == 0 {
		const nobody = 65534
		// The checkout may be in a folder that only root can enter.
		require.NoError(t, exec.Command("cp", serve.Path, s.Dir).Run())
		serve.Path = filepath.Join(s.Dir, "countersign")
		for _, path := range []string{filepath.Dir(s.Dir), s.Dir, filepath.Join(s.Dir, "agent.toml")} {
			require.NoError(t, os.Chown(path, nobody, nobody))
		}
		serve.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	s.LaunchAs(serve)
	assert.Contains(t, serveOwner(t, s).CLI("run", "Hello").Err, "no model is configured")
}
