package attach

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"os"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/workspace"
)

// Same reports whether a repeated message has the same attachments as the stored one. A file that is gone from either side
// counts as the same, and so does a repeat with no attachments, since a sender may delete what it has sent.
func Same(ws workspace.Workspace, stored []event.File, attachments []File) bool {
	if len(attachments) > 0 && len(stored) != len(attachments) {
		return false
	}
	for i, attachment := range attachments {
		if before, now := storedSum(ws, stored[i]), attachment.sum(); before != nil && now != nil && !bytes.Equal(before, now) {
			return false
		}
	}
	return true
}

func storedSum(ws workspace.Workspace, stored event.File) []byte {
	file, _, err := beneath.OpenFile(ws.Dir, stored.Path, os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return nil
	}
	defer file.Close()
	return sumOf(file)
}

func (a File) sum() []byte {
	if a.Path == "" {
		content := bufio.NewReader(a.Content)
		if _, err := content.Peek(1); err != nil { // the first send of this same Message has already read it
			return nil
		}
		return sumOf(content)
	}
	if info, err := os.Stat(a.Path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(a.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return sumOf(file)
}

// sumOf is nil for what cannot be read.
func sumOf(content io.Reader) []byte {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(content, MaxBytes+1)); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
