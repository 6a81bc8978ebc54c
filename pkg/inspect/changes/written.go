package changes

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/sandbox"
)

// Written is all that a call wrote, for a tool that writes only the files that it names.
// A nil Written accounts for any change, as a command that may write anywhere does.
type Written struct{ files []writtenFile }

type writtenFile struct {
	Path, SHA256 string
	// madeFrom is the sum of the content that an edit began with.
	madeFrom string
}

// WrittenBy reads a call's record. It gives nil for a call that was cut short, and so has none.
func WrittenBy(callRecord string) *Written {
	var call struct{ File, Out, Err, Before writtenFile }
	if json.Unmarshal([]byte(callRecord), &call) != nil {
		return nil
	}
	call.File.madeFrom = call.Before.SHA256
	return &Written{[]writtenFile{call.File, call.Out, call.Err}}
}

// doubtOthers marks the changes that the call does not account for. They stay on record, since the word is the sandbox's.
func (w *Written) doubtOthers(changes []change.Change) {
	for i, c := range changes {
		if w != nil && !slices.ContainsFunc(w.files, func(file writtenFile) bool { return file.accountsFor(c) }) {
			changes[i].Doubt = change.Alongside
		}
	}
}

func (f writtenFile) accountsFor(c change.Change) bool {
	if c.IsDir() {
		return c.Kind == change.Added && sandbox.Within(f.Path, c.Abs())
	}
	return c.After.Exists() && agree(c.Before.Sum, f.madeFrom) && agree(c.After.Sum, f.SHA256) && sameFile(f.Path, c.Abs())
}

// agree holds unless both sums are known, and differ.
func agree(a, b string) bool { return a == "" || b == "" || a == b }

// sameFile holds for hard links too, since one is written in place.
func sameFile(a, b string) bool {
	if a == b {
		return true
	}
	first, _ := os.Lstat(a)
	second, _ := os.Lstat(b)
	return os.SameFile(first, second)
}
