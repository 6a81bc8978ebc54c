package tool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/spore/spore/pkg/protocol/toolspec"
)

// textFile reads ranges of a file as UTF-8, in constant memory. If there is more after a range, it also returns a note on how to
// read on.
type textFile struct {
	file     io.ReaderAt
	size     int64
	start    int64             // past the byte order mark
	decoding encoding.Encoding // nil for UTF-8
}

func (t textFile) lines(args *toolspec.Args) (part []byte, more string, err error) {
	var from io.Reader = io.NewSectionReader(t.file, t.start, math.MaxInt64-t.start)
	if t.decoding != nil {
		from = t.decoding.NewDecoder().Reader(from)
	}
	reader := bufio.NewReaderSize(from, maxRead)
	first, position := max(args.Offset, 1), t.start
	for no := int64(1); ; no++ {
		line, err := reader.ReadSlice('\n')
		for no < first && errors.Is(err, bufio.ErrBufferFull) {
			position += int64(len(line))
			line, err = reader.ReadSlice('\n')
		}
		long := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !long && !errors.Is(err, io.EOF) {
			return nil, "", err
		}
		switch {
		case len(line) == 0 && no <= first:
			return nil, "", fmt.Errorf("offset %d is past its end: it has %s", first, plural(no-1, "line"))
		case len(line) == 0:
			return part, "", nil
		case no > first && (no-first == args.Length || len(part)+len(line) > maxRead):
			return part, fmt.Sprintf("[lines %d-%d; to go on, read with offset %d%s]", first, no-1, no, orAll(no-first == args.Length)), nil
		}
		if long {
			line = wholeRunes(line)
		}
		position += int64(len(line))
		if no < first {
			continue
		}
		if args.Numbered {
			part = fmt.Appendf(part, "%d\t", no)
		}
		part = append(part, line...)
		if long {
			return part, t.restOfLine(no, position), nil
		}
	}
}

// orAll returns a hint for a model that gave a small length, so that it does not read the whole file in such small steps.
func orAll(cutByLength bool) string {
	if cutByLength {
		return "; length 0 reads up to 50 KB"
	}
	return ""
}

func (t textFile) restOfLine(no, position int64) string {
	switch {
	case t.decoding != nil:
		return fmt.Sprintf("[line %d is cut short; read all of it with unit bytes, or the next with offset %d]", no, no+1)
	case position < t.size:
		return fmt.Sprintf("[line %d is cut short; to go on, read with unit bytes and offset %d]", no, position)
	}
	return ""
}

// bytes reads a range of bytes. The range ends on a whole character, so that reading on from there loses none.
func (t textFile) bytes(args *toolspec.Args) (part []byte, more string, err error) {
	first, limit := max(args.Offset, t.start), int64(maxRead)
	if t.decoding != nil {
		limit /= 3 // the most that a byte grows in UTF-8
	}
	if args.Length > 0 {
		limit = min(limit, args.Length)
	}
	raw := make([]byte, limit)
	n, err := t.file.ReadAt(raw, first)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	if n == 0 {
		return nil, "", fmt.Errorf("offset %d is past its end: it has %s", first, plural(t.size, "byte"))
	}
	last := err != nil || first+int64(n) >= t.size
	part, used := t.decode(raw[:n], last)
	if used == 0 { // less than one character was asked for
		part, used = t.decode(raw[:n], true)
	}
	if next := first + int64(used); !last {
		more = fmt.Sprintf("[bytes %d-%d of %d; to go on, read with unit bytes and offset %d%s]", first, next-1, t.size, next, orAll(limit == args.Length))
	}
	return part, more, nil
}

func (t textFile) decode(raw []byte, last bool) (text []byte, used int) {
	var decoder transform.Transformer = transform.Nop
	if t.decoding != nil {
		decoder = t.decoding.NewDecoder()
	} else if !last {
		raw = wholeRunes(raw)
	}
	text = make([]byte, 3*len(raw))
	// The only error is a character cut short, which is left for the next range.
	size, used, _ := decoder.Transform(text, raw, last)
	return text[:size], used
}
