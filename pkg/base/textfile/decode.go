package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode converts a stream to UTF-8 as Lines does, for a caller that wants only part of a file. It checks nothing.
func Decode(from io.Reader) io.Reader {
	return transform.NewReader(from, decoder())
}

// decoder goes by the byte order mark. Without one the bytes are taken for UTF-8, and nothing is guessed.
func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
