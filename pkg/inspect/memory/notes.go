package memory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// Dir is where a workspace keeps its notes.
const Dir = inspection.MemoryDir

// The limits on the notes.
const (
	MaxFile    = 4 * units.MB
	MaxTotal   = 256 * units.MB
	MaxEntries = 20_000
	MaxDepth   = 16
	// maxFilePassages bounds one transaction, and maxPassages the index.
	maxFilePassages, maxPassages = 100_000, 1_000_000
)

// Notes is a listing of Dir. An agent writes there, so no link is followed and only regular files are read.
type Notes struct {
	root  string
	files []file
	// unlisted says what was left out, and why.
	unlisted       []string
	entries, bytes int64
}

type file struct {
	path string
	// stamp changes with the content. It is empty for a file so new that a further change might not alter it.
	stamp string
	// problem says why the file cannot be read.
	problem string
}

// Look lists the notes of a workspace, whose path has no links in it. It reads none.
func Look(workspace string) *Notes {
	n := &Notes{root: workspace}
	dir, err := beneath.Open(workspace+"/"+Dir, beneath.Reading)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		err = errors.New("it must be a directory, and not a link to one")
	}
	if err == nil {
		defer dir.Close()
		err = n.list(dir, Dir, beneath.Now())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.unlisted = append(n.unlisted, fmt.Sprintf("not all of %s is searched: %v", Dir, err))
	}
	return n
}

// Empty reports whether there are no notes, and returns what may have kept some from being listed.
func (n *Notes) Empty() (bool, []string) { return len(n.files) == 0, n.unlisted }

func (n *Notes) list(dir *beneath.Dir, path string, now int64) error {
	entries, err := dir.ListUpTo(MaxEntries + 1 - int(n.entries))
	for _, entry := range entries {
		if n.entries++; n.entries > MaxEntries {
			return fmt.Errorf("it has over %d entries", MaxEntries)
		}
		found := file{path: path + "/" + entry.Name, stamp: "unread"}
		var stat unix.Stat_t
		if strings.HasPrefix(entry.Name, ".") || strings.HasSuffix(entry.Name, "~") || dir.Lstat(entry.Name, &stat) != nil {
			continue
		}
		switch kind := stat.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR && strings.Count(path, "/") > MaxDepth:
			found.problem = fmt.Sprintf("it is over %d directories deep", MaxDepth)
		case kind == unix.S_IFDIR:
			if err := n.descend(dir, entry.Name, found.path, now); err != nil {
				return err
			}
			continue
		case kind != unix.S_IFREG:
			found.problem = "it is a link or a special file"
		case stat.Size > MaxFile:
			found.problem = "it is over " + units.FormatSize(MaxFile) + "; split it"
		case n.bytes+stat.Size > MaxTotal:
			return errors.New("it holds over " + units.FormatSize(MaxTotal))
		default:
			n.bytes, found.stamp = n.bytes+stat.Size, ""
			if changed := beneath.Stamp(&stat, now); changed != 0 {
				found.stamp = fmt.Sprint(stat.Ino, stat.Size, changed)
			}
		}
		found.stamp += found.problem
		n.files = append(n.files, found)
	}
	return err
}

func (n *Notes) descend(dir *beneath.Dir, name, path string, now int64) error {
	inner, err := dir.Enter(name, beneath.Reading)
	if err != nil {
		n.files = append(n.files, file{path, err.Error(), err.Error()})
		return nil
	}
	defer inner.Close()
	return n.list(inner, path, now)
}

// digest is a hash of the whole listing. It is nil if any stamp is missing.
func (n *Notes) digest() []byte {
	sum := sha256.New()
	for _, f := range n.files {
		if f.stamp == "" {
			return nil
		}
		sum.Write([]byte(f.path + "\x00" + f.stamp + "\x00"))
	}
	return sum.Sum(nil)
}

func (n *Notes) read(f file) (passages []passage, problem string) {
	if f.problem != "" {
		return nil, f.problem
	}
	content, err := beneath.ReadFile(n.root+"/"+Dir, strings.TrimPrefix(f.path, Dir+"/"), MaxFile)
	if err != nil {
		return nil, err.Error()
	}
	lines, err := textfile.Lines(fault.Usage, f.path, content)
	if err != nil {
		return nil, "it is not UTF-8 text; save it as that"
	}
	if passages = split(lines); len(passages) > maxFilePassages {
		return nil, fmt.Sprintf("it has over %d paragraphs; split it", maxFilePassages)
	}
	return passages, ""
}
