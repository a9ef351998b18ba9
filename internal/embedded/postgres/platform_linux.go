package postgres

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const unicodeLocale = "C.UTF-8"

// pathForPostgres names the home by the descriptor that Postgres inherits. That needs no right to
// enter the folders above it, and no namespace or capability either.
func pathForPostgres(*os.File) string { return "/proc/self/fd/3" }

// pathForClients fits in a socket address, however long or odd the home's real path is.
func pathForClients(home *os.File) string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), home.Fd())
}

// startTied starts cmd so that it shuts down cleanly when the calling thread ends.
// Go asks for the signal after it changes user, which would otherwise clear it.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGINT
	return func() {}, cmd.Start()
}
