//go:build linux && (amd64 || arm64)

package sandbox

import (
	"math"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data.
const (
	callOffset = 0
	archOffset = 4
	argsOffset = 16
)

// newestCall is the last system call that the refusals take into account. Later ones, and the
// x32 calls above them, look unimplemented.
const newestCall = unix.SYS_CACHESTAT

// Answers that are not errors.
const (
	// ignored reports success. Installers and file copies give up when chown or setsid fails.
	ignored unix.Errno = 0
	// referred leaves the answer to the referee.
	referred unix.Errno = math.MaxUint16
)

// refusal answers a system call without running it, if all its conditions hold.
type refusal struct {
	call   uint32
	answer unix.Errno
	when   []condition
}

// condition tests the low half of an argument, which is all that the kernel reads of an int.
type condition struct {
	arg, mask, value uint32
	negated          bool
}

func is(arg uint32, value int) condition { return masked(arg, math.MaxUint32, value) }

func isNot(arg uint32, value int) condition { return is(arg, value).not() }

func masked(arg, mask uint32, value int) condition {
	return condition{arg: arg, mask: mask, value: uint32(value)}
}

func (c condition) not() condition {
	c.negated = true
	return c
}

func refuse(call uint32, answer unix.Errno, when ...condition) refusal {
	return refusal{call, answer, when}
}

func refuseAll(answer unix.Errno, calls ...uint32) []refusal {
	all := make([]refusal, len(calls))
	for i, call := range calls {
		all[i] = refuse(call, answer)
	}
	return all
}

func (r refusal) instructions() []bpf.Instruction {
	const perCondition = 3
	left := uint8(perCondition*len(r.when) + 1)
	code := []bpf.Instruction{
		bpf.LoadAbsolute{Off: callOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: r.call, SkipFalse: left},
	}
	for _, c := range r.when {
		left -= perCondition
		test := bpf.JumpIf{Cond: bpf.JumpEqual, Val: c.value, SkipFalse: left}
		if c.negated {
			test.Cond = bpf.JumpNotEqual
		}
		code = append(code, bpf.LoadAbsolute{Off: argsOffset + 8*c.arg, Size: 4}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: c.mask}, test)
	}
	if r.answer == referred {
		return append(code, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF})
	}
	return append(code, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(r.answer)})
}

// loadFilter puts the calling thread, and all that it starts, under the refusals.
func loadFilter(refusals []refusal, flags uintptr) (listener int, err error) {
	code := []bpf.Instruction{
		// The 32-bit calls have other numbers, so they would pass every refusal.
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArch, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		bpf.LoadAbsolute{Off: callOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: newestCall, SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	for _, r := range refusals {
		code = append(code, r.instructions()...)
	}
	raw, err := bpf.Assemble(append(code, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	return int(fd), errorOf(errno)
}
