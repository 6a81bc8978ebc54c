package confine

import (
	"bytes"
	"os"
	"strconv"

	"github.com/spore/spore/pkg/sandbox/label"
)

// group is what the processes of one command use.
type group struct {
	pids   []int
	agent  bool
	tasks  int64
	ticks  int64
	memory int64
}

// usage is what a whole sandbox uses.
type usage struct {
	groups map[label.Label]group
	// tasks counts the commands' processes and threads, but not the agent's.
	tasks, commands int
}

func (c *commands) measure() usage {
	found, _ := label.Find(c.isCommand)
	total := usage{groups: map[label.Label]group{}}
	for pid, commandLabel := range found {
		// The fields of stat that follow the name, which may hold anything.
		const userTime, systemTime, childUserTime, childSystemTime, threads, resident = 11, 12, 13, 14, 17, 21
		stat := readProc(pid, "stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) <= resident {
			continue
		}
		g := total.groups[commandLabel]
		g.pids = append(g.pids, pid)
		g.tasks += number(fields[threads])
		g.ticks += number(fields[userTime]) + number(fields[systemTime]) + number(fields[childUserTime]) + number(fields[childSystemTime])
		g.memory += number(fields[resident]) * int64(os.Getpagesize())
		total.groups[commandLabel] = g
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for commandLabel, g := range total.groups {
		if g.agent = c.agents[commandLabel]; !g.agent {
			total.tasks += int(g.tasks)
			total.commands++
		}
		total.groups[commandLabel] = g
	}
	return total
}

func byTasks(g group) int64  { return g.tasks }
func byMemory(g group) int64 { return g.memory }

// largest returns the command that uses the most. The agent's threads are not counted, so they never make it the largest.
func (u usage) largest(size func(group) int64) (victim label.Label) {
	most := int64(-1)
	for commandLabel, g := range u.groups {
		if g.agent {
			g.tasks = 0
		}
		if size(g) > most {
			victim, most = commandLabel, size(g)
		}
	}
	return victim
}

// activity changes when the group computes, writes, or starts a process.
func (g group) activity() uint64 {
	sum := uint64(g.ticks)
	for _, pid := range g.pids {
		sum += uint64(pid)<<32 + uint64(field(readProc(pid, "io"), "\nwchar:"))
	}
	return sum
}

// killCounter counts the kernel's out-of-memory kills in the sandbox's cgroup, if there is a cgroup.
type killCounter struct {
	events *os.File
	seen   int64
}

func (k *killCounter) rose() bool {
	if k.events == nil {
		return false
	}
	text := make([]byte, 512)
	size, _ := k.events.ReadAt(text, 0)
	before := k.seen
	k.seen = field(text[:size], "\noom_kill ")
	return k.seen > before
}

// readProc returns nothing for a process that has gone.
func readProc(pid int, name string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return text
}

func field(text []byte, name string) int64 {
	_, rest, _ := bytes.Cut(text, []byte(name))
	for value := range bytes.FieldsSeq(rest) {
		return number(value)
	}
	return 0
}

func number(digits []byte) int64 {
	value, _ := strconv.ParseInt(string(digits), 10, 64)
	return value
}
