package testscript

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

var race = flag.Bool("race-binaries", false, "build the binaries under test with the race detector")

// A stage is a directory that any user can enter, wherever the checkout is. It holds the binaries
// in bin, a copy of testdata, this test binary as harness, and each script's working directory.
type stage string

func newStage(t *testing.T) stage {
	t.Helper()
	parent := os.TempDir()
	if os.Getuid() == 0 {
		parent = "/tmp" // root's TMPDIR may be closed to others
	}
	dir, err := os.MkdirTemp(parent, "spore")
	must(t, err)
	t.Cleanup(func() { remove(t, dir) })
	must(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)

	must(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")))
	self, err := os.Executable()
	must(t, err)
	install(t, self, filepath.Join(dir, "harness"))
	must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	copies := map[uint64]string{} // by inode, to keep the hard links
	for _, binary := range build(t) {
		var stat syscall.Stat_t
		must(t, syscall.Stat(binary, &stat))
		staged := filepath.Join(dir, "bin", filepath.Base(binary))
		if first, copied := copies[stat.Ino]; copied {
			must(t, os.Link(first, staged))
			continue
		}
		install(t, binary, staged)
		copies[stat.Ino] = staged
	}
	return stage(dir)
}

// build brings the binaries up to date and returns their paths. They are kept between runs, and
// carry no version, so that Go links only those whose source has changed.
func build(t *testing.T) []string {
	t.Helper()
	// Go's test cache watches only what the test itself opens.
	for _, dir := range []string{"../cmd", "../pkg", "../sporangia", "programs"} {
		must(t, filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { return nil }))
	}
	out, cgo, flags := "build/test/", "0", []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w"}
	if *race {
		out, cgo, flags = "build/test-race/", "1", append(flags, "-race")
	}
	var binaries []string
	for _, dir := range append(glob(t, "../cmd/*"), glob(t, "./programs/*")...) {
		binaries = append(binaries, "../"+out+filepath.Base(dir))
	}
	for _, args := range [][]string{
		slices.Concat([]string{"pkg/operate/packaging/build-binaries", out}, flags),
		slices.Concat([]string{"go", "build", "-o", out}, flags, []string{"./testscript/programs/..."}),
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = "..", append(os.Environ(), "CGO_ENABLED="+cgo)
		if log, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("building the binaries: %v\n%s", err, log)
		}
	}
	return binaries
}

func install(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, data, 0o755))
}

// remove deletes a tree, even where a script has closed directories, unless -testwork keeps it.
func remove(t *testing.T, dir string) {
	t.Helper()
	if flag.Lookup("testwork").Value.String() == "true" {
		return
	}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o700)
	}))
	must(t, os.RemoveAll(dir))
}
