package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestClosedBelow(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for path, mode := range map[string]os.FileMode{"app/open": 0o644, "app/own": 0o600, "app/a/b/c/d/group": 0o640, "shut/open": 0o644} {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Chmod(root+"/shut", 0o700)
	if got, want := restrictedBelow(root), []string{root + "/shut", root + "/app/own", root + "/app/a/b/c/d/group"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
