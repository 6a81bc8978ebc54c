package tool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// absolute does not clean the path: what .. means depends on the links before it.
func (b *Box) absolute(path string) string {
	if home := b.getenv("HOME"); home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return b.setup.Dir + "/" + path
}

// shown is a path as the model can pass it back.
func (b *Box) shown(path string) string {
	if path == b.setup.Dir {
		return "."
	}
	return strings.TrimPrefix(path, b.setup.Dir+"/")
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// tmp is the turn's scratch directory, which is not /tmp where there are no mount namespaces.
func (b *Box) tmp() string { return filepath.Clean(cmp.Or(b.getenv("TMPDIR"), "/tmp")) }

// mayWrite reports whether a tool may write a path, which must contain no links. A workspace can itself be under /tmp. That does
// not make all of it writable.
func (b *Box) mayWrite(path string) bool {
	if within(path, b.setup.Calls) || within(path, filepath.Join(b.setup.Workspace, "calls")) {
		return false
	}
	return b.granted(path) || (within(path, "/tmp") || within(path, b.tmp())) && !within(path, b.setup.Workspace)
}

func (b *Box) granted(path string) bool {
	return slices.ContainsFunc(b.setup.Writable, func(dir string) bool { return within(path, dir) })
}

func (b *Box) writable() string {
	var places []string
	for _, path := range b.setup.Writable {
		places = append(places, b.shown(path))
	}
	return strings.Join(append(places, b.tmp()), ", ")
}

// withoutSlash returns a hint for a model that mistakes the workspace for the root, as in /data/notes.txt.
func (b *Box) withoutSlash(path string) string {
	names := components(path)
	if !filepath.IsAbs(path) || len(names) == 0 || unix.Access("/"+names[0], unix.F_OK) == nil || unix.Access(b.absolute(names[0]), unix.F_OK) != nil {
		return ""
	}
	return "; did you mean " + strings.Join(names, "/") + "?"
}

func (b *Box) toRead(path string) (*place, error) {
	found, err := locate(b.absolute(path))
	return found, b.readError(path, err)
}

// toWrite finds a file that may be replaced, or a place where one may be made.
func (b *Box) toWrite(path string) (*place, error) {
	found, err := locate(b.absolute(path))
	if err != nil {
		return nil, b.writeError(path, err)
	}
	switch {
	case !b.mayWrite(found.path):
		meant := b.withoutSlash(path)
		if found.path != filepath.Clean(b.absolute(path)) {
			path += ", which leads to " + b.shown(found.path)
		}
		err = fault.New(fault.Denied, "the sandbox denies writing %s", path).Hint("writable: %s%s", b.writable(), meant)
	case found.stat != nil:
		err = b.writeError(path, regular(found.stat))
	case strings.HasSuffix(path, "/"):
		err = fault.New(fault.Usage, "%s names a directory", path).Hint("name a file in it")
	}
	if err != nil {
		found.close()
		return nil, err
	}
	return found, nil
}

func denied(err error) bool { return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) }

// cause drops the file name from an error, which may be a temporary one.
func cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

func (b *Box) readError(path string, err error) error {
	const visible = "the sandbox shows only the workspace, its grants, the system's programs and a /tmp of its own"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errProc):
		return fault.New(fault.Denied, "cannot read %s: %w", path, err)
	case denied(err):
		return fault.New(fault.Denied, "cannot read %s: %w", path, cause(err)).Hint(visible)
	case errors.Is(err, fs.ErrNotExist):
		full := filepath.Clean(b.absolute(path))
		if meant := b.similarPath(path); meant != "" {
			return fmt.Errorf("cannot read %s: %w; %s", path, cause(err), meant)
		}
		if !within(full, b.setup.Workspace) && !within(full, b.setup.Dir) && !b.granted(full) {
			start := "the workspace"
			if b.setup.Dir != b.setup.Workspace {
				start = b.setup.Dir
			}
			return fault.New(fault.NotFound, "cannot read %s: %w", path, cause(err)).Hint(visible+"; relative paths start at %s%s", start, b.withoutSlash(path))
		}
		return fmt.Errorf("cannot read %s: %w; list its directory to see what is there", path, cause(err))
	}
	return fmt.Errorf("cannot read %s: %w", path, cause(err))
}

func (b *Box) writeError(path string, err error) error {
	switch {
	case err == nil || fault.Is(err, fault.Denied):
		return err
	case denied(err) || errors.Is(err, errProc):
		return fault.New(fault.Denied, "cannot write %s: %w", path, cause(err)).
			Hint("the sandbox or the file's mode denies it; writable: %s", b.writable())
	}
	return fmt.Errorf("cannot write %s: %w", path, cause(err))
}
