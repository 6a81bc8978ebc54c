package textfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/fault"
)

func TestAFilePastItsLimitIsRefusedUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err == nil {
		_, err = file.WriteAt([]byte("12345"), 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, err = ReadAll("file", file, 4)
	if offset, _ := file.Seek(0, io.SeekCurrent); !fault.Is(err, fault.TooLarge) || offset != 0 {
		t.Errorf("got %v after reading %d bytes", err, offset)
	}
	// A shell can hand over a file of which it has read a part.
	_, _ = file.Seek(1, io.SeekStart)
	if rest, err := ReadAll("file", file, 4); err != nil || string(rest) != "2345" {
		t.Errorf("the rest is %q (%v)", rest, err)
	}
}
