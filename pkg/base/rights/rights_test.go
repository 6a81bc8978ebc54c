package rights

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
)

// Rights never come back, so the test runs itself again as a child.
func TestKeep(t *testing.T) {
	const variable = "SPORE_TEST_RIGHTS_DIR"
	root := os.Getenv(variable)
	if root == "" {
		child := exec.Command(os.Args[0], "-test.run=TestKeep", "-test.v")
		child.Env = []string{variable + "=" + t.TempDir()}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		} else if strings.Contains(string(output), "--- SKIP") {
			t.Skipf("%s", output)
		}
		return
	}
	kept, other := filepath.Join(root, "kept"), filepath.Join(root, "other")
	if err := errors.Join(os.Mkdir(kept, 0o700), os.WriteFile(other, nil, 0o600), exec.Command("/bin/sh", "-c", ":").Run()); err != nil {
		t.Fatal(err)
	}
	if err := Keep(Kept{Paths: []string{kept}}); fault.Is(err, fault.NoLandlock) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	read := func(path string) error {
		_, err := os.ReadFile(path)
		return err
	}
	inside := filepath.Join(kept, "file")
	if err := errors.Join(os.WriteFile(inside, nil, 0o600), read(inside), os.Remove(inside)); err != nil {
		t.Errorf("in the kept directory: %v", err)
	}
	_, started := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{})
	for what, err := range map[string]error{"read": read(other), "write": os.WriteFile(other, nil, 0o600), "remove": os.Remove(other), "run": started} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s outside it: %v", what, err)
		}
	}
}
