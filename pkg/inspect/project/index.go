package project

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
)

const maxIndex = 256 << 20

// Tracks reports whether the root's repository tracks a path, or anything below it.
func (g *Guard) Tracks(path string) bool { return g.tracks("", path) }

func (g *Guard) tracks(repository, path string) bool {
	paths, read := g.indexes[repository]
	if !read {
		own, common := gitDirs(filepath.Join(g.Root, repository))
		index, _ := beneath.ReadFile(own, "index", maxIndex)
		config, _ := beneath.ReadFile(common, "config", maxSettings)
		all, _ := settings(config)
		hashSize := 20
		if slices.ContainsFunc(all, func(s setting) bool { return s.name == "extensions.objectformat" && s.value == "sha256" }) {
			hashSize = 32
		}
		if paths = indexPaths(index, hashSize); g.indexes == nil {
			g.indexes = map[string][]string{}
		}
		g.indexes[repository] = paths
	}
	_, found := slices.BinarySearch(paths, path)
	below, _ := slices.BinarySearch(paths, path+"/")
	return found || below < len(paths) && strings.HasPrefix(paths[below], path+"/")
}

// indexPaths reads the sorted paths of gitformat-index(5), versions 2 to 4, for as long as they make sense.
func indexPaths(index []byte, hashSize int) (paths []string) {
	const header, statSize, extended, longest = 12, 40, 0x4000, 4096
	if len(index) < header || string(index[:4]) != "DIRC" {
		return nil
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	rest, path, total := index[header:], "", 0
	for ; count > 0 && len(rest) > statSize+hashSize+6 && total < maxIndex; count-- {
		at, shared := statSize+hashSize+2, 0
		if binary.BigEndian.Uint16(rest[at-2:])&extended != 0 {
			at += 2
		}
		if version == 4 { // the path is the last one, less some bytes, and then a suffix
			drop := int(rest[at] & 0x7f)
			if rest[at]&0x80 != 0 {
				at++
				drop = (drop+1)<<7 | int(rest[at]&0x7f)
			}
			at, shared = at+1, len(path)-drop
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || shared < 0 || shared+length > longest {
			break
		}
		path = path[:shared] + string(rest[at:at+length])
		paths, total = append(paths, path), total+len(path)
		if at += length + 1; version != 4 {
			at = (at + 7) &^ 7
		}
		rest = rest[min(at, len(rest)):]
	}
	return paths
}
