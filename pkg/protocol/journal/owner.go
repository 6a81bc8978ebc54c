package journal

import (
	"encoding/json"
	"io"
	"math"
)

// End is the offset that stands for the whole of a journal whose sandbox has ended.
const End = math.MaxInt64

// Owner is the head of a journal. It tells whoever finds the journal after a crash where its changes belong.
type Owner struct {
	// Roots are the watched directories, which entries name by their index.
	Roots         []string `json:"-"`
	RunID, TurnID string
	TurnNo        int64
	// State is the state of the changes, as the record spells it.
	State string
}

// Append adds the owner's entries to a buffer.
func (o Owner) Append(buffer []byte) []byte {
	for _, root := range o.Roots {
		buffer = Entry{Kind: Root, Path: root}.Append(buffer)
	}
	text, _ := json.Marshal(o)
	return Entry{Kind: Header, Text: string(text)}.Append(buffer)
}

// ReadOwner reads the head of a journal.
func ReadOwner(from io.Reader) (owner Owner, _ error) {
	for {
		entry, _, err := Read(from)
		switch {
		case err == nil && entry.Kind == Root:
			owner.Roots = append(owner.Roots, entry.Path)
		case err == nil && entry.Kind == Header && json.Unmarshal([]byte(entry.Text), &owner) == nil:
			return owner, nil
		default:
			return owner, ErrDamaged
		}
	}
}
