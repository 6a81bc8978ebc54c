package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/fault"
)

// Hostname is a Contained sandbox's name for its machine.
const Hostname = "spore"

// systemDirs holds the system's programs, and what they read to run.
func systemDirs() []string {
	return []string{
		"/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
		"/nix/store", "/gnu/store", "/run/current-system",
		"/var/lib/ca-certificates", "/var/cache/fontconfig", "/sys/devices/system/cpu",
	}
}

func (l *layout) addSystem() {
	for _, dir := range systemDirs() {
		l.expose(dir, fromSystem)
	}
	// These may be links that lead out of /etc.
	for _, file := range []string{"/etc/resolv.conf", "/etc/localtime"} {
		l.expose(file, fromSystem)
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		l.expose("/dev/"+name, fromSystem)
	}
}

// addOwn adds what is made for this sandbox alone.
func (l *layout) addOwn(user identity) error {
	for name, program := range l.policy.Programs {
		resolved, _, err := l.resolve(program)
		if err != nil {
			return fault.New(fault.ContainFailed, "cannot lend the program %s: %w", name, err).Hint("install it again")
		}
		mount := l.tree(resolved, fromUser)
		if l.policy.Mode == Contained {
			mount.Path = InnerDir + "/" + name
		}
		l.mounts[mount.Path] = mount
	}
	if l.policy.Mode != Contained {
		return nil
	}
	for name, text := range l.files {
		l.mounts[InnerDir+"/"+name] = Mount{Path: InnerDir + "/" + name, Kind: TextMount, Source: text}
	}
	passwd, group := user.accounts(l.policy.Home)
	for path, text := range map[string]string{"/etc/passwd": passwd, "/etc/group": group, "/etc/hosts": hostsFile(l.policy.Hosts)} {
		if _, err := l.lstat(path); err == nil {
			l.mounts[path] = Mount{Path: path, Kind: TextMount, Source: text}
		}
	}
	// Files in these directories take memory. They get only a share of the limit, so that there is still room to run rm.
	for path, share := range map[string]int64{"/tmp": l.policy.RAM / 2, "/dev/shm": l.policy.RAM / 4} {
		if _, granted := l.mounts[path]; !granted {
			l.mounts[path] = Mount{Path: path, Kind: ScratchMount, Source: scratchOptions("mode=1777", share), IsDir: true}
		}
	}
	l.addLink("/var/tmp", "/tmp")
	l.addLink("/dev/ptmx", "pts/ptmx")
	l.addLink("/dev/fd", "/proc/self/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		l.addLink(filepath.Join("/dev", name), fmt.Sprintf("/proc/self/fd/%d", fd))
	}
	return nil
}

func scratchOptions(mode string, size int64) string {
	if size == 0 {
		return mode
	}
	return fmt.Sprintf("%s,size=%d,nr_inodes=%d", mode, size, max(size/4096, 1024))
}

// addLink adds a link unless something else needs the place.
func (l *layout) addLink(path, target string) {
	if !l.holdsAny(path) {
		l.mounts[path] = Mount{Path: path, Kind: LinkMount, Source: target}
	}
}

// holdsAny reports whether a mount lies at or below a path.
func (l *layout) holdsAny(path string) bool {
	for other := range l.mounts {
		if Within(other, path) {
			return true
		}
	}
	return false
}

func hostsFile(hosts map[string]string) string {
	text := "127.0.0.1 localhost " + Hostname + "\n::1 localhost\n"
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		text += hosts[name] + " " + name + "\n"
	}
	return text
}
