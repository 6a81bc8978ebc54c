package confine

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/label"
)

// meter measures the bytes that a sandbox holds and the kernel cannot drop.
type meter struct {
	plan *sandbox.Plan
	// exact says that a cgroup counts everything, so that nothing need be estimated.
	exact bool
	rest  unexplained

	// The results of the last search for memory that resident sizes leave out, and when the next search is due.
	held   *held
	ipc    []ipcObject
	hidden int64
	due    time.Time
}

func newMeter(plan *sandbox.Plan, exact bool) *meter {
	return &meter{plan: plan, exact: exact, rest: unexplained{others: machineShared()}}
}

// measure first adds up figures that are cheap to get, but that count shared and cached pages too often. If that sum is past the
// limit, it measures again exactly, and corrects the groups.
func (m *meter) measure(total usage) int64 {
	var files, resident int64
	for _, mount := range m.plan.Mounts {
		var fs unix.Statfs_t
		if mount.Kind == sandbox.ScratchMount && unix.Statfs(mount.Path, &fs) == nil {
			files += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	for _, g := range total.groups {
		resident += g.memory
	}
	rough := func() int64 { return files + resident + m.held.shared + m.held.buffers + m.hidden }
	if time.Now().After(m.due) || rough() > m.plan.RAM {
		m.search(total, files)
	}
	if rough() <= m.plan.RAM {
		return rough()
	}
	var private, mapped int64
	for commandLabel, g := range total.groups {
		var own, shared int64
		for _, pid := range g.pids {
			if sizes := readProc(pid, "smaps_rollup"); len(sizes) > 0 {
				own, shared = own+field(sizes, "\nPss_Anon:")+field(sizes, "\nSwapPss:"), shared+field(sizes, "\nPss_Shmem:")
			} else { // it has made itself undumpable
				sizes = readProc(pid, "status")
				own, shared = own+field(sizes, "\nRssAnon:"), shared+field(sizes, "\nRssShmem:")
			}
		}
		private, mapped, g.memory = private+own<<10, mapped+shared<<10, own<<10+max(shared<<10, m.held.by[commandLabel])
		total.groups[commandLabel] = g
	}
	// Mapped memory is also counted as a file, a segment or hidden memory, so only the larger figure is added.
	return private + m.held.buffers + max(mapped, files+m.held.shared+m.hidden)
}

// search looks for memory that resident sizes leave out. Searches are spaced to take at most a twentieth of the time, but are
// never more than a second apart.
func (m *meter) search(total usage, files int64) {
	began := time.Now()
	m.held = findHeld(total)
	if m.plan.Mode == sandbox.Contained {
		m.ipc = findIPC()
	}
	owner := total.owners()
	for _, o := range m.ipc {
		if m.held.by[owner(o.pid)] += o.size; o.kind == segments {
			m.held.shared += o.size
		} else {
			m.held.buffers += o.size
		}
	}
	if !m.exact {
		m.hidden = min(m.rest.estimate(machineShared()-files-m.held.shared, m.held, began), m.held.fillable(total))
		for commandLabel, most := range m.held.suspects {
			m.held.by[commandLabel] += min(m.hidden, most)
		}
	}
	m.due = time.Now().Add(min(20*time.Since(began), time.Second))
}

// release frees the System V objects of a command that was killed for its memory, since they outlive the command. Those too small
// to have been the cause are kept. It reports whether it freed any.
func (m *meter) release(total usage, victim label.Label) bool {
	var theirs []ipcObject
	var size int64
	owner := total.owners()
	for _, o := range m.ipc {
		if owner(o.pid) == victim {
			theirs, size = append(theirs, o), size+o.size
		}
	}
	removeLargestIPC(theirs, size-m.plan.RAM/4)
	return size > m.plan.RAM/4
}

// noCommand owns what is left behind while no command runs.
const noCommand label.Label = 0

// owners returns a function that finds a process's command. What a dead process has left behind counts as the latest command's.
func (u usage) owners() func(pid int) label.Label {
	latest := noCommand
	of := map[int]label.Label{}
	for commandLabel, g := range u.groups {
		for _, pid := range g.pids {
			of[pid] = commandLabel
		}
		if !g.agent {
			latest = max(latest, commandLabel)
		}
	}
	return func(pid int) label.Label { return cmp.Or(of[pid], latest) }
}
