package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/base/atomicfile"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestAFailedReplacementLeavesTheOldFileAndNoDraft(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, atomicfile.Replace("file", []byte("old"), 0o600))
	failure := errors.New("cut short")
	err := atomicfile.ReplaceWith("file", 0o600, func(to io.Writer) error {
		_, _ = io.WriteString(to, "ne")
		holds(t, "file", "old")
		return failure
	})
	if entries, _ := os.ReadDir("."); !errors.Is(err, failure) || len(entries) != 1 {
		t.Errorf("got %v, and the directory has %v", err, entries)
	}
	holds(t, "file", "old")
}

func TestTheOwnersLinkStays(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("target", nil, 0o600), os.Symlink("target", "link"), atomicfile.Replace("link", []byte("new"), 0o666))
	holds(t, "target", "new")
	if info, _ := os.Stat("target"); info.Mode() != 0o666 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestWhatAnAgentPutAtThePathIsReplacedAndNotFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("outside", []byte("kept"), 0o600), os.MkdirAll("root/empty", 0o755),
		os.Symlink("../outside", "root/link"), os.Link("outside", "root/hard"), os.Symlink("..", "root/up"))
	for _, path := range []string{"link", "hard", "empty", "new/deep/file"} {
		must(t, atomicfile.ReplaceUnder("root", path, []byte("new"), 0o644, atomicfile.Durable))
		holds(t, filepath.Join("root", path), "new")
	}
	if atomicfile.ReplaceUnder("root", "up/outside", []byte("new"), 0o644, atomicfile.Volatile) == nil {
		t.Error("a link led out")
	}
	holds(t, "outside", "kept")
}

func TestMoveTreatsAnEntryInItsWayAsAsked(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a", []byte("a"), 0o600), os.WriteFile("b", []byte("b"), 0o600))
	if err := atomicfile.Move("a", "b", atomicfile.Refuse); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	must(t, atomicfile.Move("a", "b", atomicfile.Exchange))
	holds(t, "a", "b")
	must(t, atomicfile.Move("a", "b", atomicfile.Overwrite))
	holds(t, "b", "b")
}
