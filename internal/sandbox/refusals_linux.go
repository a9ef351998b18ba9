//go:build linux && (amd64 || arm64)

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

const (
	socketTypeMask = 0xf
	fioSetOwn      = 0x8901
)

// refusals are the system calls that would reach past Landlock. self is the program's process id,
// and the id of its group.
func (o orders) refusals(self int) []refusal {
	all := slices.Concat(
		socketRefusals(o.Network),
		// Landlock does not guard a file's mode or owner, and a filter cannot tell one path from another.
		refuseAll(referred, modeCalls...),
		refuseAll(ignored, ownerCalls...),
		refuseAll(unix.ENOTSUP, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR),
		// A process that left the group would outlive the service.
		refuseAll(ignored, unix.SYS_SETSID, unix.SYS_SETPGID),
		// These take their arguments where a filter cannot read them. Libraries fall back on older calls.
		refuseAll(unix.ENOSYS, unix.SYS_IO_URING_SETUP, unix.SYS_CLONE3, unix.SYS_OPENAT2),
		// What a user's processes share without a file. Postgres keeps a System V segment.
		refuseAll(unix.EPERM, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
			unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		refuseAll(unix.EPERM, unix.SYS_PTRACE, unix.SYS_PERF_EVENT_OPEN, unix.SYS_BPF, unix.SYS_USERFAULTFD,
			unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT, unix.SYS_UNSHARE, unix.SYS_SETNS),
		[]refusal{
			refuse(unix.SYS_CLONE, unix.EPERM, masked(0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER)),
			// A listener of its own could overrule the referee.
			refuse(unix.SYS_SECCOMP, unix.EPERM, masked(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0).not()),
			// A low limit ends a process as surely as a signal.
			refuse(unix.SYS_PRLIMIT64, unix.EPERM, isNot(0, 0), isNot(0, self)),
		},
	)
	for call, flags := range openFlagsArg {
		// This mode opens for neither reading nor writing, so Landlock lets it open anything.
		all = append(all, refuse(call, unix.EACCES, masked(flags, unix.O_ACCMODE, unix.O_ACCMODE)))
		if o.Landlock < abiTruncate {
			all = append(all, refuse(call, unix.EACCES, masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC)))
		}
	}
	if o.Landlock < abiTruncate {
		all = append(all, refuse(unix.SYS_TRUNCATE, unix.EACCES))
	}
	if o.Landlock < abiSignals {
		all = append(all, signalRefusals(self)...)
	}
	return all
}

// socketRefusals never allow a Unix socket that could be given an address, since Landlock would
// let it connect to any path.
func socketRefusals(network bool) []refusal {
	all := []refusal{
		refuse(unix.SYS_SOCKETPAIR, unix.EACCES, isNot(0, unix.AF_UNIX)),
		refuse(unix.SYS_SOCKETPAIR, unix.EACCES,
			masked(1, socketTypeMask, unix.SOCK_STREAM).not(), masked(1, socketTypeMask, unix.SOCK_SEQPACKET).not()),
	}
	if !network {
		return append(all, refuse(unix.SYS_SOCKET, unix.EACCES))
	}
	// Resolvers ask netlink for this machine's addresses.
	return append(all,
		refuse(unix.SYS_SOCKET, unix.EACCES, isNot(0, unix.AF_INET), isNot(0, unix.AF_INET6), isNot(0, unix.AF_NETLINK)),
		refuse(unix.SYS_SOCKET, unix.EACCES, is(0, unix.AF_NETLINK), isNot(2, unix.NETLINK_ROUTE)))
}

// signalRefusals keep signals within the program's group.
func signalRefusals(self int) []refusal {
	return []refusal{
		refuse(unix.SYS_KILL, referred, isNot(0, 0), isNot(0, self), isNot(0, -self)),
		refuse(unix.SYS_TGKILL, referred, isNot(0, self)),
		refuse(unix.SYS_TKILL, referred, isNot(0, self)),
		refuse(unix.SYS_RT_SIGQUEUEINFO, unix.EPERM, isNot(0, self)),
		refuse(unix.SYS_RT_TGSIGQUEUEINFO, unix.EPERM, isNot(0, self)),
		refuse(unix.SYS_PIDFD_SEND_SIGNAL, unix.ENOSYS),
		// The owner of a descriptor is sent SIGIO.
		refuse(unix.SYS_FCNTL, unix.EPERM, is(1, unix.F_SETOWN)),
		refuse(unix.SYS_FCNTL, unix.EPERM, is(1, unix.F_SETOWN_EX)),
		refuse(unix.SYS_IOCTL, unix.EPERM, is(1, fioSetOwn)),
		refuse(unix.SYS_IOCTL, unix.EPERM, is(1, unix.SIOCSPGRP)),
	}
}
