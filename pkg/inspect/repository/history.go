package repository

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // git's names
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const maxObject = 64 << 20

// History tells what the user's own commits contain.
//
// An agent can write refs, objects, replacements and alternates, so git is trusted only to find candidates. Each object on the
// way from a commit to a file is then checked against its hash. The commit must be one that no sandbox wrote.
type History struct {
	// GitDir is the directory that holds the objects and the branches.
	GitDir string
	Made   Made
	// Before is when the sandbox started. Made may not yet list what has been written since.
	Before time.Time
}

// Holds reports whether one of the user's commits put this content at a path of the working tree.
// A commit that only inherits the file from its parent does not count, since the parent may be an agent's.
func (h History) Holds(path string, mode uint32, content []byte) bool {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	search := command(ctx, h.GitDir, "rev-list", "--all", "--reflog", "--full-history", "--ignore-missing", "--", path)
	reader := command(ctx, h.GitDir, "cat-file", "--batch")
	commits, _ := search.StdoutPipe()
	ask, _ := reader.StdinPipe()
	answers, _ := reader.StdoutPipe()
	defer reader.Wait() //nolint:errcheck // it is killed
	defer search.Wait() //nolint:errcheck // so is this
	defer cancel()
	if search.Start() != nil || reader.Start() != nil {
		return false
	}
	store := objects{ask, bufio.NewReader(answers)}
	for lines := bufio.NewScanner(commits); lines.Scan(); {
		commit := lines.Text()
		file, parents, ok := store.find(commit, path)
		// A checkout may turn LF into CRLF.
		if !ok || file.isLink != (mode&unix.S_IFMT == unix.S_IFLNK) ||
			file.id != nameOf("blob", content, commit) && file.id != nameOf("blob", bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), commit) {
			continue
		}
		inherited := slices.ContainsFunc(parents, func(parent string) bool {
			earlier, _, ok := store.find(parent, path)
			return earlier == file || !ok && !h.isShallow(commit)
		})
		made := func(id string) bool { return h.Made.lists(id, math.MaxInt64) }
		if !inherited && (!made(commit) && h.wasStored(commit) || h.Made.repacked(commit)) && (!made(file.id) || h.Made.repacked(file.id)) {
			return true
		}
	}
	return false
}

func (h History) isShallow(commit string) bool {
	return fileIs(h.GitDir, "shallow", func(file *os.File) bool {
		list, _ := io.ReadAll(io.LimitReader(file, maxObject))
		return h.isOld(file) && bytes.Contains(list, []byte(commit))
	})
}

// wasStored reports whether the git directory itself had an object before the sandbox started.
func (h History) wasStored(id string) bool { return stores(h.GitDir, id, h.isOld) }

// isOld uses a file's ctime, which no process can set.
func (h History) isOld(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Ctim.Nano() < h.Before.UnixNano()
}

// nameOf returns git's hash of an object, with the same algorithm as the hash like.
func nameOf(kind string, content []byte, like string) string {
	sum := sha1.New() //nolint:gosec // git's names
	if len(like) == 2*sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "%s %d\x00%s", kind, len(content), content)
	return hex.EncodeToString(sum.Sum(nil))
}

// objects is a running git cat-file --batch.
type objects struct {
	ask     io.Writer
	answers *bufio.Reader
}

// read returns an object only if its content matches its hash.
func (o objects) read(kind, id string) ([]byte, bool) {
	fmt.Fprintln(o.ask, id)
	header, _ := o.answers.ReadString('\n')
	var size int64
	if _, err := fmt.Sscanf(header, "%s %s %d", new(string), new(string), &size); err != nil {
		return nil, false
	}
	content := make([]byte, max(0, min(size, maxObject)))
	_, err := io.ReadFull(o.answers, content)
	_, _ = o.answers.Discard(int(size) - len(content) + 1)
	return content, err == nil && nameOf(kind, content, id) == id
}

type treeEntry struct {
	id     string
	isLink bool
}

// find returns a commit's entry at a path, and the commit's parents. The entry is zero if the path does not exist.
func (o objects) find(commit, path string) (entry treeEntry, parents []string, ok bool) {
	content, ok := o.read("commit", commit)
	header, _, _ := strings.Cut(string(content), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if id, is := strings.CutPrefix(line, "tree "); is && entry.id == "" {
			entry.id = id
		} else if id, is := strings.CutPrefix(line, "parent "); is {
			parents = append(parents, id)
		}
	}
	for rest, isTree := path, true; ok && rest != ""; {
		if !isTree {
			return treeEntry{}, parents, true
		}
		var name, mode string
		name, rest, _ = strings.Cut(rest, "/")
		content, ok = o.read("tree", entry.id)
		mode, entry.id = lookUp(content, name, len(commit)/2)
		isTree, entry.isLink = mode == "40000", mode == "120000"
	}
	return entry, parents, ok
}

// lookUp reads a tree's entries: a mode, a space, a name, a NUL and a raw object name.
func lookUp(tree []byte, name string, idSize int) (mode, id string) {
	for {
		head, rest, _ := bytes.Cut(tree, []byte{0})
		if len(rest) < idSize {
			return "", ""
		}
		if mode, found, _ := strings.Cut(string(head), " "); found == name {
			return mode, hex.EncodeToString(rest[:idSize])
		}
		tree = rest[idSize:]
	}
}
