package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

const (
	// strangerID is the host user of a sandbox that root starts. It lies above the ranges that
	// useradd and systemd hand out, so it owns nothing.
	strangerID = 2_000_000_000
	// ordinaryID is the user id that root has inside the sandbox, since tar, Chromium and PostgreSQL treat uid 0 specially.
	ordinaryID = 1000
	// unmappedID is how the kernel shows an owner that a user namespace has no number for.
	unmappedID = 65534
)

type owner struct{ uid, gid int }

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}
}

// identity is the user that the sandbox's processes run as, seen from the host and from inside.
type identity struct {
	host, inner owner
	// byRoot says that this process may choose the host user.
	byRoot bool
	// mounts says that this process copies the host's trees, and passes them in.
	mounts bool
	// mapped is true if the host user is strangerID, which reaches the grants through idmapped mounts.
	mapped bool
}

func (i identity) foreign() bool { return i.host.uid != os.Geteuid() }

func chooseIdentity(policy Policy) identity {
	self := owner{os.Geteuid(), os.Getegid()}
	if self.uid != 0 || policy.Mode == Unsafe {
		return identity{host: self, inner: self}
	}
	if policy.Mode == Uncontained {
		user := mainOwner(policy, self)
		return identity{host: user, inner: user, byRoot: user != self}
	}
	inner := owner{ordinaryID, ordinaryID}
	allIDs := hasAllIDs()
	if allIDs && mayMount() {
		return identity{host: owner{strangerID, strangerID}, inner: inner, byRoot: true, mounts: true, mapped: true}
	}
	// Root in a container has few ids, or no right to map mounts.
	if user := mainOwner(policy, self); user.uid != 0 && (allIDs || user.uid != unmappedID) {
		return identity{host: user, inner: inner, byRoot: true}
	}
	return identity{host: self, inner: inner}
}

// hasAllIDs is false in a user namespace, whose root is an ordinary user to the machine.
func hasAllIDs() bool {
	ids, _ := os.ReadFile("/proc/self/uid_map")
	return strings.Contains(string(ids), "4294967295")
}

// refuseRoot keeps commands from running as the machine's root. Even with no capabilities, that user reads root's files.
func (i identity) refuseRoot(mode Mode, why string) error {
	if mode != Contained || i.host.uid != 0 || !hasAllIDs() {
		return nil
	}
	return fault.New(fault.ContainFailed, "commands would run as root, and could read files that only root may: %s", why).
		Hint("run spore as an ordinary user; root needs CAP_SYS_ADMIN, and its spores and lent directories must be on a file system such as ext4, XFS or Btrfs")
}

// HostID turns a user or group id that a sandbox sees on a file into the host's id. grants is the host's id for the root of the
// grant. It is also the result for an id that the sandbox has no number for.
func HostID(seen, grants uint32) uint32 {
	if seen == unmappedID || seen == ordinaryID && os.Geteuid() == 0 {
		return grants
	}
	return seen
}

func mayMount() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
}

// actingAs returns the identity that root uses on a file system that cannot map ids. The sandbox then runs as the owner of the
// files.
func actingAs(user owner) identity {
	return identity{host: user, inner: owner{ordinaryID, ordinaryID}, byRoot: true, mounts: true}
}

// mainOwner is the owner of the first grant that can be written.
func mainOwner(policy Policy, otherwise owner) owner {
	for _, grant := range policy.Grants {
		if grant.Access == ReadOnly {
			continue
		}
		if info, err := os.Lstat(grant.Path); err == nil {
			return ownerOf(info)
		}
	}
	return otherwise
}

// accounts returns /etc/passwd and /etc/group, which name nobody else on the host.
func (i identity) accounts(home string) (passwd, group string) {
	if home == "" || strings.ContainsAny(home, ":\n") {
		home = "/tmp"
	}
	return fmt.Sprintf("spore:x:%d:%d:spore:%s:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", i.inner.uid, i.inner.gid, home),
		fmt.Sprintf("spore:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", i.inner.gid)
}
