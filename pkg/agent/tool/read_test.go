package tool

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/protocol"
)

func TestReadText(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct {
		file string
		args with
		want string
	}{
		{"a\nb\nc", with{}, "a\nb\nc"},
		{"", with{}, "[the file is empty]"},
		{"a\nb\nc\n", with{"offset": 2, "numbered": true}, "2\tb\n3\tc\n"},
		{"a\nb\nc\n", with{"offset": 2, "length": 1}, "b\n[lines 2-2; to go on, read with offset 3; length 0 reads up to 50 KB]"},
		{"a\nb\n", with{"length": 2}, "a\nb\n"},
		{"abcdef", with{"unit": "bytes", "offset": 1, "length": 2}, "bc\n[bytes 1-2 of 6; to go on, read with unit bytes and offset 3; length 0 reads up to 50 KB]"},
		{"\xef\xbb\xbfé\r\n", with{"encoding": "latin-1"}, "é\r\n"},
		{"\xff\xfe\xe9\x00\n\x00", with{}, "é\n"},
		{"\xfe\xff\x00\xe9\x00\n", with{"encoding": "utf-16"}, "é\n"},
		{"\xe9\x00", with{"encoding": "utf-16le"}, "é"},
		{"caf\xe9 \x80", with{"encoding": "cp1252"}, "café €"},
		{"\x93\xfa\x96\x7b", with{"encoding": "Shift_JIS"}, "日本"},
		{"caf\xe9", with{}, "caf\uFFFD\n[1 byte shown as \uFFFD: not UTF-8 text; if the file has another encoding, such as windows-1252, name it]"},
	} {
		b.put("f", c.file)
		c.args["path"] = "f"
		if got := b.run("read", c.args).Text; got != c.want {
			t.Errorf("%q with %v: got %q, want %q", c.file, c.args, got, c.want)
		}
	}
}

func TestReadOtherThings(t *testing.T) {
	b := newBench(t)
	b.put("data/two", "a\nb\n")
	b.put("data/elf", "\x7fELF\x00\x00")
	must(t, syscall.Mkfifo(b.path("fifo"), 0o600))
	must(t, os.Symlink("loop", b.path("loop")))
	b.want("read", with{"path": "data/"}, protocol.OK, "[a directory of 2 names]\nelf\ntwo")
	b.want("read", with{"path": "."}, protocol.OK, "data/\n")
	b.want("read", with{"path": "~/two"}, protocol.OK, "a\nb\n")
	b.want("read", with{"path": "data/two", "offset": 3}, protocol.Exited, "it has 2 lines")
	b.want("read", with{"path": "data/two", "offset": 4, "unit": "bytes"}, protocol.Exited, "it has 4 bytes")
	b.want("read", with{"path": "data/two", "encoding": "klingon"}, protocol.Refused, "unknown encoding")
	b.want("read", with{"path": "data/elf"}, protocol.Exited, "binary (6 bytes)")
	b.want("read", with{"path": "fifo"}, protocol.Exited, "FIFO")
	b.want("read", with{"path": "/dev/zero"}, protocol.Exited, "device")
	b.want("read", with{"path": "loop"}, protocol.Exited, "symbolic links")
	b.want("read", with{"path": "data/none/x"}, protocol.Exited, "no such file")
	b.want("read", with{"path": "data/two/x"}, protocol.Exited, "not a directory")
}

func TestAMistakenPathIsExplained(t *testing.T) {
	b := newBench(t)
	b.want("write", with{"path": "data/*.log", "content": "x"}, protocol.OK, "no other file has changed")
	b.put("not-at-the-root", "x")
	b.want("read", with{"path": "/not-at-the-root"}, protocol.Exited, "did you mean not-at-the-root?")
	b.want("write", with{"path": "/not-at-the-root", "content": "y"}, protocol.Refused, "did you mean not-at-the-root?")
	if text := b.run("read", with{"path": "/nowhere/f"}).Text; strings.Contains(text, "did you mean") {
		t.Errorf("a guess with no ground: %s", text)
	}
}

func TestMediaKeepsToItsBudget(t *testing.T) {
	b := newBench(t)
	const png = "\x89PNG\r\n\x1a\n...."
	b.put("small", png)
	b.put("big.pdf", "%PDF-"+strings.Repeat("x", 1024))
	b.want("read", with{"path": "big.pdf"}, protocol.Refused, "1KB", "pdftotext")
	if media := b.want("read", with{"path": "small"}, protocol.OK).Media; len(media) != 1 || media[0].MIME != "image/png" || string(media[0].Data) != png {
		t.Errorf("got %v", media)
	}
	b.want("read", with{"path": "small"}, protocol.Refused, "all the images")
	b.setup.Images = 0
	b.want("read", with{"path": "small"}, protocol.Refused, "no images")
}

var goOn = regexp.MustCompile(`\n?\[[^\[]*to go on, read with (unit bytes and )?offset (\d+)(?:; [^\]]*)?\]$`)

func TestFollowingTheHintsGivesTheWholeFile(t *testing.T) {
	b := newBench(t)
	rapid.Check(t, func(t *rapid.T) {
		var want string
		for _, count := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 7, 3000, maxRead / 10, 9000}), 1, 5).Draw(t, "lines") {
			want += strings.Repeat("aé日😀", count) + "\n"
		}
		file, args := want, with{"path": "f", "length": rapid.SampledFrom([]int{0, 2}).Draw(t, "length")}
		if rapid.Bool().Draw(t, "utf16") {
			file, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(want)
			args = with{"path": "f", "unit": "bytes"}
		}
		b.put("f", file)
		var got string
		for {
			text := b.run("read", args).Text
			cut := max(0, len(text)-200)
			hint := goOn.FindStringSubmatch(text[cut:])
			if len(text) > maxRead+200 {
				t.Fatalf("one read gave %d bytes", len(text))
			}
			if got += text; hint == nil {
				break
			}
			got = strings.TrimSuffix(got, hint[0])
			args["offset"], _ = strconv.Atoi(hint[2])
			if hint[1] != "" {
				args["unit"], args["length"] = "bytes", 0
			}
		}
		// A hint has a line of its own, so the line end before it is not told from the file's.
		if strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(want, "\n", "") {
			t.Fatalf("got %d bytes, want %d", len(got), len(want))
		}
	})
}

func TestReadSkipsInConstantMemory(t *testing.T) {
	b := newBench(t)
	b.put("huge", strings.Repeat("x\n", sniffBytes))
	file, err := os.OpenFile(b.path("huge"), os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte("\nlast\n"), 64<<20)
	must(t, err)
	must(t, file.Close())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.want("read", with{"path": "huge", "offset": sniffBytes + 2, "numbered": true}, protocol.OK, fmt.Sprintf("%d\tlast\n", sniffBytes+2))
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
