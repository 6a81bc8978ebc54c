package project

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/credential"
)

// maxExcerpted is how many of a patch's files are kept. With more, each one's share would be too small to be useful.
const maxExcerpted = 200

// filePatch is the start of one file's part of a patch.
type filePatch struct {
	header, hunks []byte
	// size counts all of the hunks.
	size     int
	withheld bool
}

// Excerpt shortens a git patch for a model. It leaves out the content of files that a project would hide, or that contain a
// private key or a token. It shares limit bytes among the rest, so that a lockfile cannot crowd out a small change.
func Excerpt(patch io.Reader, limit int) (string, error) {
	files, omitted, err := splitPatch(patch, limit)
	if err != nil {
		return "", err
	}
	bySize := slices.SortedFunc(slices.Values(files), func(a, b *filePatch) int { return cmp.Compare(len(a.hunks), len(b.hunks)) })
	for i, file := range bySize {
		if share := limit / (len(files) - i); len(file.hunks) > share {
			file.hunks = file.hunks[:bytes.LastIndexByte(file.hunks[:share], '\n')+1]
		}
		limit -= len(file.hunks)
	}
	var text strings.Builder
	for _, file := range files {
		text.Write(file.header)
		text.Write(file.hunks)
		if file.withheld {
			text.WriteString("[left out, as it may hold a secret]\n")
		} else if rest := file.size - len(file.hunks); rest > 0 {
			text.WriteString("[" + strconv.Itoa(rest) + " more bytes]\n")
		}
	}
	if omitted > 0 {
		text.WriteString("[" + strconv.Itoa(omitted) + " more files]\n")
	}
	return text.String(), nil
}

// splitPatch keeps a little over limit bytes of each file. Text before the first file, such as a commit's message, is dropped.
func splitPatch(patch io.Reader, limit int) (files []*filePatch, omitted int, err error) {
	var file *filePatch
	var read int
	lines := bufio.NewReaderSize(patch, 64<<10)
	for atStart := true; err == nil || errors.Is(err, bufio.ErrBufferFull); atStart = err == nil {
		var line []byte
		line, err = lines.ReadSlice('\n')
		if read += len(line); atStart && bytes.HasPrefix(line, []byte("diff --")) {
			if file = nil; len(files) < maxExcerpted {
				file = &filePatch{}
				files = append(files, file)
			} else {
				omitted++
			}
		}
		if file != nil {
			file.add(line, limit)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	if read > 0 && len(files) == 0 {
		return nil, 0, fault.New(fault.Usage, "the input is not a git patch").Hint("pipe in git diff --no-color")
	}
	return files, omitted, nil
}

func (f *filePatch) add(line []byte, limit int) {
	const maxHeader = 64 << 10
	if f.size == 0 && len(f.header) < maxHeader && !bytes.HasPrefix(line, []byte("@@")) && !bytes.HasPrefix(line, []byte("GIT binary patch")) {
		f.header = append(f.header, line...)
		f.withheld = f.withheld || namesSecret(string(line))
		return
	}
	f.size += len(line)
	if f.withheld = f.withheld || marksPrivateKey(line) || len(f.hunks) <= limit && credential.Tokens(line) != nil || bytes.HasPrefix(line, []byte("GIT binary patch")); f.withheld {
		f.hunks = nil
	} else if len(f.hunks) <= limit {
		f.hunks = append(f.hunks, line...)
	}
}

// namesSecret reports whether a line of a patch's header has the path of a secret, on either side.
func namesSecret(line string) bool {
	marker, path, _ := strings.Cut(strings.TrimRight(line, "\t\r\n"), " ")
	if marker != "---" && marker != "+++" {
		return false
	}
	names := strings.Split(strings.Trim(path, `"`), "/")
	name := names[len(names)-1]
	level := secrecyOf(name)
	// A project leaves .envrc readable, but it often exports a token.
	return level != public && level != perhapsKey || strings.HasPrefix(name, ".envrc") || slices.ContainsFunc(names[:len(names)-1], isSecretDir)
}
