package confine

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox/label"
)

const (
	// mostDescriptors bounds one search, so that a command cannot keep the watchdog busy by opening more.
	mostDescriptors = 20_000
	// transit is how long a descriptor may be in transit to another process before it counts as parked.
	transit = 500 * time.Millisecond
	// unbounded is more memory than any machine has.
	unbounded = 1 << 50
	// fillPerTick is more memory than a processor can fill in a hundredth of a second.
	fillPerTick = 128 << 20
)

// held is the memory that commands keep in kernel objects, which no process's resident size shows in full.
type held struct {
	// shared is the bytes in memory files and System V segments. buffers is the bytes in pipes, sockets and other System V
	// objects.
	shared, buffers int64
	// unseen is an upper bound on the shared memory whose use cannot be measured: an anonymous map, or a file that is only mapped.
	unseen int64
	// parked is true if some descriptor cannot be inspected, such as one that waits in a socket. It could hold any amount of
	// memory.
	parked bool
	// by is the memory that each command is known to hold. suspects is the most that each could hold besides.
	by       map[label.Label]int64
	suspects map[label.Label]int64

	counted     map[object]bool
	descriptors int
}

type object struct{ device, inode uint64 }

func findHeld(total usage) *held {
	h := &held{by: map[label.Label]int64{}, suspects: map[label.Label]int64{}, counted: map[object]bool{}}
	// Descriptors come first, since they tell the exact size of a file that is mapped too.
	for _, search := range []func(pid int, commandLabel label.Label, agent bool){h.searchDescriptors, h.searchMaps} {
		for commandLabel, g := range total.groups {
			for _, pid := range g.pids {
				search(pid, commandLabel, g.agent)
			}
		}
	}
	return h
}

func (h *held) first(o object) bool {
	known := h.counted[o]
	h.counted[o] = true
	return !known
}

func (h *held) searchDescriptors(pid int, commandLabel label.Label, agent bool) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	list, err := os.Open(dir)
	if err != nil {
		// The process has made itself undumpable, unless it is a zombie. The agent is undumpable by design.
		if os.IsPermission(err) && !agent && field(readProc(pid, "status"), "\nVmRSS:") > 0 {
			h.parked, h.suspects[commandLabel] = true, unbounded
		}
		return
	}
	names, _ := list.Readdirnames(max(1, mostDescriptors-h.descriptors))
	_ = list.Close()
	if h.descriptors += len(names); h.descriptors >= mostDescriptors {
		h.parked, h.suspects[commandLabel] = true, unbounded
	}
	pidfd, _ := unix.PidfdOpen(pid, 0)
	defer unix.Close(pidfd)
	for _, name := range names {
		// The link tells the kind without touching a file system that may hang.
		target, _ := os.Readlink(dir + name)
		kind, _, _ := strings.Cut(target, ":")
		var stat unix.Stat_t
		if kind != "/memfd" && kind != "pipe" && kind != "socket" || unix.Stat(dir+name, &stat) != nil || !h.first(object{stat.Dev, stat.Ino}) {
			continue
		}
		if kind == "/memfd" {
			h.shared, h.by[commandLabel] = h.shared+stat.Blocks*512, h.by[commandLabel]+stat.Blocks*512
			continue
		}
		size := queued(pidfd, int(number([]byte(name))))
		h.buffers, h.by[commandLabel] = h.buffers+size, h.by[commandLabel]+size
		if kind == "socket" && field(readProc(pid, "fdinfo/"+name), "\nscm_fds:") > 0 {
			h.parked, h.suspects[commandLabel] = true, unbounded
		}
	}
}

// queued returns the bytes that wait to be read from another process's pipe or socket. If the kernel will not copy the descriptor,
// it counts as a pipe of the smallest size.
func queued(pidfd, theirs int) int64 {
	fd, err := unix.PidfdGetfd(pidfd, theirs, 0)
	if err != nil {
		return 2 * int64(os.Getpagesize())
	}
	defer unix.Close(fd)
	waiting, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	var sizes [unix.SK_MEMINFO_VARS]uint32
	length := uint32(unsafe.Sizeof(sizes))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&sizes)), uintptr(unsafe.Pointer(&length)), 0)
	// A Unix socket's data is charged to its sender, who may have gone.
	return max(int64(waiting), int64(sizes[unix.SK_MEMINFO_RMEM_ALLOC])+int64(sizes[unix.SK_MEMINFO_WMEM_ALLOC])+int64(sizes[unix.SK_MEMINFO_WMEM_QUEUED]))
}

// searchMaps finds the shared memory that has no descriptor. Its pages still take memory when they no longer count as resident.
func (h *held) searchMaps(pid int, commandLabel label.Label, _ bool) {
	maps := readProc(pid, "maps")
	for line := range bytes.Lines(maps) {
		if !bytes.Contains(line, []byte(" /dev/zero (deleted)")) && !bytes.Contains(line, []byte(" /memfd:")) && !bytes.Contains(line, []byte(" [anon_shmem:")) {
			continue
		}
		var start, end, offset int64
		var major, minor uint32
		var mode string
		var inode uint64
		_, err := fmt.Sscanf(string(line), "%x-%x %s %x %x:%x %d", &start, &end, &mode, &offset, &major, &minor, &inode)
		if err == nil && h.first(object{unix.Mkdev(major, minor), inode}) {
			size := min(offset, unbounded) + end - start
			h.unseen, h.suspects[commandLabel] = min(h.unseen+size, unbounded), min(h.suspects[commandLabel]+size, unbounded)
		}
	}
}

// fillable is the most memory that the suspects have had the CPU time to fill. So an idle ssh-agent is not blamed for what another
// program takes.
func (h *held) fillable(total usage) (sum int64) {
	for commandLabel, most := range h.suspects {
		sum += min(most, (total.groups[commandLabel].ticks+1)*fillPerTick)
	}
	return sum
}

// unexplained estimates the shared memory of a sandbox that cannot be measured. The kernel counts all shared memory only for the
// whole machine. So the estimate is how much that count has grown, but no more than the sandbox could hold.
type unexplained struct {
	// others is the machine's shared memory that is known not to be the sandbox's.
	others      int64
	parkedSince time.Time
}

func machineShared() int64 {
	text, _ := os.ReadFile("/proc/meminfo")
	return field(text, "\nShmem:") << 10
}

// estimate returns the sandbox's share of rest. rest is the machine's shared memory, less what the sandbox is known to have.
func (u *unexplained) estimate(rest int64, h *held, now time.Time) int64 {
	u.others = min(u.others, rest)
	switch {
	case !h.parked:
		u.others, u.parkedSince = max(u.others, rest-h.unseen), time.Time{}
	case u.parkedSince.IsZero():
		u.parkedSince = now
	case now.Sub(u.parkedSince) >= transit:
		return rest - u.others
	}
	return min(rest-u.others, h.unseen)
}
