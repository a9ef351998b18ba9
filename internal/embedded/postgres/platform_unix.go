//go:build unix

package postgres

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func checkPlatform() error { return nil }

// processAttributes gives Postgres a session of its own, out of the reach of the terminal's Ctrl-C.
func processAttributes(as *account) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if as != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(as.uid), Gid: privateGroup}
	}
	return attributes
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
