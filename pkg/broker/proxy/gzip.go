package proxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/spore/spore/pkg/base/scrub"
)

// maxGzipBytes is the size of the largest gzip file that is kept in memory to be checked for secrets.
const maxGzipBytes = 32 << 20

// gzipMemory limits the memory that all such files take together.
var gzipMemory = semaphore.NewWeighted(4 * maxGzipBytes)

// isCleanGzip reports whether a gzip body is free of secrets, and so may pass undecoded. A client that asked for no encoding
// expects that of a .tar.gz. The result is false, with no check, for any other client and for a body of unknown or too large a
// size. The whole body is read before any of it is passed on, since compressed bytes reveal something of what follows them.
// Afterwards the body can be read from its start.
func isCleanGzip(n scrub.Needles, reply *http.Response) (clean bool, err error) {
	size, ctx := reply.ContentLength, reply.Request.Context()
	if reply.Request.Header.Get("Accept-Encoding") != "identity" || size < 0 || size > maxGzipBytes {
		return false, nil
	}
	if err := gzipMemory.Acquire(ctx, size); err != nil {
		return false, err
	}
	context.AfterFunc(ctx, func() { gzipMemory.Release(size) })
	packed := make([]byte, size)
	if _, err := io.ReadFull(reply.Body, packed); err != nil {
		return false, err
	}
	reply.Body = body{io.MultiReader(bytes.NewReader(packed), reply.Body), reply.Body} // the trailers arrive only once the original body is read to its end
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	return err == nil && absentFrom(ctx, n, plain), err
}

// absentFrom reports whether a stream reaches its end with no needle in it.
func absentFrom(ctx context.Context, n scrub.Needles, stream io.Reader) bool {
	s, piece := n.Stream(), make([]byte, 32<<10)
	for ctx.Err() == nil {
		size, err := stream.Read(piece)
		if s.Next(piece[:size], err != nil); s.Found() || err != nil {
			return !s.Found() && err == io.EOF
		}
	}
	return false
}
