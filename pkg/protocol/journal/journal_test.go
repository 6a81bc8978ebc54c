package journal

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
)

func TestAReaderStopsAtAnyDamage(t *testing.T) {
	owner := Owner{Roots: []string{"/a", "/odd\xff"}, RunID: "r", TurnNo: 3, State: "pending"}
	entry := Entry{Kind: Found, Tree: 1, Path: "a\n\xff", Changed: -1, Text: "target", State: change.State{Mode: 0o100644, Size: 1 << 40, Inode: 1<<64 - 1, Blob: "b"}}
	head := owner.Append(nil)
	whole := entry.Append(bytes.Clone(head))
	read := func(text []byte) (Entry, error) {
		from := bytes.NewReader(text)
		if got, err := ReadOwner(from); err != nil || !reflect.DeepEqual(got, owner) {
			t.Fatalf("the owner is %v, with the error %v", got, err)
		}
		got, _, err := Read(from)
		return got, err
	}
	if got, err := read(whole); got != entry || err != nil {
		t.Fatalf("read %v, with the error %v", got, err)
	}
	for at := len(head); at < len(whole); at++ {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{whole[:at], flipped, append(bytes.Clone(whole[:at]), make([]byte, 100)...)} {
			if got, err := read(damaged); err == nil {
				t.Errorf("damage at byte %d gave %v", at, got)
			}
		}
	}
}
