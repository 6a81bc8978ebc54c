package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// Overlays are host directories that a Contained sandbox can write without changing them. Its changes go to a layer of its own.
type Overlays struct {
	Layers
	Dirs []Overlay
	// Scratch lists directories that are empty, private and in memory, except for the overlays in them.
	Scratch []string
	// Access applies to Dirs and Scratch. It is Writable or Anyone.
	Access Access
}

// Layers are where the changes to overlays are kept.
type Layers struct {
	// Root holds them. Nothing inside sees it. The other paths are relative to it.
	Root string
	// Upper takes the changes, and Work is for the kernel. Both have a directory for each overlay's Name.
	// No two sandboxes may have them at once.
	Upper, Work string
	// Lower are the Upper layers of other sandboxes. They are stacked between this sandbox's layer and the host's files.
	Lower []string
	// Empty is used in place of a directory that the host lacks.
	Empty string
}

// Overlay is one of the directories in Overlays. It need not exist.
type Overlay struct{ Path, Name string }

// Shortfall is a path that a sandbox could not give as its policy asked.
type Shortfall struct{ Path, Why string }

// Shortfalls lists where the sandbox differs from its policy. The sandbox's owner must tell the user.
func (s *Sandbox) Shortfalls() []Shortfall { return s.shortfalls }

// addOverlays must come after the toolchains, since an overlay shows all the toolchains inside it.
func (l *layout) addOverlays() error {
	overlays := l.policy.Overlays
	if len(overlays.Dirs) == 0 {
		return nil
	}
	root, _, err := l.resolve(overlays.Root)
	if err != nil {
		return err
	}
	l.layers = l.tree(root, fromGrant)
	l.layers.Access = Writable
	for _, dir := range overlays.Scratch {
		path, _ := l.addLinksTo(dir)
		if _, held := l.holder(path); !held {
			l.mounts[path] = Mount{Path: path, Kind: ScratchMount, Access: overlays.Access, Source: scratchOptions("mode=755", l.policy.RAM/8), IsDir: true}
		}
	}
	for _, overlay := range overlays.Dirs {
		path, exists := l.addLinksTo(overlay.Path)
		mount := l.layers
		if holder, held := l.holder(path); exists {
			mount = l.tree(path, fromGrant)
		} else if mount.Path, mount.Source = path, filepath.Join(root, overlays.Empty); held && holder.Kind == TreeMount {
			l.shortfalls = append(l.shortfalls, Shortfall{path, "it does not exist, and cannot be made in " + holder.Path})
			continue
		}
		mount.Access, mount.Layer = overlays.Access, overlay.Name
		maps.DeleteFunc(l.mounts, func(inner string, _ Mount) bool { return Within(inner, path) })
		l.secrets = slices.DeleteFunc(l.secrets, func(inner string) bool { return Within(inner, path) })
		l.mounts[path] = mount
	}
	return nil
}

// addLinksTo adds the links that lead to a path, and resolves as much of it as exists.
func (l *layout) addLinksTo(path string) (_ string, exists bool) {
	resolved, links, err := l.resolve(path)
	if err != nil && path != "/" {
		parent, _ := l.addLinksTo(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), false
	}
	l.addLinks(links)
	return resolved, true
}

// addEnvironments makes a virtual environment read-only if its interpreter is not visible. The environment then only looks broken,
// and a tool might replace it.
func (l *layout) addEnvironments(user identity) error {
	for _, dir := range slices.Sorted(maps.Keys(l.policy.Environments)) {
		program, links, err := l.resolve(l.policy.Environments[dir])
		if err != nil {
			continue // it is broken outside too
		}
		if _, visible := l.holder(program); visible {
			l.addLinks(slices.DeleteFunc(links, func(link Mount) bool { return !Within(link.Path, l.home) || l.writable(link.Path) }))
		} else if l.writable(dir) {
			l.shortfalls = append(l.shortfalls, Shortfall{dir, fmt.Sprintf(
				"its interpreter is not lent, so it is read-only and cannot run. Put %q on PATH", filepath.Dir(program))})
			if err := l.addGrant(Grant{Path: dir}, user); err != nil {
				return err
			}
		}
	}
	return nil
}
