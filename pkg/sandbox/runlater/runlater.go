// Package runlater knows which paths in a project the host acts on without being asked: git's hooks and settings,
// .envrc, an editor's tasks. A file planted there would let an agent out of its sandbox.
package runlater

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Kind is how the host acts on a path.
type Kind int

// The kinds.
const (
	Inert Kind = iota
	// Runs is a program, or settings that can name one.
	Runs
	// GitConfig holds git's settings, most of which run nothing.
	GitConfig
	// GitPointer says where git is to find its settings and hooks.
	GitPointer
)

// Rules are what a project adds to the names that are guarded everywhere. Paths are relative to its root.
type Rules struct {
	// Root is the project's real path.
	Root string
	// Named lists the paths that git's settings name as hooks or as further settings. It also lists the targets of links that the
	// host would run.
	Named []string
	// Ways lists the directories that git's pointers and settings lead to. No link may be put on the way to one, and no file in
	// its place, since git would follow either.
	Ways []string
}

// Of classifies an entry of a given type. Git recognises its directory by the contents, whatever the name. So Of calls hasHead to
// ask whether a directory above the entry contains a HEAD. The root is "".
func (r *Rules) Of(entry string, kind fs.FileMode, hasHead func(dir string) bool) Kind {
	if strings.HasSuffix(entry, ".sample") && kind.IsRegular() && path.Base(path.Dir(entry)) == "hooks" {
		return Inert
	}
	isLink := kind&fs.ModeSymlink != 0
	if slices.ContainsFunc(r.Named, func(named string) bool { return within(entry, named) || isLink && within(named, entry) }) ||
		isLink && slices.ContainsFunc(r.Ways, func(way string) bool { return within(way, entry) }) ||
		kind.IsRegular() && Fold(path.Base(entry)) != ".git" && slices.ContainsFunc(r.Ways, func(way string) bool { return Fold(way) == Fold(entry) }) {
		return Runs
	}
	parent, inPackages := Fold(path.Base(r.Root)), false
	for start := 0; start < len(entry); {
		typed, _, deeper := strings.Cut(entry[start:], "/")
		name, dir, nameKind := Fold(typed), entry[:max(start-1, 0)], kind
		if deeper {
			nameKind = fs.ModeDir
		}
		inGit := slices.Contains(GitEntries, name) && (parent == ".git" || !IsRefs(r.Root+"/"+dir) && hasHead(dir))
		switch {
		case inGit && nameKind.IsRegular() && IsGitConfig(name):
			return GitConfig
		case nameKind.IsRegular() && (name == ".git" || inGit && name == "commondir"):
			return GitPointer
		case inGit, name == ".git" && !nameKind.IsDir(), !inPackages && runsLater(parent, name, nameKind):
			return Runs
		}
		// Packages that are set aside, as node_modules.old, are still packages.
		parent, inPackages, start = name, inPackages || IsPackages(typed) || strings.Contains(typed, "node_modules"), start+len(typed)+1
	}
	return Inert
}

// Confines reports whether an entry is one of the settings that spore itself takes from a project. Without them, the
// next sandbox could be allowed more.
func Confines(entry string) bool {
	top, _, _ := strings.Cut(Fold(entry), "/")
	return top == ".spore" || strings.HasPrefix(top, ".spore.") || top == ".spens.config.json"
}

// IsRefs reports whether a real path lies among a repository's branches, where HEAD and config are names like any other.
func IsRefs(dir string) bool {
	dir = Fold(dir) + "/"
	return strings.Contains(dir, "/.git/refs/") || strings.Contains(dir, "/.git/logs/")
}

// NestsInRefs reports whether an entry at a real path would make its directory a repository among another's branches. That must be
// refused, since the inner repository's settings and hooks would be taken for branches. has is asked about the entry's neighbours.
func NestsInRefs(entry string, has func(path string) bool) bool {
	dir, name := path.Dir(entry), Fold(path.Base(entry))
	if !IsRefs(dir) {
		return false
	}
	return slices.ContainsFunc([][]string{{"HEAD", "objects", "refs"}, {"HEAD", "commondir"}}, func(signs []string) bool {
		at := slices.IndexFunc(signs, func(sign string) bool { return Fold(sign) == name })
		return at >= 0 && !slices.ContainsFunc(signs, func(sign string) bool { return sign != signs[at] && !has(dir+"/"+sign) })
	})
}

// MayExist reports whether something is at a path, or could be behind a directory that cannot be searched.
func MayExist(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || os.IsPermission(err)
}

// LeavesGit reports whether a link could lead git from its own directory to one that nobody watches.
func LeavesGit(link, target string) bool {
	return strings.Contains(Fold(link), "/.git/") && (strings.HasPrefix(target, "/") || strings.Contains(target, ".."))
}

func within(entry, dir string) bool {
	rest, found := strings.CutPrefix(Fold(entry), Fold(dir))
	return found && (rest == "" || rest[0] == '/')
}
