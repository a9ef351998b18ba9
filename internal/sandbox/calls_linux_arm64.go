package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

var (
	modeCalls    = []uint32{unix.SYS_FCHMOD, unix.SYS_FCHMODAT}
	ownerCalls   = []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}
	openFlagsArg = map[uint32]uint32{unix.SYS_OPENAT: 2}
)
