package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"iter"
	"os"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
)

// Line is one item's result in the output.
type Line struct {
	ID         string          `json:"id"`
	StopReason cell.StopReason `json:"stopReason"`
	// Output is the answer: null if there is none, a JSON value if there is a schema, and otherwise a string.
	Output json.RawMessage `json:"output"`
	Cost   float64         `json:"cost"`
	Error  fault.Type      `json:"error,omitempty"`
	Detail string          `json:"detail,omitempty"`
}

// NewLine makes an item's line. The answer is included as JSON if it has passed a schema.
func NewLine(id string, result *cell.Result, hasSchema bool) Line {
	line := Line{ID: id, StopReason: result.StopReason, Cost: result.Cost, Error: result.Error, Detail: result.Detail}
	if hasSchema && json.Valid([]byte(result.Output)) {
		line.Output = json.RawMessage(result.Output)
	} else if result.Output != "" {
		line.Output = encode(result.Output)
	}
	return line
}

// encode returns one line of JSON, with its newline.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return text.Bytes()
}

// Lines yields lines of JSON, each with its newline. It stops after an error.
type Lines = iter.Seq2[[]byte, error]

// Results takes lines in any order, and returns them in the order of the input. It keeps them in unlinked temporary files.
type Results struct {
	// index has the offset and the length of each line in spool.
	spool, index *os.File
	unwritten    *bufio.Writer
	size         uint64
	count        int
	err          error
}

const indexEntry = 16

// NewResults makes an empty Results, with its temporary files in dir.
func NewResults(dir string) (r *Results, err error) {
	r = &Results{}
	for _, file := range []**os.File{&r.spool, &r.index} {
		if *file, err = os.CreateTemp(dir, ".results-"); err != nil {
			r.Close()
			return nil, err
		}
		_ = os.Remove((*file).Name())
	}
	r.unwritten = bufio.NewWriterSize(r.spool, 64<<10)
	return r, nil
}

// Close frees the temporary files.
func (r *Results) Close() { _, _ = r.spool.Close(), r.index.Close() }

// Put stores a value as line number at, counted from zero. A failure is reported later, by InOrder.
func (r *Results) Put(at int, value any) {
	line := encode(value)
	entry := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, r.size), uint64(len(line)))
	_, err := r.index.WriteAt(entry, int64(at)*indexEntry)
	_, _ = r.unwritten.Write(line)
	r.size, r.count, r.err = r.size+uint64(len(line)), r.count+1, cmp.Or(r.err, err)
}

// InOrder yields the lines. Call it after the last Put.
func (r *Results) InOrder() Lines {
	return func(yield func([]byte, error) bool) {
		err := cmp.Or(r.err, r.unwritten.Flush())
		index := bufio.NewReader(io.NewSectionReader(r.index, 0, int64(r.count)*indexEntry))
		var entry [indexEntry]byte
		for at := 0; at < r.count && err == nil; at++ {
			if _, err = io.ReadFull(index, entry[:]); err == nil {
				line := make([]byte, binary.LittleEndian.Uint64(entry[8:]))
				if _, err = r.spool.ReadAt(line, int64(binary.LittleEndian.Uint64(entry[:]))); err == nil && !yield(line, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}
