package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// cellDir is a sub-agent's directory. Commands can swap it or its entries for links at any moment. So it is looked up once, and
// from then on reached only through handles.
type cellDir struct {
	path string
	// answer is where the caller will save the answer, if anywhere.
	answer string
	handle *os.File
	root   *os.Root
	// entries are the handles of the directories that the sub-agent's sandbox writes.
	entries []*os.File
}

// openCellDir refuses a directory unless the run may itself write everything in it.
func (r *run) openCellDir(path, answer string) (*cellDir, error) {
	if answer != "" && !filepath.IsLocal(answer) {
		return nil, fault.New(fault.Usage, "--answer %q is not a path within the sub-agent's directory", answer)
	}
	if err := r.mayLend(path); err != nil {
		return nil, err
	}
	// With no link on the way, the directory is where its path says.
	handle, err := openDir(unix.AT_FDCWD, path, path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(handle.Fd())))
	if err != nil {
		_ = handle.Close()
		return nil, textfile.OpenError(path, err)
	}
	return &cellDir{path: path, answer: answer, handle: handle, root: root}, nil
}

func (r *run) mayLend(path string) error {
	var writable bool
	protected := slices.Clone(r.policy.Hide)
	var holder string
	for _, grant := range r.policy.Grants {
		granted := grant.Path
		if grant.Follow {
			granted, _ = filepath.EvalSymlinks(granted)
		}
		if sandbox.Within(path, granted) && len(granted) >= len(holder) {
			holder, writable = granted, grant.Access == sandbox.Writable
		} else if grant.Access != sandbox.Writable && sandbox.Within(granted, path) {
			protected = append(protected, granted)
		}
	}
	if !writable || path != filepath.Clean(path) {
		return fault.New(fault.Denied, "--ws %s is not where this spore may write", path).Hint("make the sub-agent's directory under data/")
	}
	for _, kept := range protected {
		if sandbox.Within(kept, path) || sandbox.Within(path, kept) {
			return fault.New(fault.Denied, "--ws %s overlaps %s, which is protected", path, kept).Hint("give the sub-agent a directory of its own")
		}
	}
	return nil
}

func openDir(parent int, name, shown string) (*os.File, error) {
	fd, err := beneath.OpenAt(parent, name, unix.O_PATH|unix.O_DIRECTORY)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return nil, fault.New(fault.BadWorkspace, "%s must be a directory, and not a link to one", shown).Hint("move the directory there")
	}
	if err != nil {
		return nil, textfile.OpenError(shown, err)
	}
	return os.NewFile(uintptr(fd), shown), nil
}

// grantTo grants a sub-agent its directory to read, and the entries that it may write.
func (s *cellDir) grantTo(r *run) error {
	if r.plan.NoSandbox {
		return nil
	}
	r.policy.Hide = slices.Concat(r.parent.policy.Hide, r.policy.Hide)
	grants := []sandbox.Grant{{Path: s.path, Handle: s.handle}}
	for _, name := range []string{workspace.Data, workspace.Home, workspace.Calls} {
		path := filepath.Join(s.path, name)
		if err := s.root.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return textfile.OpenError(path, err)
		}
		entry, err := openDir(int(s.handle.Fd()), name, path)
		if err != nil {
			return err
		}
		s.entries = append(s.entries, entry)
		grants = append(grants, sandbox.Grant{Path: path, Access: plan.AccessTo(name), Handle: entry})
	}
	r.policy.Grants = append(grants, r.policy.Grants...)
	if s.answer == "" {
		return nil
	}
	return createBeneath(s.root, cell.Marker(s.answer), "")
}

// moveFalseAnswer moves away any file that a sub-agent wrote at the answer's path, where it would be taken for the answer. The
// writer may also be an earlier sub-agent that was killed.
func (s *cellDir) moveFalseAnswer(r *run) {
	marker := cell.Marker(s.answer)
	if _, err := s.root.Lstat(marker); err != nil {
		return
	}
	if _, err := s.root.Lstat(s.answer); err == nil {
		aside := filepath.Join(r.callsDir(), "written-"+filepath.Base(s.answer))
		if s.root.MkdirAll(r.callsDir(), 0o755) != nil || s.root.Rename(s.answer, aside) != nil { //nolint:forbidigo // a move within a root, which replaces nothing
			return
		}
	}
	_ = s.root.Remove(marker)
}

func (s *cellDir) close() {
	rpc.CloseFiles(append(s.entries, s.handle))
	_ = s.root.Close()
}

// openRoot opens the run's directory.
func (r *run) openRoot() (*os.Root, error) {
	if r.cellDir != nil {
		return r.cellDir.root.OpenRoot(".")
	}
	return os.OpenRoot(r.dir)
}
