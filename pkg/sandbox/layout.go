package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// InnerDir is a Contained sandbox's Dir.
const InnerDir = "/run/spore"

// DirMark stands for the sandbox's Dir in the text of a policy's Files.
const DirMark = "<the sandbox's directory>"

// origin is why a host tree is visible.
type origin int

const (
	fromSystem origin = iota
	fromUser          // a toolchain under the user's home, or one of the policy's Programs
	fromGrant
)

// layout works out what a sandbox sees. Each host tree is mounted at its real path, and the symbolic links on the way to it are
// made again. So every name for the tree means the same as on the host.
type layout struct {
	policy  Policy
	dir     string            // the sandbox's Dir
	files   map[string]string // the files in dir, besides programs
	home    string
	private []string
	mounts  map[string]Mount
	known   map[string]fs.FileInfo
	scanned map[string]bool
	secrets []string
	env     []string
	sorted  []Mount
	// layers is the tree that holds the overlays' changes.
	layers     Mount
	shortfalls []Shortfall
}

func layOut(policy Policy, user identity, dir string) (*layout, error) {
	l := &layout{
		policy: policy, dir: dir, files: map[string]string{},
		mounts: map[string]Mount{}, known: map[string]fs.FileInfo{}, scanned: map[string]bool{},
	}
	for name, text := range policy.Files {
		l.files[name] = strings.ReplaceAll(text, DirMark, dir)
	}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		l.home, _, _ = l.resolve(home)
	}
	for _, path := range policy.Private {
		if resolved, _, err := l.resolve(path); err == nil {
			l.private = append(l.private, resolved)
		}
	}
	if err := l.addGrants(user); err != nil {
		return nil, err
	}
	l.addSystem()
	l.addToolchains()
	if policy.Mode == Unsafe {
		return l, nil
	}
	if policy.Mode == Contained {
		if err := errors.Join(l.addOverlays(), l.addEnvironments(user)); err != nil {
			return nil, err
		}
	}
	if err := l.addOwn(user); err != nil {
		return nil, err
	}
	l.hideAll(user)
	l.finish(user)
	return l, nil
}

func (l *layout) lstat(path string) (fs.FileInfo, error) {
	if info, seen := l.known[path]; seen {
		return info, nil
	}
	info, err := os.Lstat(path)
	if err == nil {
		l.known[path] = info
	}
	return info, err
}

// resolve returns the real path of a file, and the links that lead there.
func (l *layout) resolve(path string) (resolved string, links []Mount, err error) {
	const maxLinks = 40
	resolved = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		info, err := l.lstat(next)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		if links = append(links, Mount{Path: next, Kind: LinkMount, Source: target}); len(links) > maxLinks {
			return "", nil, &os.PathError{Op: "open", Path: path, Err: syscall.ELOOP}
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links, nil
}

// tree returns the mount for a real path. lstat must have seen the path before.
func (l *layout) tree(path string, from origin) Mount {
	info := l.known[path]
	mount := Mount{Path: path, Source: path, IsDir: info.IsDir(), origin: from, owner: ownerOf(info), public: isPublic(info)}
	if info.Mode()&fs.ModeDevice != 0 {
		mount.Kind = DeviceMount
	}
	return mount
}

func isPublic(info fs.FileInfo) bool {
	return info.Mode()&0o004 != 0 && (info.Mode()&0o100 == 0 || info.Mode()&0o001 != 0)
}

// expose makes a path readable, unless it is missing, private, or reached through what the sandbox can write.
func (l *layout) expose(path string, from origin) {
	resolved, links, err := l.resolve(path)
	if err != nil || l.isPrivate(resolved) || l.anyWritable(links) {
		return
	}
	l.addLinks(links)
	if holder, found := l.holder(resolved); !found || holder.origin == fromSystem && from == fromUser {
		l.mounts[resolved] = l.tree(resolved, from)
	}
}

func (l *layout) addLinks(links []Mount) {
	for _, link := range links {
		if _, taken := l.mounts[link.Path]; !taken {
			l.mounts[link.Path] = link
		}
	}
}

// holder returns the nearest mount at or above a path.
func (l *layout) holder(path string) (Mount, bool) {
	for ; path != "/"; path = filepath.Dir(path) {
		if mount, found := l.mounts[path]; found {
			return mount, true
		}
	}
	return Mount{}, false
}

func (l *layout) writable(path string) bool {
	holder, _ := l.holder(path)
	return holder.Access != ReadOnly
}

func (l *layout) anyWritable(links []Mount) bool {
	return slices.ContainsFunc(links, func(link Mount) bool { return l.writable(link.Path) })
}

func (l *layout) isPrivate(path string) bool {
	return slices.ContainsFunc(l.private, func(dir string) bool { return Within(path, dir) })
}

// Within reports whether a clean path is dir or lies below it.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// finish puts the mounts in order. It drops a mount that another already shows, and adds the mounts that keep the rest from being
// moved.
func (l *layout) finish(user identity) {
	wanted := l.mounts
	l.mounts = map[string]Mount{}
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		mount := wanted[path]
		holder, held := l.holder(filepath.Dir(path))
		switch {
		case !held || holder.Kind == EmptyMount:
		case holder.Kind == ScratchMount:
			// The directories above a grant cannot be written, even under /tmp.
			if name, _, deeper := strings.Cut(path[len(holder.Path)+1:], "/"); deeper {
				l.place(Mount{Path: holder.Path + "/" + name, Kind: EmptyMount, IsDir: true})
			}
		case holder.Kind != TreeMount, mount.Kind == LinkMount, mount.Kind == ScratchMount:
			continue
		case mount.Kind == TreeMount && mount.origin == holder.origin && mount.origin != fromGrant:
			continue
		case user.mapped && !holder.lent() && l.closedDir(holder, filepath.Dir(path)) != "":
			// The inner user could not pass through, and would see nothing there anyway.
			l.place(Mount{Path: l.closedDir(holder, filepath.Dir(path)), Kind: EmptyMount, IsDir: true, Covers: true})
		default:
			mount.Covers = true
			l.pin(holder, filepath.Dir(path))
		}
		l.place(mount)
	}
}

// closedDir returns the first directory below a tree, on the way to dir, that only its owner may enter.
func (l *layout) closedDir(tree Mount, dir string) (closed string) {
	for ; dir != tree.Path; dir = filepath.Dir(dir) {
		if info, err := l.lstat(dir); err == nil && info.Mode()&0o001 == 0 {
			closed = dir
		}
	}
	return closed
}

// pin mounts each directory between a writable grant and dir on itself, so that it cannot be renamed. By renaming one, a command
// could swap a protected file, or expose a hidden one to the next sandbox.
func (l *layout) pin(grant Mount, dir string) {
	if grant.Access == ReadOnly || dir == grant.Path {
		return
	}
	l.pin(grant, filepath.Dir(dir))
	grant.Path, grant.Source, grant.Covers, grant.ID = dir, dir, true, FileID{}
	l.place(grant)
}

func (l *layout) place(mount Mount) {
	l.mounts[mount.Path] = mount
	l.sorted = append(l.sorted, mount)
}
