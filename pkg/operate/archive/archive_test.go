package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spore/spore/pkg/fault"
)

func TestPackingKeepsLinksAsLinksAndSkipsFIFOs(t *testing.T) {
	source, target, outside := t.TempDir(), t.TempDir(), t.TempDir()
	odd := "a\xff b\n" + strings.Repeat("n", 200)
	var packed bytes.Buffer
	w, err := NewWriter(&packed, "top")
	if err = errors.Join(err,
		os.WriteFile(filepath.Join(outside, "private"), []byte("hush"), 0o600),
		os.WriteFile(filepath.Join(source, odd), []byte("kept"), 0o700),
		os.Symlink(outside, filepath.Join(source, "link")),
		syscall.Mkfifo(filepath.Join(source, "fifo"), 0o600),
		w.Add("data", source), w.Close()); err != nil {
		t.Fatal(err)
	}
	if w.Files != 1 || len(w.Omitted) != 1 || w.Omitted[0].Path != "data/fifo" || w.Omitted[0].Lost {
		t.Errorf("packed %d files, omitting %+v", w.Files, w.Omitted)
	}
	whole := packed.Bytes()
	top, err := Unpack(bytes.NewReader(whole), target, 1<<20)
	content, _ := os.ReadFile(filepath.Join(target, "data", odd))
	link, _ := os.Readlink(filepath.Join(target, "data", "link"))
	if err != nil || top != "top" || string(content) != "kept" || link != outside {
		t.Errorf("got %q, %q, %q, %v", top, content, link, err)
	}
	for _, cut := range []int{0, len(whole) / 2, len(whole) - 1} {
		if _, err := Unpack(bytes.NewReader(whole[:cut]), t.TempDir(), 1<<20); !fault.Is(err, fault.BadArchive) {
			t.Errorf("cut at %d: got %v", cut, err)
		}
	}
}

func crafted(t *testing.T, headers ...tar.Header) *bytes.Buffer {
	t.Helper()
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	entries := tar.NewWriter(compressed)
	for _, header := range append([]tar.Header{{Name: "top/data/", Typeflag: tar.TypeDir}}, headers...) {
		if err := entries.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = entries.Write(make([]byte, header.Size))
	}
	if err := errors.Join(entries.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return &packed
}

func TestUnpackingStaysInside(t *testing.T) {
	outside := t.TempDir()
	link := func(name, to string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: to}
	}
	for name, headers := range map[string][]tar.Header{
		"absolute":             {{Name: outside + "/file"}},
		"dot dot":              {{Name: "top/../../" + filepath.Base(outside) + "/file"}},
		"second top":           {{Name: "other/file"}},
		"through a link":       {link("top/data/l", outside), {Name: "top/data/l/file"}},
		"onto a link":          {link("top/data/l", outside+"/file"), {Name: "top/data/l"}},
		"directory on a link":  {link("top/data/l", outside), {Name: "top/data/l/", Typeflag: tar.TypeDir}, {Name: "top/data/l/file"}},
		"link at the top":      {link("top/home", outside)},
		"link to the top":      {link("top/data/l", ".."), link("top/data/l/home", outside)},
		"hard link":            {{Name: "top/data/l", Typeflag: tar.TypeLink, Linkname: outside + "/file"}},
		"FIFO":                 {{Name: "top/data/f", Typeflag: tar.TypeFifo}},
		"the same name, twice": {{Name: "top/file"}, {Name: "top/./file"}},
	} {
		if _, err := Unpack(crafted(t, headers...), t.TempDir(), 1<<20); !fault.Is(err, fault.BadArchive) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("wrote %v outside", left)
	}
}

func TestUnpackingIsBoundedAndDropsSetID(t *testing.T) {
	program, dir := tar.Header{Name: "top/data/p", Mode: 0o6700, Size: 1 << 20}, t.TempDir()
	if _, err := Unpack(crafted(t, program), t.TempDir(), 1<<20); !fault.Is(err, fault.DiskFull) {
		t.Errorf("got %v", err)
	}
	if _, err := Unpack(crafted(t, program), dir, 2<<20); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(dir, "data/p")); err != nil || info.Mode() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}
