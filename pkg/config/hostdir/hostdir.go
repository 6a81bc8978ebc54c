// Package hostdir says which of the host's directories may be lent to an agent. It looks only at paths, and reads no file.
package hostdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// Expand replaces a leading ~ with the user's home directory.
func Expand(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// Real resolves the symbolic links in as much of a path as exists.
func Real(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil && path != filepath.Dir(path) {
		return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
	}
	return resolved
}

// Resolve returns the real path of a directory that may be lent.
func Resolve(path string, settings *config.Config) (string, error) {
	refuse := func(why string, args ...any) *fault.Error {
		return fault.New(fault.BadGrant, "cannot lend %q: "+why, append([]any{path}, args...)...)
	}
	root, err := filepath.EvalSymlinks(Expand(path))
	if errors.Is(err, fs.ErrNotExist) {
		return "", refuse("it does not exist").Hint("make it, or correct the path")
	}
	if err != nil {
		return "", refuse("%w", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", refuse("it is not a directory").Hint("lend the directory that holds it")
	}
	const narrower = "name the project's own directory"
	home := Real(Expand("~"))
	switch homes := Real("/home"); {
	case root == "/":
		return "", refuse("it is the whole machine").Hint(narrower)
	case root == home || root == "/root" || filepath.Dir(root) == homes || Real(filepath.Dir(filepath.Clean(Expand(path)))) == homes:
		return "", refuse("it is a home directory").Hint(narrower)
	case root == homes || sandbox.Within(home, root):
		return "", refuse("it holds a home directory").Hint(narrower)
	case slices.ContainsFunc(strings.Split(root+"/"+filepath.Clean(path), "/"), IsLoginDir):
		return "", refuse("it is a store of keys, or part of one").Hint("lend a credential with secrets: instead")
	case root == "/tmp" || sandbox.Within(root, "/proc") || sandbox.Within(root, "/sys") || root == "/dev" || root == "/run":
		return "", refuse("the sandbox has its own directory at that path").Hint(narrower)
	}
	for _, own := range [][2]string{{"configuration", settings.Dir}, {"workspaces", settings.Home}, {"state", settings.StateDir}} {
		if dir := Real(own[1]); sandbox.Within(dir, root) || sandbox.Within(root, dir) {
			return "", refuse("it overlaps spore's %s, in %s", own[0], dir).Hint("name a directory outside that one")
		}
	}
	return root, nil
}

// Links lists the symbolic links that are followed on the way to a path. The path must be one that Resolve has accepted.
func Links(path string) (links []string) {
	const most = 255
	at, rest := "/", strings.Split(Expand(path), "/")
	for len(rest) > 0 && len(links) < most {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		links, rest = append(links, next), append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return links
}

// IsLoginDir reports whether a directory of this name is a store of keys.
func IsLoginDir(name string) bool { return name == ".ssh" || name == ".gnupg" || name == ".aws" }

// Hold opens the file at a path, so that its inode number cannot be reused. It returns nil for a link.
func Hold(path string) *os.File {
	fd, err := sandbox.OpenPath(path)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), path)
}

// Replaced reports whether another file has replaced one that Hold opened. Replacing a file removes any mount on it.
func Replaced(held *os.File) bool {
	if held == nil {
		return false
	}
	then, closed := held.Stat()
	now, err := os.Lstat(held.Name())
	return closed == nil && err == nil && !os.SameFile(then, now)
}
