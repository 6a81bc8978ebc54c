package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	readRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	deviceRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	writeRights  = (ll.AccessFSResolveUnix<<1 - 1) &^ (ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	// watchedRights still let a command bind a socket, which the supervisor cannot do for it.
	watchedRights = readRights | ll.AccessFSMakeSock | ll.AccessFSResolveUnix
	// fileRights are those that a rule on something other than a directory may hold.
	fileRights = deviceRights | ll.AccessFSExecute | ll.AccessFSResolveUnix
)

// knownRights is every right to files that a Landlock ABI can deny.
func knownRights(abi int) uint64 {
	rights := uint64(ll.AccessFSRefer - 1)
	for since, right := range map[int]uint64{
		sandbox.ABIRefer: ll.AccessFSRefer, 3: ll.AccessFSTruncate, 5: ll.AccessFSIoctlDev, sandbox.ABIUnixSockets: ll.AccessFSResolveUnix,
	} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

// ruleset gathers rules, and keeps the first error.
type ruleset struct {
	fd    int
	known uint64
	// watched leaves the changes in writable places to the supervisor.
	watched bool
	// closed has the writable paths in which the view can reach only the sockets that it has made itself.
	closed map[string]bool
	// held maps a host path to the file that it must still lead to.
	held map[string]sandbox.FileID
	err  error
}

// restrict puts the calling thread in a Landlock domain of its own. That also keeps each view
// from the memory and descriptors of the others' processes.
func restrict(plan *sandbox.Plan, view sandbox.View) error {
	contained := plan.Mode == sandbox.Contained
	if contained && plan.Landlock < sandbox.ABIRefer && view != sandbox.ReadView && !isWatched(plan, view) {
		// ABI 1 forbids every move between directories. The mounts already say what may be written.
		return nil
	}
	attributes := ll.RulesetAttr{HandledAccessFS: knownRights(plan.Landlock)}
	if !contained && plan.Landlock >= sandbox.ABIScopes {
		attributes.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
	}
	fd, err := ll.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return doing("create a Landlock ruleset", err)
	}
	defer func() { _ = unix.Close(fd) }()
	rules := &ruleset{fd: fd, known: attributes.HandledAccessFS, watched: isWatched(plan, view)}
	rules.closed = map[string]bool{}
	for _, mount := range plan.Mounts {
		rules.closed[mount.Path] = mount.Kind == sandbox.TreeMount && !plan.Sockets.IsOwn(mount.Path)
	}
	rules.allow(plan.Dir, readRights|ll.AccessFSResolveUnix)
	for _, path := range plan.Sockets.Named {
		if info, err := os.Lstat(path); !contained && err == nil && info.Mode().Type() == os.ModeSocket {
			rules.allow(path, ll.AccessFSResolveUnix)
		}
	}
	if contained {
		rules.allowMounted(plan, view)
	} else {
		rules.allowOnHost(plan, view)
	}
	if rules.err != nil {
		return rules.err
	}
	return doing("enforce Landlock", ll.LandlockRestrictSelf(fd, 0))
}

func rightsOf(mount sandbox.Mount, view sandbox.View) uint64 {
	switch {
	case mount.Kind == sandbox.DeviceMount:
		return deviceRights
	case mount.Kind == sandbox.ScratchMount || mount.Access.WritableIn(view):
		return writeRights
	case mount.Kind == sandbox.TreeMount:
		return readRights
	}
	return 0
}

// allowMounted adds the rules for a sandbox with mounts. It allows all reading, since the mounts decide what is visible.
func (r *ruleset) allowMounted(plan *sandbox.Plan, view sandbox.View) {
	r.allow("/", readRights)
	r.allow("/dev/pts", deviceRights)
	for _, mount := range plan.Mounts {
		if rights := rightsOf(mount, view); rights&^readRights != 0 {
			r.allow(mount.Path, rights)
		}
	}
}

// allowOnHost adds the rules for a sandbox without mounts. That has only Landlock, whose rules can only add rights to a whole
// tree.
func (r *ruleset) allowOnHost(plan *sandbox.Plan, view sandbox.View) {
	r.allow("/proc", ll.AccessFSReadFile|ll.AccessFSReadDir)
	r.allow(plan.Scratch+"/tmp", writeRights)
	r.held = map[string]sandbox.FileID{}
	for i, mount := range plan.Mounts {
		r.held[mount.Path] = mount.ID
		rights := rightsOf(mount, view)
		var holes []string
		for _, inner := range plan.Mounts[i+1:] {
			if sandbox.Within(inner.Path, mount.Path) && rights&^rightsOf(inner, view) != 0 && inner.Kind != sandbox.DeviceMount {
				holes = append(holes, inner.Path)
			}
		}
		if rights == writeRights && holes != nil {
			r.err = fault.New(fault.ContainFailed, "without namespaces, %q cannot be protected within the writable %q", holes[0], mount.Path).
				Hint("run `spore config set contain on`, or grant less")
			return
		}
		r.allowAround(mount.Path, rights, holes)
		if mount.Access == sandbox.AgentsOnly {
			r.allow(filepath.Dir(mount.Path), ll.AccessFSReadDir) // the workspace, which is granted entry by entry
		}
	}
}

// allowAround allows a tree except for some paths in it. Their names can still be listed.
func (r *ruleset) allowAround(path string, rights uint64, holes []string) {
	if slices.Contains(holes, path) {
		return
	}
	if !slices.ContainsFunc(holes, func(hole string) bool { return sandbox.Within(hole, path) }) {
		r.allow(path, rights)
		return
	}
	r.allow(path, rights&ll.AccessFSReadDir)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		r.allowAround(filepath.Join(path, entry.Name()), rights, holes)
	}
}

func (r *ruleset) allow(path string, rights uint64) {
	if r.err != nil || rights == 0 {
		return
	}
	if r.watched && rights == writeRights {
		rights = watchedRights
	}
	if r.closed[path] {
		rights &^= ll.AccessFSResolveUnix
	}
	fd, err := r.held[path].Open(path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return // nothing there to allow
	} else if err != nil {
		r.err = err
		return
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if r.err = unix.Fstat(fd, &stat); stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	if r.err == nil && rights&r.known != 0 {
		r.err = doing("allow "+path, ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights & r.known, ParentFd: fd}, 0))
	}
}
