package repository

import (
	"slices"
	"strings"
	"testing"
)

func FuzzIndex(f *testing.F) {
	entry := strings.Repeat("\x00", 60) + "\x00\x01"
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x02" + entry + "a\x00" + entry + "b\x00" + entry))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + entry + "\x00dir/a\x00" + entry + "\x01b\x00" + entry))
	f.Fuzz(func(t *testing.T, index []byte) {
		paths := IndexPaths(index)
		if len(paths) > len(index)/60 || slices.ContainsFunc(paths, func(path string) bool { return len(path) > 4096 || strings.Contains(path, "\x00") }) {
			t.Fatalf("it gives %q", paths)
		}
	})
}
