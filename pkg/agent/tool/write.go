package tool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

func (c *call) write() error {
	target, err := c.toWrite(c.args.Path)
	if err != nil {
		return err
	}
	defer target.close()
	verb, content, kept := "created", []byte(c.args.Content), ""
	seen := &protocol.Seen{Path: target.path}
	if target.stat != nil {
		verb, c.record.Before = "replaced", factsOf(target.path, target.stat)
		if content, kept, err = c.replacement(target, seen); err != nil {
			return err
		}
	}
	done := fmt.Sprintf("%s %s (%s)", verb, c.args.Path, plural(int64(len(content)), "byte")) + kept
	if strings.Contains(c.args.Path, "*") {
		done += "; the * is part of that name, and no other file has changed: only a command expands wildcards"
	}
	return c.save(target, content, done, seen)
}

// replacement returns the call's content in the encoding and line ends of the file that it replaces. It sets the encoding in seen.
func (c *call) replacement(target *place, seen *protocol.Seen) (content []byte, remark string, err error) {
	file, err := target.open(unix.O_RDONLY)
	if err != nil {
		return []byte(c.args.Content), "", nil //nolint:nilerr // a file may be writable and not readable
	}
	defer file.Close()
	known, stale, err := c.recallOpen(target, file)
	if err != nil {
		return nil, "", err
	}
	if stale && target.stat.Size > 0 {
		return nil, "", staleError(c.args.Path)
	}
	seen.Encoding = known.Encoding
	old := make([]byte, min(target.stat.Size, maxEditBytes))
	n, _ := file.ReadAt(old, 0)
	if content, remark, err = encodeLike(old[:n], known.Encoding, c.args.Content); err != nil {
		return nil, "", fmt.Errorf("%s is unchanged: %w", c.args.Path, err)
	}
	text := string(old[:n])
	if marked, mark := byteOrderMark(old[:n]); marked != nil {
		text, _ = marked.NewDecoder().String(text[mark:])
	}
	if line := maskedLine(text, c.args.Content); line > 0 {
		return nil, "", fault.New(fault.Denied, "%s is unchanged: line %d has asterisks where the file has a value, which write would destroy", c.args.Path, line).
			Hint("a secret is only shown as asterisks; use edit on the text around it")
	}
	return content, remark, nil
}

// save writes a file, and makes done the call's result. It sets the version in seen, since the model now knows the content.
func (c *call) save(target *place, content []byte, done string, seen *protocol.Seen) error {
	remark, err := c.checkSchedule(target.path, content)
	if err != nil {
		return err
	}
	file, err := target.replace(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return c.writeError(c.args.Path, err)
	}
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstat(int(file.Fd()), &stat), file.Close()); err != nil {
		return c.writeError(c.args.Path, err)
	}
	seen.Version, c.result.Seen = versionOf(bytes.NewReader(content), &stat), seen
	c.record.File = factsOf(target.path, &stat)
	c.record.File.SHA256 = digest(content)
	c.result.Text, c.result.Digest = done+remark, c.record.File.SHA256
	return nil
}

// replace gives the place new content, and returns the file, open at its end. It renames a new file over the old one, so a reader
// sees all of the old content or all of the new. If a new file would lose something, such as a hard link or an ACL, it writes in
// place instead.
func (p *place) replace(content io.ReaderAt, size int64) (*os.File, error) {
	if p.stat == nil {
		if err := p.makeParents(); err != nil {
			return nil, err
		}
		return p.swapIn(content, size)
	}
	// A rename would get past a file's read-only mode, so first check that the file can be opened for writing.
	old, err := p.open(unix.O_WRONLY)
	if errors.Is(err, unix.ETXTBSY) {
		return p.swapIn(content, size)
	}
	if err != nil {
		return nil, err
	}
	if p.stat.Nlink == 1 && !hasAttributes(old) {
		// swapIn is refused if the file has another owner, is in a read-only directory, or is a mount of its own.
		file, err := p.swapIn(content, size)
		if !denied(err) && !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.EINVAL) {
			_ = old.Close()
			return file, err
		}
	}
	if err := overwrite(old, content, size); err != nil {
		_ = old.Close()
		return nil, err
	}
	return old, nil
}

// hasAttributes reports whether a file has an ACL or user attributes. A security label does not count, since a new file gets one
// anyway.
func hasAttributes(file *os.File) bool {
	names := make([]byte, 1024)
	n, err := unix.Flistxattr(int(file.Fd()), names)
	if err != nil {
		return errors.Is(err, unix.ERANGE)
	}
	return bytes.Contains(names[:n], []byte("user.")) || bytes.Contains(names[:n], []byte("system."))
}

// swapIn writes a new file and renames it into place. It syncs to disk only if there is an old file to lose.
func (p *place) swapIn(content io.ReaderAt, size int64) (file *os.File, err error) {
	mode, safety := os.FileMode(0o666), atomicfile.Volatile
	if p.stat != nil {
		mode, safety = 0o600, atomicfile.OldOrNew
	}
	err = atomicfile.ReplaceAt(p.dir, p.name, mode, safety, func(draft *os.File) error {
		kept, err := unix.FcntlInt(draft.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		file = os.NewFile(uintptr(kept), p.name)
		if _, err = io.Copy(draft, io.NewSectionReader(content, 0, size)); err == nil && p.stat != nil {
			err = copyOwnerAndMode(draft, p.stat)
		}
		return err
	})
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// copyOwnerAndMode gives a file the owner and permissions of the one that it is about to replace.
func copyOwnerAndMode(file *os.File, old *unix.Stat_t) error {
	if err := file.Chown(int(old.Uid), int(old.Gid)); err != nil {
		return err
	}
	return file.Chmod(os.FileMode(old.Mode).Perm())
}

// overwrite writes a file in place. It allocates the space first, so that a full disk leaves the old content whole.
func overwrite(file *os.File, content io.ReaderAt, size int64) error {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG) {
		return err
	}
	if _, err := io.Copy(file, io.NewSectionReader(content, 0, size)); err != nil {
		return err
	}
	return file.Truncate(size)
}
