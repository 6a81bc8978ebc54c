//go:build cgo

package main

import (
	"math"
	"slices"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// rule makes a call fail when all of its conditions are true. With no errno, the call goes to the filter's listener.
type rule struct {
	call  string
	errno unix.Errno
	when  []seccomp.ScmpCondition
}

func refuse(call string, when ...seccomp.ScmpCondition) rule { return rule{call, unix.EPERM, when} }

func failAll(errno unix.Errno, calls ...string) (rules []rule) {
	for _, call := range calls {
		rules = append(rules, rule{call: call, errno: errno})
	}
	return rules
}

func masked(argument uint, mask, value uint64) seccomp.ScmpCondition {
	return seccomp.ScmpCondition{Argument: argument, Op: seccomp.CompareMaskedEqual, Operand1: mask, Operand2: value}
}

// is compares 32 bits, since the kernel ignores the rest of an int.
func is(argument uint, value uint64) seccomp.ScmpCondition {
	return masked(argument, math.MaxUint32, value)
}

func has(argument uint, bits uint64) seccomp.ScmpCondition { return masked(argument, bits, bits) }

func above(argument uint, value uint64) seccomp.ScmpCondition {
	return seccomp.ScmpCondition{Argument: argument, Op: seccomp.CompareGreater, Operand1: value}
}

// always is what no confined command may do.
func always() []rule {
	return slices.Concat(
		failAll(unix.ENOSYS, "clone3"), // a filter cannot see its arguments; see opaque
		opaque(),
		// These reach state that no namespace divides, or parts of the kernel that ordinary programs never need.
		failAll(unix.EPERM, "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "syslog",
			"fanotify_init", "open_by_handle_at", "quotactl", "quotactl_fd", "acct", "swapon", "swapoff", "reboot", "vhangup",
			"kexec_load", "kexec_file_load", "init_module", "finit_module", "delete_module",
			"setns", "mount", "umount2", "pivot_root", "open_tree", "move_mount", "mount_setattr", "fsopen", "fsmount", "fspick"),
		[]rule{
			refuse("clone", has(0, unix.CLONE_NEWUSER)),
			refuse("unshare", has(0, unix.CLONE_NEWUSER)),
			// A command's own listener could let through the calls that are meant for ours.
			{"seccomp", unix.EBUSY, []seccomp.ScmpCondition{is(0, unix.SECCOMP_SET_MODE_FILTER), has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)}},
			// These type into a terminal.
			refuse("ioctl", is(1, unix.TIOCSTI)),
			refuse("ioctl", is(1, unix.TIOCLINUX)),
			// This limit is the label by which a command's processes are found.
			refuse("setrlimit", is(0, unix.RLIMIT_LOCKS)),
			refuse("prlimit64", is(1, unix.RLIMIT_LOCKS), above(2, 0)),
			refuse("prlimit64", above(0, 0), above(2, 0)),
		},
		socketFamilies(),
		setIDModes(),
	)
}

// opaque refuses the calls whose arguments a filter cannot see. Programs fall back to older calls on ENOSYS.
func opaque() []rule {
	return failAll(unix.ENOSYS, "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register")
}

// watched sends the listener each call that can change a file, except writes to a file that is already open.
func watched() []rule {
	rules := failAll(0, "creat", "truncate", "unlink", "unlinkat", "rmdir", "mkdir", "mkdirat", "mknod", "mknodat",
		"rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat",
		"chmod", "fchmod", "fchmodat", "setxattr", "lsetxattr", "fsetxattr", "umask")
	for _, flag := range []uint64{unix.O_WRONLY, unix.O_RDWR, unix.O_CREAT, unix.O_TRUNC} {
		rules = append(rules, rule{"open", 0, []seccomp.ScmpCondition{has(1, flag)}}, rule{"openat", 0, []seccomp.ScmpCondition{has(2, flag)}})
	}
	const watchedDescriptor = 999 // as in the package seccomp, which this module cannot import
	rules = append(rules, rule{"utimensat", 0, []seccomp.ScmpCondition{above(1, 0)}}, rule{"close", 0, []seccomp.ScmpCondition{is(0, watchedDescriptor)}})
	// Landlock does not see the ioctls by which btrfs and bcachefs make, copy and delete whole directories.
	const typeAndNumber = 0xffff
	for _, request := range []uint64{0x9401, 0x940e, 0x940f, 0x9417, 0x9418, 0x943f, 0xbc10, 0xbc11} {
		rules = append(rules, refuse("ioctl", masked(1, typeAndNumber, request)))
	}
	return append(rules, opaque()...)
}

// socketType is the part of a socket's type that holds no flags.
const socketType = 0xf

// sockets sends the listener the calls that it needs to keep a command from the host's Unix sockets. A datagram can be sent to any
// name without a connect. So a Unix datagram socket is refused, and for a pair of them the listener returns a pair of another
// type.
func sockets() []rule {
	rules := failAll(0, "connect", "listen")
	for _, kind := range []uint64{unix.SOCK_DGRAM, unix.SOCK_RAW} {
		datagrams := []seccomp.ScmpCondition{is(0, unix.AF_UNIX), masked(1, socketType, kind)}
		rules = append(rules, rule{"socket", unix.EACCES, datagrams}, rule{"socketpair", 0, datagrams})
	}
	return rules
}

// socketFamilies allows only Unix, IP and netlink sockets. Others, such as vsock, are not confined by a network namespace.
func socketFamilies() []rule {
	rules := []rule{{"socket", unix.EAFNOSUPPORT, []seccomp.ScmpCondition{above(0, unix.AF_NETLINK)}}}
	for family := uint64(unix.AF_INET + 1); family < unix.AF_NETLINK; family++ {
		if family != unix.AF_INET6 {
			rules = append(rules, rule{"socket", unix.EAFNOSUPPORT, []seccomp.ScmpCondition{is(0, family)}})
		}
	}
	return rules
}

// setIDModes keeps a command from leaving a program on the host that runs as the files' owner.
func setIDModes() (rules []rule) {
	const tmpfile = 0o20000000 // O_TMPFILE without O_DIRECTORY, which differs between architectures
	for _, bit := range []uint64{unix.S_ISUID, unix.S_ISGID} {
		rules = append(rules, refuse("creat", has(1, bit)), refuse("mknod", has(1, bit)), refuse("mknodat", has(2, bit)))
		for _, creates := range []uint64{unix.O_CREAT, tmpfile} {
			rules = append(rules, refuse("open", has(1, creates), has(2, bit)), refuse("openat", has(2, creates), has(3, bit)))
		}
	}
	return append(rules, chmods(unix.S_ISUID, unix.EPERM)...)
}

// chmods matches the changes of mode whose highest set-ID bit is this one.
func chmods(bit uint64, errno unix.Errno) []rule {
	when := func(argument uint) []seccomp.ScmpCondition {
		return []seccomp.ScmpCondition{masked(argument, unix.S_ISUID|bit, bit)}
	}
	return []rule{{"chmod", errno, when(1)}, {"fchmod", errno, when(1)}, {"fchmodat", errno, when(2)}}
}

// withListener leaves setgid to spore-confine, which can tell a directory from a program.
func withListener() []rule { return chmods(unix.S_ISGID, 0) }

// withoutNamespaces refuses the calls that namespaces and read-only mounts would otherwise keep from reaching the host.
func withoutNamespaces() []rule {
	return append(chmods(unix.S_ISGID, unix.EPERM), failAll(unix.EPERM, "shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl",
		"msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink")...)
}

// beforeSocketRights makes up for the rights that older versions of Landlock lack: to connect, and to truncate.
func beforeSocketRights() []rule {
	rules := []rule{
		{"socket", unix.EACCES, []seccomp.ScmpCondition{is(0, unix.AF_UNIX)}},
		// One end of a datagram pair can still send to any name.
		refuse("socketpair", masked(1, socketType, unix.SOCK_DGRAM)),
		refuse("socketpair", masked(1, socketType, unix.SOCK_RAW)),
		refuse("truncate"),
	}
	// Neither of these modes asks Landlock for the right to write.
	for _, mode := range []uint64{unix.O_RDONLY, unix.O_ACCMODE} {
		rules = append(rules,
			refuse("open", masked(1, unix.O_ACCMODE|unix.O_TRUNC, mode|unix.O_TRUNC)),
			refuse("openat", masked(2, unix.O_ACCMODE|unix.O_TRUNC, mode|unix.O_TRUNC)))
	}
	return rules
}
