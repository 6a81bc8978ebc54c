package listings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// remembered makes directories 0, 1 and so on, and a file that has their listings.
func remembered(t *testing.T) (root *beneath.Dir, path, file string) {
	path, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	file = filepath.Join(t.TempDir(), "listings")
	for i := range worthSaving {
		dir := filepath.Join(path, fmt.Sprint(i))
		must(t, os.MkdirAll(dir+"/sub", 0o700), os.WriteFile(dir+"/odd\n\xff", nil, 0o600), os.Symlink("sub", dir+"/link"), unix.Mkfifo(dir+"/pipe", 0o600))
	}
	root, err = beneath.Open(path, beneath.Reading)
	must(t, err)
	t.Cleanup(root.Close)
	if !hasExactTimes(root) {
		t.Skip("no listing is remembered on the file system of $TMPDIR")
	}
	for deadline := time.Now().Add(5 * time.Second); listAll(t, root, path, file) != 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the listings are never remembered")
		}
	}
	return root, path, file
}

// listAll checks every listing against the directory itself, and returns how many were not remembered.
func listAll(t *testing.T, root *beneath.Dir, path, file string) (read int) {
	t.Helper()
	m := Load(file)
	defer m.Save()
	for i := range worthSaving {
		name := fmt.Sprint(i)
		dir, err := m.Enter(root, name)
		must(t, err)
		if _, found := m.stored[stateOf(&dir.Stat)]; !found {
			read++
		}
		got, err := m.List(dir)
		dir.Close()
		byPath, pathErr := Load(file).ListAt(root.Fd(), name)
		entries, readErr := os.ReadDir(filepath.Join(path, name))
		must(t, err, pathErr, readErr)
		same := func(a beneath.Entry, b os.DirEntry) bool { return a.Name == b.Name() && a.Type == b.Type() }
		if !slices.EqualFunc(got, entries, same) || !slices.Equal(got, byPath) {
			t.Fatalf("%s is listed as %v and %v, and has %v", name, got, byPath, entries)
		}
	}
	return read
}

func TestOnlyChangedDirectoriesAreListedAgain(t *testing.T) {
	root, path, file := remembered(t)
	before, err := os.Stat(path + "/0")
	must(t, err,
		os.WriteFile(path+"/0/.env", nil, 0o600), os.Chtimes(path+"/0", before.ModTime(), before.ModTime()),
		os.Rename(path+"/1/pipe", path+"/1/other"),
		os.Remove(path+"/2/link"), os.Mkdir(path+"/2/link", 0o700),
		os.RemoveAll(path+"/3"), os.Mkdir(path+"/3", 0o700))
	if read := listAll(t, root, path, file); read != 4 {
		t.Errorf("%d directories were read", read)
	}
}

func TestAChangeAfterEnterIsListed(t *testing.T) {
	root, path, file := remembered(t)
	m := Load(file)
	dir, err := m.Enter(root, "0")
	must(t, err, os.WriteFile(path+"/0/.env", nil, 0o600))
	defer dir.Close()
	if entries, err := m.List(dir); err != nil || entries[0].Name != ".env" || m.added != 0 {
		t.Errorf("it lists %v (%v), and would remember %d directories that have only just changed", entries, err, m.added)
	}
}

func TestADamagedFileIsNotUsed(t *testing.T) {
	_, _, file := remembered(t)
	content, err := os.ReadFile(file)
	must(t, err)
	for at := range content {
		damaged := slices.Clone(content)
		if damaged[at] ^= 4; decode(damaged) != nil || decode(content[:at]) != nil {
			t.Fatalf("damage at byte %d goes unnoticed", at)
		}
	}
}
