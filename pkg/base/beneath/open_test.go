package beneath_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
)

func TestOnlyARegularFileBeneathTheRootIsOpened(t *testing.T) {
	top := t.TempDir()
	t.Chdir(top)
	if err := errors.Join(os.MkdirAll("root/dir", 0o755), os.WriteFile("outside", nil, 0o600), os.WriteFile("root/dir/file", nil, 0o600),
		os.Symlink("dir", "root/inner"), os.Symlink("../outside", "root/out"), os.Symlink(filepath.Join(top, "outside"), "root/absolute"),
		unix.Mkfifo("root/fifo", 0o600)); err != nil {
		t.Fatal(err)
	}
	escapes := errors.New("any refusal")
	for path, want := range map[string][2]error{
		"dir/file":   {nil, nil},
		"inner/file": {unix.ELOOP, nil},
		"out":        {unix.ELOOP, escapes},
		"absolute":   {unix.ELOOP, escapes},
		"../outside": {unix.EXDEV, escapes},
		"fifo":       {beneath.ErrNotRegular, beneath.ErrNotRegular},
		"dir":        {beneath.ErrNotRegular, beneath.ErrNotRegular},
		"missing":    {fs.ErrNotExist, fs.ErrNotExist},
	} {
		for i, links := range []beneath.Links{beneath.NoLinks, beneath.InnerLinks} {
			file, _, err := beneath.OpenFile("root", path, os.O_RDONLY, links)
			if !errors.Is(err, want[i]) && (err == nil || !errors.Is(want[i], escapes)) {
				t.Errorf("%s with links %d: got %v, want %v", path, i, err, want[i])
			}
			_ = file.Close()
		}
	}
}
