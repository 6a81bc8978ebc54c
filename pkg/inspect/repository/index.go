package repository

import (
	"bytes"
	"cmp"
	"crypto/sha1" //nolint:gosec // git's checksum
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// MaxIndex is the size of the largest index that is read: that of some two million files.
const MaxIndex = 256 << 20

// The layout of gitformat-index(5), versions 2 to 4. Git cannot be asked instead, since the callers may run no program.
const (
	indexHeader  = 12
	statSize     = 40
	modeOffset   = 24
	extendedFlag = 0x4000
	lengthMask   = 0x0fff
	longestPath  = 4096
)

// indexEntry is a path in the index, with the bytes before it: the stat data, the object's hash and the flags.
type indexEntry struct {
	path  string
	fixed []byte
}

type index struct {
	entries  []indexEntry
	hashSize int
	// whole is false if part of the index is stored elsewhere, as in a split or a sparse index.
	whole bool
}

// IndexPaths returns the sorted paths that an index tracks, up to any damage.
func IndexPaths(data []byte) (paths []string) {
	for _, entry := range parseIndex(data).entries {
		paths = append(paths, entry.path)
	}
	return paths
}

// parseIndex treats no data as an empty index. The file does not name its hash algorithm, but only one algorithm fits.
func parseIndex(data []byte) index {
	short := parseIndexWith(data, sha1.Size)
	if short.whole {
		return short
	}
	if long := parseIndexWith(data, sha256.Size); long.whole || len(long.entries) > len(short.entries) {
		return long
	}
	return short
}

func parseIndexWith(data []byte, hashSize int) index {
	parsed := index{hashSize: hashSize, whole: len(data) == 0}
	if len(data) < indexHeader || string(data[:4]) != "DIRC" {
		return parsed
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	rest, path, total := data[indexHeader:], "", 0
	for ; count > 0 && len(rest) > statSize+hashSize+6 && total < MaxIndex; count-- {
		at, shared := statSize+hashSize+2, 0
		flags := binary.BigEndian.Uint16(rest[at-2:])
		if flags&extendedFlag != 0 {
			at += 2
		}
		fixed := rest[:at]
		if version == 4 { // the path is the last one, less some bytes, and then a suffix
			drop := int(rest[at] & 0x7f)
			if rest[at]&0x80 != 0 {
				at++
				drop = (drop+1)<<7 | int(rest[at]&0x7f)
			}
			at, shared = at+1, len(path)-drop
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || shared < 0 || shared+length > longestPath || min(shared+length, lengthMask) != int(flags&lengthMask) {
			break
		}
		path = path[:shared] + string(rest[at:at+length])
		parsed.entries, total = append(parsed.entries, indexEntry{path, fixed}), total+len(path)
		if at += length + 1; version != 4 {
			at = (at + 7) &^ 7
		}
		rest = rest[min(at, len(rest)):]
	}
	// An extension whose name starts with a capital is only a cache.
	for len(rest) >= hashSize+8 && 'A' <= rest[0] && rest[0] <= 'Z' {
		rest = rest[min(8+int(binary.BigEndian.Uint32(rest[4:])), len(rest)):]
	}
	parsed.whole = count == 0 && len(rest) == hashSize
	return parsed
}

// byPath gathers each path's entries, of which a conflict has several.
func (x index) byPath() map[string][]indexEntry {
	all := map[string][]indexEntry{}
	for _, entry := range x.entries {
		all[entry.path] = append(all[entry.path], entry)
	}
	return all
}

// sameStaged ignores the stat data, which git rewrites whenever it has looked at a file.
func sameStaged(a, b []indexEntry) bool {
	return slices.EqualFunc(a, b, func(a, b indexEntry) bool {
		return a.path == b.path && bytes.Equal(a.fixed[modeOffset:modeOffset+4], b.fixed[modeOffset:modeOffset+4]) && bytes.Equal(a.fixed[statSize:], b.fixed[statSize:])
	})
}

// sameIndex reports whether two indexes stage the same.
func sameIndex(a, b []byte) bool {
	first, second := parseIndex(a), parseIndex(b)
	return bytes.Equal(a, b) || first.whole && second.whole && sameStaged(first.entries, second.entries)
}

// mergeIndex stages in ours what theirs stages differently from base, except where ours differs from base too.
func mergeIndex(base, ours, theirs []byte) (merged []byte, ok bool) {
	if sameIndex(base, ours) {
		return theirs, true
	}
	was, mine, others := parseIndex(base), parseIndex(ours), parseIndex(theirs)
	if !was.whole || !mine.whole || !others.whole {
		return nil, false
	}
	before, staged, wanted := was.byPath(), mine.byPath(), others.byPath()
	untouched := func(path string) bool {
		return sameStaged(before[path], staged[path]) && !sameStaged(before[path], wanted[path])
	}
	var added []string
	for path := range wanted {
		if untouched(path) {
			added = append(added, path)
		}
	}
	maps.DeleteFunc(staged, func(path string, _ []indexEntry) bool { return untouched(path) })
	stay := slices.Sorted(maps.Keys(staged))
	for _, path := range added {
		if !clashes(stay, path) {
			staged[path] = wanted[path]
		}
	}
	if len(ours) == 0 {
		mine.hashSize = others.hashSize
	}
	return encodeIndex(staged, mine.hashSize), true
}

// clashes reports whether a path is a directory of one of the sorted paths, or the reverse.
func clashes(sorted []string, path string) bool {
	for i := range path {
		if _, found := slices.BinarySearch(sorted, path[:i]); found && path[i] == '/' {
			return true
		}
	}
	at, _ := slices.BinarySearch(sorted, path+"/")
	return at < len(sorted) && strings.HasPrefix(sorted[at], path+"/")
}

func encodeIndex(staged map[string][]indexEntry, hashSize int) []byte {
	var body []byte
	var version, count uint32
	for _, path := range slices.Sorted(maps.Keys(staged)) {
		for _, entry := range staged[path] {
			if count++; len(entry.fixed) > statSize+hashSize+2 {
				version = 3
			}
			body = append(append(body, entry.fixed...), path...)
			body = append(body, make([]byte, 8-len(body)%8)...)
		}
	}
	data := slices.Concat([]byte("DIRC"), binary.BigEndian.AppendUint32(nil, cmp.Or(version, 2)), binary.BigEndian.AppendUint32(nil, count), body)
	sum := sha1.New() //nolint:gosec // git's checksum
	if hashSize == sha256.Size {
		sum = sha256.New()
	}
	sum.Write(data)
	return sum.Sum(data)
}
