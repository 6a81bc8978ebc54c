package archive

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type writeCounter struct{ writes, bytes int }

func (c *writeCounter) Write(p []byte) (int, error) {
	c.writes, c.bytes = c.writes+1, c.bytes+len(p)
	return len(p), nil
}

func TestAnArchiveIsWrittenInLargePieces(t *testing.T) {
	var text strings.Builder
	for text.Len() < 1<<20 {
		text.WriteString(rand.Text())
	}
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var out writeCounter
	w, err := NewWriter(&out, "top")
	if err == nil {
		err = errors.Join(w.Add("text", path), w.Close())
	}
	if err != nil || out.bytes < 1<<19 || out.writes > 20 {
		t.Errorf("%d bytes took %d writes (%v)", out.bytes, out.writes, err)
	}
}
