package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// leafName is where a delegated cgroup's own processes go. The kernel gives controllers only to the
// children of a cgroup that holds no process.
const leafName = "main"

// delegatedCgroup returns the cgroup under which this process may set limits, if the policy has any.
func delegatedCgroup(policy Policy) string {
	if policy.Processes == 0 && policy.RAM == 0 {
		return ""
	}
	membership, _ := os.ReadFile("/proc/self/cgroup")
	dir := findDelegated("/sys/fs/cgroup", string(membership))
	if dir == "" || !enableControllers(dir) {
		return ""
	}
	return dir
}

// findDelegated returns a cgroup that is delegated to this process, or "". It never looks outside this process's unit, since a
// sandbox there would escape the unit's limits.
func findDelegated(root, membership string) string {
	_, own, found := strings.Cut("\n"+membership, "\n0::")
	dir := filepath.Join(root, strings.TrimSpace(own))
	if !found || dir == root {
		return ""
	}
	if isUnit := strings.HasSuffix(dir, ".service") || strings.HasSuffix(dir, ".scope"); !isUnit && !hasLimits(dir) {
		dir = filepath.Dir(dir)
	}
	if !isDelegated(dir) || !listsControllers(dir+"/cgroup.controllers") || unix.Access(dir+"/cgroup.procs", unix.W_OK) != nil {
		return ""
	}
	return dir
}

// isDelegated reports whether systemd has delegated a cgroup. It looks for the mark that systemd leaves for Delegate=yes or,
// before systemd 251, for a change of owner. The right to write proves nothing: root has it everywhere, and a user has it in all
// of their own units.
func isDelegated(dir string) bool {
	var mark [1]byte
	if _, err := unix.Getxattr(dir, "user.delegate", mark[:]); err == nil {
		return mark[0] == '1'
	}
	var own, above unix.Stat_t
	if unix.Stat(dir, &own) != nil || unix.Stat(filepath.Dir(dir), &above) != nil || int(own.Uid) != os.Geteuid() {
		return false
	}
	return own.Uid != above.Uid || strings.Contains(dir, "/user@") && isDelegatedUserService(filepath.Base(dir))
}

// delegatedServices caches the answers of the user's systemd manager.
var delegatedServices sync.Map

// isDelegatedUserService asks the user's systemd manager, since that one leaves no mark. Asking takes milliseconds, so it is not
// done for a scope, which is where a terminal runs.
func isDelegatedUserService(unit string) bool {
	if !strings.HasSuffix(unit, ".service") {
		return false
	}
	ask, _ := delegatedServices.LoadOrStore(unit, sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		said, _ := exec.CommandContext(ctx, "systemctl", "--user", "show", "--value", "--property=Delegate", "--", unit).Output()
		return string(said) == "yes\n"
	}))
	return ask.(func() bool)()
}

func hasLimits(dir string) bool {
	return slices.ContainsFunc([]string{"memory.max", "memory.high", "pids.max", "cpu.max"}, func(file string) bool {
		limit, err := os.ReadFile(filepath.Join(dir, file))
		return err == nil && !strings.HasPrefix(string(limit), "max")
	})
}

func listsControllers(file string) bool {
	text, _ := os.ReadFile(file)
	names := strings.Fields(string(text))
	return slices.Contains(names, "memory") && slices.Contains(names, "pids")
}

// enableControllers moves dir's processes to a leaf cgroup, and turns on the controllers. It retries, since one of the processes
// may fork meanwhile.
func enableControllers(dir string) bool {
	control, leaf := dir+"/cgroup.subtree_control", filepath.Join(dir, leafName)
	for range 10 {
		if listsControllers(control) {
			return true
		}
		_ = os.Mkdir(leaf, 0o755)
		members, _ := os.ReadFile(dir + "/cgroup.procs")
		for pid := range strings.FieldsSeq(string(members)) {
			_ = os.WriteFile(leaf+"/cgroup.procs", []byte(pid), 0o600)
		}
		_ = os.WriteFile(control, []byte("+memory +pids"), 0o600)
	}
	return false
}
