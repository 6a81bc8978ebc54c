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

// maxPackedBytes is the largest gzip file that is held to be checked.
const maxPackedBytes = 32 << 20

// packedRoom bounds the memory of all that are held at once.
var packedRoom = semaphore.NewWeighted(4 * maxPackedBytes)

// vetFile reports whether a gzip body may pass undecoded, as a client that asked for no encoding expects of a .tar.gz.
// It holds all of it first, since compressed bytes tell of what follows them. The body can then be read from its start.
func vetFile(n scrub.Needles, reply *http.Response) (clean bool, err error) {
	size, ctx := reply.ContentLength, reply.Request.Context()
	if reply.Request.Header.Get("Accept-Encoding") != "identity" || size < 0 || size > maxPackedBytes {
		return false, nil
	}
	if err := packedRoom.Acquire(ctx, size); err != nil {
		return false, err
	}
	context.AfterFunc(ctx, func() { packedRoom.Release(size) })
	packed := make([]byte, size)
	if _, err := io.ReadFull(reply.Body, packed); err != nil {
		return false, err
	}
	reply.Body = body{io.MultiReader(bytes.NewReader(packed), reply.Body), reply.Body} // its end brings the trailers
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
