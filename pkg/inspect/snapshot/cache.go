package snapshot

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/protocol/change"
)

// The cache is two files. The pack holds the content of every covered file, since by the time that a change is
// found the old bytes are gone. The index is the tree as last seen.
const (
	packFile  = "pack"
	indexFile = "index"
	// indexFormat begins the index. Its id follows, then the time of its scan, its nodes and a checksum.
	indexFormat = "spore index 1\n"
	idSize      = 16
	// usualNumbers is about the most that a node's numbers take in the index.
	usualNumbers = 40
	// packSlack is how much stale content a pack may hold, beyond as much again as is live.
	packSlack = 32 << 20
)

// node is an entry as last seen. It never changes, so successive trees share what they have in common.
type node struct {
	name string
	change.State
	inode uint64
	// stamp is the change time, or zero if the entry must be read again.
	stamp int64
	// offset is where the pack has the content.
	offset int64
	// children are sorted by name.
	children []*node
}

// covered is false for an entry that the rules leave out, of which only the name is known.
func (n *node) covered() bool { return n != nil && n.Exists() }

func (n *node) each(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.each(visit)
	}
}

// Tree is a directory, and what was last seen of it.
type Tree struct {
	root, cache string
	top         *node
	// id names the index that top was read from or saved as.
	id      [idSize]byte
	scanned int64
	// buffer is reused for each index.
	buffer []byte
}

// New touches nothing. The root is a path with no links in it, and cache is a directory for this root alone.
func New(root, cache string) *Tree { return &Tree{root: root, cache: cache} }

// Forget deletes a cache, which the next scan builds again.
func Forget(cache string) {
	_ = os.Remove(filepath.Join(cache, indexFile))
	_ = os.Remove(filepath.Join(cache, packFile))
}

// load catches up with whoever saved the index last, and reports whether that was someone else.
func (t *Tree) load() bool {
	file, err := os.Open(filepath.Join(t.cache, indexFile))
	if err != nil {
		t.top = nil
		return true
	}
	defer file.Close()
	head := make([]byte, len(indexFormat)+idSize)
	_, _ = io.ReadFull(file, head)
	if t.top != nil && bytes.HasSuffix(head, t.id[:]) {
		return false
	}
	t.top = nil
	data, _ := os.ReadFile(file.Name())
	end := len(data) - crc32.Size
	if end > len(head) && bytes.HasPrefix(data, []byte(indexFormat)) && crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:]) {
		in := decoder{data[len(head):end]}
		t.id, t.scanned = [idSize]byte(head[len(indexFormat):]), in.number()
		t.top = in.node()
	}
	return true
}

func (t *Tree) save() error {
	_, _ = rand.Read(t.id[:])
	// Growing to a large tree's size step by step would leave several times that behind.
	size := 0
	t.top.each(func(n *node) { size += usualNumbers + len(n.name) + len(n.Sum) })
	data := binary.AppendVarint(append(append(slices.Grow(t.buffer[:0], size), indexFormat...), t.id[:]...), t.scanned)
	t.top.each(func(n *node) {
		for _, number := range [...]int64{
			int64(n.Mode), n.Size, n.Modified, int64(n.UID), int64(n.GID), int64(n.inode), n.stamp, n.offset,
			int64(len(n.name)), int64(len(n.Sum)), int64(len(n.children)),
		} {
			data = binary.AppendVarint(data, number)
		}
		data = append(append(data, n.name...), n.Sum...)
	})
	t.buffer = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return replace(filepath.Join(t.cache, indexFile), t.buffer)
}

// decoder reads an index whose checksum has held.
type decoder struct{ rest []byte }

func (d *decoder) number() int64 {
	number, size := binary.Varint(d.rest)
	d.rest = d.rest[size:]
	return number
}

func (d *decoder) node() *node {
	n := &node{
		State: change.State{Mode: uint32(d.number()), Size: d.number(), Modified: d.number(), UID: uint32(d.number()), GID: uint32(d.number())},
		inode: uint64(d.number()), stamp: d.number(), offset: d.number(),
	}
	name, sum, children := d.number(), d.number(), d.number()
	text := string(d.rest[:name+sum])
	n.name, n.Sum, d.rest = text[:name], text[name:], d.rest[name+sum:]
	n.children = make([]*node, children)
	for i := range n.children {
		n.children[i] = d.node()
	}
	return n
}

// pack is the open pack file.
type pack struct {
	file       *os.File
	size, live int64
}

// openPack starts the cache afresh if it has lost content or, when it may, if most of it is stale.
func (t *Tree) openPack(mayRestart bool) (*pack, error) {
	file, err := os.OpenFile(filepath.Join(t.cache, packFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	p, needed := &pack{file: file}, int64(0)
	p.size, err = file.Seek(0, io.SeekEnd)
	if t.top != nil {
		t.top.each(func(n *node) {
			if n.Sum != "" {
				p.live, needed = p.live+n.Size, max(needed, n.offset+n.Size)
			}
		})
	}
	if err == nil && (t.top == nil || mayRestart && (needed > p.size || p.size > 2*p.live+packSlack)) {
		_ = os.Remove(filepath.Join(t.cache, indexFile))
		t.top, p.size, p.live, err = nil, 0, 0, file.Truncate(0)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return p, nil
}

func (p *pack) add(content []byte) (offset int64, err error) {
	offset = p.size
	_, err = p.file.WriteAt(content, offset)
	p.size, p.live = p.size+int64(len(content)), p.live+int64(len(content))
	return offset, err
}

// copyTo leaves out content that is damaged, which is then reported as missing.
func (p *pack) copyTo(store Store, n *node) error {
	if n == nil || n.Sum == "" || store.has(n.State) {
		return nil
	}
	content := make([]byte, n.Size)
	if read, _ := p.file.ReadAt(content, n.offset); sum(content[:read]) != n.Sum {
		return nil
	}
	return store.put(n.Sum, content)
}
