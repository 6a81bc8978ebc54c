package project

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// conceal hides an entry if it should be, and reports whether it did.
func (g *Guard) conceal(at *place, entry beneath.Entry, found *Survey) bool {
	level, slash, ordinary := public, "", !at.inPackages && !at.inGit
	switch {
	case entry.Type.IsDir():
		if slash = "/"; isSecretDir(entry.Name) && !at.inPackages {
			level = secret
		}
	case at.isGit && runlater.IsGitConfig(entry.Name):
		level = secretInPart
	case ordinary:
		level = secrecyOf(entry.Name)
	}
	if len(g.Hide) > 0 {
		if match := g.hide.MatchDetail(at.prefix + entry.Name + slash); match.Ignored {
			level = secret
		} else if match.Matched {
			return false
		}
	}
	var standIn []byte
	if level != public && level != secret {
		content, err := at.dir.Read(entry.Name, maxSettings)
		if level == secretIfKey && err == nil && isCertificate(content) || level == perhapsKey && !isPrivateKey(content) {
			level = public
		}
		if level == secretInPart && err == nil {
			if standIn = redact(entry.Name, content); bytes.Equal(standIn, content) {
				return false
			}
		}
	}
	if level == public && (!ordinary || !entry.Type.IsRegular() || !g.holdsSecret(at, entry.Name)) {
		return false
	}
	room, path := maxLearntFrom, at.prefix+entry.Name
	g.learnFrom(at.dir, entry, &room)
	g.noting.Lock()
	defer g.noting.Unlock()
	full := g.markHidden(path)
	if entry.Type&fs.ModeSymlink != 0 {
		g.concealTarget(full, found)
		return true
	}
	g.mask(path, at.repository, entry.Type.IsRegular(), standIn, found)
	return true
}

// concealTarget hides what a link leads to.
func (g *Guard) concealTarget(link string, found *Survey) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || sandbox.Within(g.Root, target) {
		return
	}
	info, err := os.Lstat(target)
	if path, inside := strings.CutPrefix(target, g.Root+"/"); err == nil && inside {
		g.markHidden(path)
		content, _ := beneath.ReadFile(g.Root, path, maxSettings)
		g.learnText(content)
		g.mask(path, "", info.Mode().IsRegular(), nil, found)
	} else if slices.ContainsFunc(g.Peers, func(peer *Guard) bool { return sandbox.Within(target, peer.Root) }) {
		found.Hide = append(found.Hide, target)
	}
}

// mask makes a file unreadable, unless git tracks it: git fails on those, so it gets blank lines to read.
// Being of the same size, they pass for the real content with the filter of GitFiles.
func (g *Guard) mask(path, repository string, regular bool, standIn []byte, found *Survey) {
	full, inRepository := filepath.Join(g.Root, path), strings.TrimPrefix(path, repository)
	var stat unix.Stat_t
	if regular && g.tracks(repository, inRepository) && unix.Lstat(full, &stat) == nil {
		found.Tracked = append(found.Tracked, inRepository)
		if standIn == nil {
			standIn = blank(stat.Size)
		}
	} else {
		found.Untracked = append(found.Untracked, inRepository)
	}
	if standIn != nil {
		found.StandIns[full] = string(standIn)
	} else {
		found.Hide = append(found.Hide, full)
	}
}

func blank(size int64) []byte {
	const notice = "# hidden by spore"
	if size > maxSettings {
		size = 0 // git takes that for unknown
	}
	text := bytes.Repeat([]byte("\n"), int(size))
	if len(text) > len(notice) {
		copy(text, notice)
	}
	return text
}
