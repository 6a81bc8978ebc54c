package filelock_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/base/filelock"
)

func TestWhichLocksConflict(t *testing.T) {
	for name, c := range map[string]struct {
		held, wanted filelock.Lock
		conflict     bool
	}{
		"one byte":             {filelock.Byte(3), filelock.Byte(3), true},
		"two bytes":            {filelock.Byte(3), filelock.Byte(4), false},
		"a byte in a range":    {filelock.Byte(1 << 40), filelock.From(4).Shared(), true},
		"a byte before it":     {filelock.Byte(3), filelock.From(4), false},
		"shared bytes":         {filelock.From(0).Shared(), filelock.From(0).Shared(), false},
		"the whole":            {filelock.Whole(), filelock.Whole(), true},
		"the whole, shared":    {filelock.Whole().Shared(), filelock.Whole().Shared(), false},
		"the whole, not alone": {filelock.Whole().Shared(), filelock.Whole(), true},
	} {
		path := filepath.Join(t.TempDir(), "lock")
		first, err := c.held.Open(path, false)
		if first == nil {
			t.Fatalf("%s: %v", name, err)
		}
		if whole := c.wanted.Shared() == filelock.Whole().Shared(); !whole && c.wanted.BlockedAt(path) != c.conflict {
			t.Errorf("%s: the probe says %t", name, !c.conflict)
		}
		second, err := c.wanted.Open(path, false)
		if err != nil || (second == nil) != c.conflict {
			t.Errorf("%s: got %v, %v", name, second, err)
		}
		_, _ = first.Close(), second.Close()
	}
}

func TestAWaiterGetsADirectoryOnceItIsReleased(t *testing.T) {
	dir := t.TempDir()
	holder, _ := os.Open(dir)
	defer holder.Close()
	waiter, _ := os.Open(dir)
	defer waiter.Close()
	lock := filelock.Whole()
	if taken, err := lock.Try(holder); !taken {
		t.Fatal(err)
	}
	got := make(chan error)
	go func() { got <- lock.Wait(waiter) }()
	lock.Release(holder)
	if err := <-got; err != nil {
		t.Fatal(err)
	}
	if taken, err := lock.Try(holder); taken || err != nil {
		t.Errorf("the first holder took it back: %t, %v", taken, err)
	}
}

func TestALinkIsNoLockFile(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("target", filepath.Join(dir, "lock")); err != nil {
		t.Fatal(err)
	}
	if file, err := filelock.Byte(0).Open(filepath.Join(dir, "lock"), true); file != nil || err == nil {
		t.Errorf("got %v, %v", file, err)
	}
}
