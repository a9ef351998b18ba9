package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

var (
	modeCalls    = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_CHMOD}
	ownerCalls   = []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_CHOWN, unix.SYS_LCHOWN}
	openFlagsArg = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
)
