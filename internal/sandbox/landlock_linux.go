//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockABI is a version of Landlock. The seccomp filter makes up for what an old one lacks.
type landlockABI int

const (
	abiRefer    landlockABI = 2
	abiTruncate landlockABI = 3
	abiSignals  landlockABI = 6
)

const (
	firstRights = unix.LANDLOCK_ACCESS_FS_REFER - 1
	fileRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	readRights   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	changeRights = readRights | fileRights | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR
)

var rightsOf = map[access]uint64{
	mayList:  unix.LANDLOCK_ACCESS_FS_READ_DIR,
	mayRead:  readRights,
	mayWrite: changeRights,
	mayOwn:   changeRights | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO,
}

// kernelLandlock is a variable so that tests can stand in for older kernels.
var kernelLandlock = func() (landlockABI, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return landlockABI(version), errorOf(errno)
}

// handled are the rights that are denied wherever no rule grants them.
func (abi landlockABI) handled() uint64 {
	rights := uint64(firstRights)
	if abi >= abiRefer {
		rights |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi >= abiTruncate {
		rights |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	return rights
}

func (abi landlockABI) ruleset(grants []grant) (*os.File, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: abi.handled()}
	if abi >= abiSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	ruleset := os.NewFile(fd, "ruleset")
	for _, g := range grants {
		if err := abi.allowPath(int(fd), g); err != nil {
			return nil, errors.Join(fmt.Errorf("grant %s: %w", g.path, err), ruleset.Close())
		}
	}
	return ruleset, nil
}

func (abi landlockABI) allowPath(ruleset int, g grant) error {
	// The path has been resolved and checked, so a link in it now would lead somewhere unchecked.
	fd, err := unix.Openat2(unix.AT_FDCWD, g.path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	return abi.allow(ruleset, fd, g.access)
}

func (abi landlockABI) allow(ruleset, fd int, what access) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rightsOf[what] & abi.handled(), Parent_fd: int32(fd)}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rule.Allowed_access &= fileRights
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return errorOf(errno)
}

// enter confines the calling thread to the ruleset and its own process's part of /proc.
func (abi landlockABI) enter(ruleset int) error {
	// This stays open for good: /proc makes a new inode for a folder that has left the cache.
	self, err := unix.Open("/proc/self", unix.O_PATH, 0)
	if err != nil {
		return err
	}
	if err := abi.allow(ruleset, self, mayRead); err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0)
	return errorOf(errno)
}

func errorOf(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
