package seccomp

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"
)

// The kernel runs only one architecture's filters, so both are also run here, by an interpreter.
func TestFiltersOfBothArchitectures(t *testing.T) {
	const allow, denied, absent = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM), unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	cases := []struct {
		name    string
		filter  Filter
		numbers [2]uint32 // on amd64 and arm64
		args    [6]uint64
		want    uint32
	}{
		{"read", NoUnixSockets, [2]uint32{0, 63}, [6]uint64{}, allow},
		{"clone", Contained, [2]uint32{56, 220}, [6]uint64{unix.CLONE_VM}, allow},
		{"clone of a user namespace", Contained, [2]uint32{56, 220}, [6]uint64{unix.CLONE_NEWUSER | unix.CLONE_VM}, denied},
		{"clone3", Contained, [2]uint32{435, 435}, [6]uint64{}, absent},
		{"fchmodat", Contained, [2]uint32{268, 53}, [6]uint64{2: 0o1777}, allow},
		{"fchmodat with setuid", Contained, [2]uint32{268, 53}, [6]uint64{2: 0o4755}, denied},
		{"fchmodat with both", Contained, [2]uint32{268, 53}, [6]uint64{2: 0o6755}, denied},
		{"fchmodat with setgid", Contained, [2]uint32{268, 53}, [6]uint64{2: 0o2755}, unix.SECCOMP_RET_USER_NOTIF},
		{"fchmod with setgid on the host", Uncontained, [2]uint32{91, 52}, [6]uint64{1: 0o2755}, denied},
		{"openat to read, watched", Watched, [2]uint32{257, 56}, [6]uint64{2: unix.O_RDONLY | unix.O_CLOEXEC}, allow},
		{"openat to write, watched", Watched, [2]uint32{257, 56}, [6]uint64{2: unix.O_RDWR}, unix.SECCOMP_RET_USER_NOTIF},
		{"openat to truncate, watched", Watched, [2]uint32{257, 56}, [6]uint64{2: unix.O_TRUNC}, unix.SECCOMP_RET_USER_NOTIF},
		{"renameat2, watched", Watched, [2]uint32{316, 276}, [6]uint64{}, unix.SECCOMP_RET_USER_NOTIF},
		{"fchmod, watched", Watched, [2]uint32{91, 52}, [6]uint64{1: 0o755}, unix.SECCOMP_RET_USER_NOTIF},
		{"a btrfs snapshot, watched", Watched, [2]uint32{16, 29}, [6]uint64{1: 0x50009417}, denied},
		{"a reflink, watched", Watched, [2]uint32{16, 29}, [6]uint64{1: unix.FICLONE}, allow},
		{"close, watched", Watched, [2]uint32{3, 57}, [6]uint64{3}, allow},
		{"close of the watched descriptor", Watched, [2]uint32{3, 57}, [6]uint64{WatchedDescriptor}, unix.SECCOMP_RET_USER_NOTIF},
		{"openat2, watched", Watched, [2]uint32{437, 437}, [6]uint64{}, absent},
		{"fchmod with setuid behind the watch", ContainedWatched, [2]uint32{91, 52}, [6]uint64{1: 0o4755}, denied},
		{"a filter of its own", Contained, [2]uint32{317, 277}, [6]uint64{unix.SECCOMP_SET_MODE_FILTER}, allow},
		{"a listener of its own", Contained, [2]uint32{317, 277}, [6]uint64{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}, unix.SECCOMP_RET_ERRNO | uint32(unix.EBUSY)},
		{"fchmodat2", Contained, [2]uint32{452, 452}, [6]uint64{}, absent},
		{"openat with a stray mode", Contained, [2]uint32{257, 56}, [6]uint64{3: 0o4755}, allow},
		{"openat that creates setgid", Contained, [2]uint32{257, 56}, [6]uint64{2: unix.O_CREAT, 3: 0o2755}, denied},
		{"ioctl", Contained, [2]uint32{16, 29}, [6]uint64{1: unix.TCGETS}, allow},
		{"TIOCSTI with high bits", Contained, [2]uint32{16, 29}, [6]uint64{1: 1<<32 | unix.TIOCSTI}, denied},
		{"reading the label", Contained, [2]uint32{302, 261}, [6]uint64{1: unix.RLIMIT_LOCKS, 3: 8}, allow},
		{"changing the label", Contained, [2]uint32{302, 261}, [6]uint64{1: unix.RLIMIT_LOCKS, 2: 1 << 32}, denied},
		{"changing another's limit", Contained, [2]uint32{302, 261}, [6]uint64{0: 7, 2: 8}, denied},
		{"keyctl", Contained, [2]uint32{250, 219}, [6]uint64{}, denied},
		{"shmget", Contained, [2]uint32{29, 194}, [6]uint64{}, allow},
		{"shmget on the host", Uncontained, [2]uint32{29, 194}, [6]uint64{}, denied},
		{"connect", Contained, [2]uint32{42, 203}, [6]uint64{}, allow},
		{"connect, guarded", ContainedSockets, [2]uint32{42, 203}, [6]uint64{}, unix.SECCOMP_RET_USER_NOTIF},
		{"connect, guarded and watched", WatchedSockets, [2]uint32{42, 203}, [6]uint64{}, unix.SECCOMP_RET_USER_NOTIF},
		{"a Unix datagram socket, guarded", WatchedSockets, [2]uint32{41, 198}, [6]uint64{unix.AF_UNIX, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC}, unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{"a Unix socket", Uncontained, [2]uint32{41, 198}, [6]uint64{unix.AF_UNIX}, allow},
		{"a Unix socket on an old kernel", NoUnixSockets, [2]uint32{41, 198}, [6]uint64{unix.AF_UNIX}, unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
	}
	for i, goarch := range []string{"amd64", "arm64"} {
		arch := []uint32{unix.AUDIT_ARCH_X86_64, unix.AUDIT_ARCH_AARCH64}[i]
		for _, c := range cases {
			if got := judge(t, c.filter, goarch, call{Number: c.numbers[i], Arch: arch, Args: c.args}); got != c.want {
				t.Errorf("%s on %s: got %#x, want %#x", c.name, goarch, got, c.want)
			}
		}
		if got := judge(t, Contained, goarch, call{Arch: unix.AUDIT_ARCH_I386}); got != unix.SECCOMP_RET_KILL_PROCESS {
			t.Errorf("a foreign call on %s: got %#x", goarch, got)
		}
	}
}

// call is a struct seccomp_data.
type call struct {
	Number, Arch uint32
	_            uint64
	Args         [6]uint64
}

func judge(t *testing.T, filter Filter, goarch string, c call) uint32 {
	t.Helper()
	code, err := programs.ReadFile(string(filter) + "." + goarch + ".bpf")
	if err != nil {
		t.Fatal(err)
	}
	program := make([]unix.SockFilter, len(code)/unix.SizeofSockFilter)
	_, _ = binary.Decode(code, binary.LittleEndian, program)
	data, _ := binary.Append(nil, binary.LittleEndian, c)
	var value uint32
	for at := 0; ; at++ {
		step := program[at]
		taken, branches := map[uint16]bool{
			unix.BPF_JMP | unix.BPF_JEQ: value == step.K, unix.BPF_JMP | unix.BPF_JGT: value > step.K, unix.BPF_JMP | unix.BPF_JGE: value >= step.K,
		}[step.Code]
		switch {
		case taken:
			at += int(step.Jt)
		case branches:
			at += int(step.Jf)
		case step.Code == unix.BPF_JMP|unix.BPF_JA:
			at += int(step.K)
		case step.Code == unix.BPF_LD|unix.BPF_ABS:
			value = binary.LittleEndian.Uint32(data[step.K:])
		case step.Code == unix.BPF_ALU|unix.BPF_AND:
			value &= step.K
		case step.Code == unix.BPF_RET:
			return step.K
		default:
			t.Fatalf("unknown instruction %#x", step.Code)
		}
	}
}
