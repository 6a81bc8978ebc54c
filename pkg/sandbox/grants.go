package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

func (l *layout) addGrants(user identity) error {
	grants := slices.Clone(l.policy.Grants)
	for i := range grants {
		grants[i].Path = filepath.Clean(grants[i].Path)
	}
	// Outer grants go first, so that each is checked against what can be written around it.
	slices.SortStableFunc(grants, func(a, b Grant) int { return strings.Compare(a.Path, b.Path) })
	for _, grant := range grants {
		if err := l.addGrant(grant, user); err != nil {
			return err
		}
	}
	for path, target := range l.policy.Links {
		l.addLinks([]Mount{{Path: path, Kind: LinkMount, Source: target}})
	}
	return nil
}

func (l *layout) addGrant(grant Grant, user identity) error {
	dir, links, err := l.resolve(filepath.Dir(grant.Path))
	path := filepath.Join(dir, filepath.Base(grant.Path))
	if grant.Follow && err == nil {
		path, links, err = l.resolve(grant.Path)
		dir = filepath.Dir(path)
	}
	var info fs.FileInfo
	if err == nil {
		info, err = l.lstat(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && grant.Access == ReadOnly:
		return nil
	case err != nil:
		return fault.New(fault.ContainFailed, "cannot grant %q: %w", grant.Path, errors.Unwrap(err)).Hint("check the path, or remove it")
	case path == "/":
		return l.addRoot(grant.Access, user)
	case path == "/dev" || path == "/run" || Within(path, "/proc") || Within(path, InnerDir) || Within(path, "/dev/pts"):
		return fault.New(fault.ContainFailed, "cannot grant %q, since the sandbox has its own directory at that path", path).Hint("grant a narrower path")
	case l.anyWritable(links) && (grant.Access != ReadOnly || !l.writable(path)):
		return fault.New(fault.ContainFailed, "%q leads to %q through a link that the sandbox can change", grant.Path, path).Hint("remove the link, or grant its target")
	}
	l.addLinks(links)
	mount := l.tree(path, fromGrant)
	mount.Access = grant.Access
	if mount.ID, err = grant.identify(info, len(links)); err != nil {
		return err
	}
	if earlier, twice := l.mounts[path]; twice && earlier.origin == fromGrant && earlier.Access != Writable {
		mount.Access = earlier.Access
	}
	if mount.Access == ReadOnly && slices.Contains(systemDirs(), path) {
		mount.origin = fromSystem // files that only root may read stay unreadable
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		// Within a writable grant the link itself is mounted, so that it cannot be replaced.
		if mount.Access = ReadOnly; !l.writable(dir) {
			mount.Kind = LinkMount
			mount.Source, err = os.Readlink(path)
		}
	}
	if user.byRoot && !user.mapped && mount.Access != ReadOnly && mount.owner.uid != user.host.uid && info.Mode()&0o002 == 0 {
		return fault.New(fault.ContainFailed, "%q belongs to user %d and another writable path to user %d, and owners cannot be mapped here", path, mount.owner.uid, user.host.uid).
			Hint("give them one owner")
	}
	l.mounts[path] = mount
	return err
}

// addRoot grants what lies in /, except what the sandbox has of its own.
func (l *layout) addRoot(access Access, user identity) error {
	entries, err := os.ReadDir("/")
	for _, entry := range entries {
		if err == nil && !slices.Contains([]string{"dev", "proc", "run", "sys", "tmp"}, entry.Name()) {
			err = l.addGrant(Grant{Path: "/" + entry.Name(), Access: access}, user)
		}
	}
	return err
}

// hideAll covers the paths that the mounts would show but that must stay hidden.
func (l *layout) hideAll(user identity) {
	for _, dir := range append(l.private, l.home) {
		if dir == "" || dir == "/" {
			continue
		}
		if holder, _ := l.holder(dir); holder.Path != dir && holder.FromHost() && holder.Path != "" && holder.origin != fromGrant {
			l.cover(dir, EmptyMount)
		}
	}
	if !user.mapped { // a mapped user owns no file on the host, so it cannot read these anyway
		l.secrets = append(l.secrets, slices.DeleteFunc(slices.Clone(restrictedSettings()), func(path string) bool { return l.mounts[path].origin == fromUser })...)
	}
	for _, path := range l.secrets {
		if holder, found := l.holder(path); found && holder.origin != fromGrant && holder.Kind == TreeMount {
			kind := MaskMount
			if l.holdsAny(path) {
				kind = EmptyMount // a grant in it still shows
			}
			l.cover(path, kind)
		}
	}
	for _, path := range l.policy.Hide {
		// A link is hidden by hiding what it leads to.
		if resolved, _, err := l.resolve(path); err == nil {
			if holder, found := l.holder(resolved); found && holder.FromHost() {
				l.cover(resolved, MaskMount)
			}
			if text, has := l.policy.StandIns[resolved]; has && l.mounts[resolved].Kind == MaskMount && l.policy.Mode == Contained {
				l.mounts[resolved] = Mount{Path: resolved, Kind: TextMount, Source: text}
			}
		}
	}
}

func (l *layout) cover(path string, kind MountKind) {
	info, err := l.lstat(path)
	if err != nil {
		return
	}
	if !info.IsDir() {
		kind = MaskMount
	}
	l.mounts[path] = Mount{Path: path, Kind: kind, IsDir: info.IsDir()}
}
