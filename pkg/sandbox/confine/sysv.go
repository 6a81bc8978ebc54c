package confine

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// ipcObject is a System V segment, queue or set of semaphores. It outlives its creator, up to the end of the sandbox.
type ipcObject struct {
	kind *ipcKind
	id   int64
	size int64
	// pid is the process that made it or last wrote to it, if the kernel says.
	pid int
}

type ipcKind struct {
	table string
	// weights has the bytes that each unit of a column stands for.
	weights map[string]int64
	pid     string
	remove  func(id uintptr)
}

var (
	segments = &ipcKind{"shm", map[string]int64{"rss": 1, "swap": 1}, "cpid", func(id uintptr) { _, _, _ = unix.Syscall(unix.SYS_SHMCTL, id, unix.IPC_RMID, 0) }}
	queues   = &ipcKind{"msg", map[string]int64{"cbytes": 1, "qnum": 64}, "lspid", func(id uintptr) { _, _, _ = unix.Syscall(unix.SYS_MSGCTL, id, unix.IPC_RMID, 0) }}
	sets     = &ipcKind{"sem", map[string]int64{"nsems": 64}, "", func(id uintptr) { _, _, _ = unix.Syscall(unix.SYS_SEMCTL, id, 0, unix.IPC_RMID) }}
)

// findIPC lists the objects of this process's namespace, so it is only for a sandbox that has its own.
func findIPC() (all []ipcObject) {
	for _, kind := range []*ipcKind{segments, queues, sets} {
		text, _ := os.ReadFile("/proc/sysvipc/" + kind.table)
		head, rows, _ := bytes.Cut(text, []byte("\n"))
		columns := bytes.Fields(head)
		for row := range bytes.Lines(rows) {
			values := bytes.Fields(row)
			if len(values) != len(columns) {
				continue
			}
			found := ipcObject{kind: kind, id: number(values[1])}
			for i, column := range columns {
				found.size += kind.weights[string(column)] * number(values[i])
				if string(column) == kind.pid {
					found.pid = int(number(values[i]))
				}
			}
			all = append(all, found)
		}
	}
	return all
}

// removeLargestIPC removes objects, the largest first, until the given number of bytes is freed.
func removeLargestIPC(all []ipcObject, amount int64) {
	slices.SortFunc(all, func(a, b ipcObject) int { return cmp.Compare(b.size, a.size) })
	for _, o := range all {
		if amount > 0 {
			o.kind.remove(uintptr(o.id))
			amount -= o.size
		}
	}
}
