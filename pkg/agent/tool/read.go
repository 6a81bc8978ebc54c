package tool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

const (
	// maxRead limits the text of one read.
	maxRead    = 50 << 10
	sniffBytes = 4 << 10
	maxListed  = 500
)

func (c *call) read() error {
	source, err := c.toRead(c.args.Path)
	if err != nil {
		return err
	}
	defer source.close()
	if source.isDir() {
		return c.readError(c.args.Path, c.list(source))
	}
	file, err := source.open(unix.O_RDONLY)
	if err != nil {
		return c.readError(c.args.Path, err)
	}
	defer file.Close()
	c.record.File = factsOf(source.path, source.stat)

	// The file counts as seen even if the read fails. All that the model can learn of a binary file is that it is binary.
	c.result.Seen = &protocol.Seen{Path: source.path, Version: versionOf(file, source.stat)}

	head := make([]byte, sniffBytes)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return c.readError(c.args.Path, err)
	}
	if mime := message.MediaType(head[:n]); mime != "" {
		return c.attach(file, mime, source.stat.Size)
	}
	return c.readText(file, head[:n])
}

func (c *call) readText(file *os.File, head []byte) error {
	decoding, mark := byteOrderMark(head)
	if mark == 0 {
		var err error
		if decoding, err = namedEncoding(c.args.Encoding); err != nil {
			return err
		}
		c.result.Seen.Encoding = c.args.Encoding
	}
	size := c.record.File.Bytes
	switch {
	case len(head) == mark:
		c.result.Text = "[the file is empty]"
		return nil
	case decoding == nil && c.args.Unit == toolspec.Lines && bytes.IndexByte(head, 0) >= 0:
		return fmt.Errorf("%s is binary (%s); look at it with a command such as file or od, or name its encoding", c.args.Path, plural(size, "byte"))
	}
	source := textFile{file: file, size: size, start: int64(mark), decoding: decoding}
	take := source.lines
	if c.args.Unit == toolspec.Bytes {
		take = source.bytes
	}
	part, more, err := take(c.args)
	if err != nil {
		return c.readError(c.args.Path, err)
	}
	text, replaced := printable(part)
	c.record.File.Content = text
	if replaced > 0 {
		text = addLine(text, fmt.Sprintf("[%s shown as %s: not UTF-8 text; if the file has another encoding, such as windows-1252, name it]",
			plural(int64(replaced), "byte"), replacement))
	}
	c.result.Text = addLine(text, more)
	return nil
}

func (c *call) attach(file *os.File, mime string, size int64) error {
	instead := "a command can describe it"
	if mime == message.PDF {
		instead = "a command such as pdftotext can extract its text"
	}
	largest := min(c.setup.ImageBytes, message.MaxMediaBytes)
	switch {
	case c.setup.Images == 0:
		return fault.New(fault.Denied, "%s is %s, and this agent takes in no images or PDFs", c.args.Path, mime).Hint("%s", instead)
	case size > largest:
		return fault.New(fault.Denied, "%s is %s, past the limit of %s for an image or PDF", c.args.Path, plural(size, "byte"), units.FormatSize(largest)).
			Hint("make a smaller copy, or %s", instead)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return c.readError(c.args.Path, err)
	}
	if c.mediaRead.Add(1) > int64(c.setup.Images) {
		return fault.New(fault.Denied, "this turn has taken in all the images and PDFs that it may (%d)", c.setup.Images).Hint("%s", instead)
	}
	c.record.File.SHA256 = digest(data)
	c.result.Digest = c.record.File.SHA256
	c.result.Media = []message.Media{{Name: filepath.Base(c.args.Path), MIME: mime, Data: data}}
	c.result.Text = fmt.Sprintf("%s (%s, %s) is attached", c.args.Path, mime, plural(size, "byte"))
	return nil
}

func (c *call) list(source *place) error {
	dir, err := openAt(source.dir, source.name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxListed + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var names []string
	for _, entry := range entries[:min(len(entries), maxListed)] {
		name := entry.Name()
		if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
			name = fmt.Sprintf("%q", name)
		}
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	about := fmt.Sprintf("[a directory of %s]", plural(int64(len(names)), "name"))
	if len(entries) > maxListed {
		about = fmt.Sprintf("[a directory; these are %d of its names, and ls lists all]", maxListed)
	}
	c.record.File = factsOf(source.path, source.stat)
	c.result.Text, _ = printable([]byte(addLine(about, strings.Join(names, "\n"))))
	return nil
}
