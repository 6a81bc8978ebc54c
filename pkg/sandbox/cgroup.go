package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The cgroup's limits are a little above the policy's. So spore-confine's watchdog usually acts first, and it can end one whole
// command and say why. The kernel stops whatever grows too fast for the watchdog.
const (
	spareTasks = 64
	spareRAM   = 64 << 20
)

// taskLimit returns the RLIMIT_NPROC for commands, or zero if that limit cannot be used. Only from Linux 5.14 does the kernel
// count it for one user namespace, and it never applies to root.
func taskLimit(policy Policy, user identity) int {
	var name unix.Utsname
	_ = unix.Uname(&name)
	if policy.Mode != Contained || policy.Processes == 0 || user.host.uid == 0 || strings.HasPrefix(string(name.Release[:]), "5.13.") {
		return 0
	}
	return policy.Processes + spareTasks
}

// cgroup is a sandbox's own cgroup v2.
type cgroup struct{ dir *os.File }

// newCgroup returns nil where the limits cannot be set; the watchdog then works alone.
func newCgroup(parent string, policy Policy) *cgroup {
	if parent == "" {
		return nil
	}
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, fmt.Sprintf("spore-%d-", os.Getpid()))
	if err != nil {
		return nil
	}
	set := func(file string, value int64) error {
		return os.WriteFile(filepath.Join(path, file), strconv.AppendInt(nil, value, 10), 0o600)
	}
	if policy.Processes > 0 {
		err = set("pids.max", int64(policy.Processes+2*spareTasks))
	}
	if policy.RAM > 0 {
		err = errors.Join(err, set("memory.max", policy.RAM+spareRAM))
		_ = set("memory.swap.max", 0) // absent without swap accounting
	}
	if err == nil {
		if dir, err := os.Open(path); err == nil {
			return &cgroup{dir}
		}
	}
	_ = os.Remove(path)
	return nil
}

// removeAbandoned removes the cgroups of sandboxes whose owners were killed. The kernel keeps any that still holds a process.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		var pid, serial int
		if _, err := fmt.Sscanf(entry.Name(), "spore-%d-%d", &pid, &serial); err == nil && pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = unix.Rmdir(filepath.Join(parent, entry.Name()))
		}
	}
}

// memoryEvents opens the file that counts the kernel's kills, if there is one.
func (c *cgroup) memoryEvents() []*os.File {
	if c == nil {
		return nil
	}
	events, err := os.Open(c.dir.Name() + "/memory.events")
	if err != nil {
		return nil
	}
	return []*os.File{events}
}

func (c *cgroup) remove() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.dir.Close(), os.Remove(c.dir.Name()))
}
