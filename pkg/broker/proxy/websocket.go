package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/spore/spore/pkg/base/scrub"
)

// relaySocket counts an upgraded connection's bytes, and masks secrets in what the server sends.
func relaySocket(reply *http.Response, keys scrub.Needles, e *entry) error {
	upstream, ok := reply.Body.(io.ReadWriteCloser)
	if !ok {
		return errors.New("the server switched protocols, though the request did not ask for that")
	}
	var incoming io.Reader = counted{upstream, &e.received}
	if len(keys) > 0 {
		scrubHeader(keys, reply.Header)
		incoming = &frames{source: bufio.NewReader(incoming), keys: keys, message: keys.Stream()}
	}
	reply.Body = socket{body{incoming, upstream}, upstream, &e.sent}
	return nil
}

type socket struct {
	body
	upstream io.Writer
	sent     *atomic.Int64
}

func (s socket) Write(data []byte) (int, error) {
	n, err := s.upstream.Write(data)
	s.sent.Add(int64(n))
	return n, err
}

// The bits of a WebSocket frame's first two bytes (RFC 6455, section 5.2).
const (
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	opcodeBits   = 0x0f
	maskBit      = 0x80
	length16     = 126
	length64     = 127
	maxFragment  = 1 << 20
)

// frames masks secrets in a server's messages. A secret may span two frames, so some bytes are delayed and new frames are written.
// The end of a message is never delayed.
type frames struct {
	source  io.Reader
	keys    scrub.Needles
	message *scrub.Stream
	ready   bytes.Buffer
	head    byte   // the first byte of the frame being read
	left    uint64 // bytes of its payload that are still to be read
}

func (f *frames) Read(buffer []byte) (int, error) {
	if f.ready.Len() == 0 {
		if err := f.advance(); err != nil {
			return 0, err
		}
	}
	return f.ready.Read(buffer)
}

func (f *frames) advance() error {
	if f.left == 0 {
		if err := f.readHead(); err != nil {
			return err
		}
	}
	payload := make([]byte, min(f.left, maxFragment))
	if _, err := io.ReadFull(f.source, payload); err != nil {
		return err
	}
	head := f.head
	if f.left -= uint64(len(payload)); f.left > 0 {
		head &^= finalBit
		f.head &^= opcodeBits // the rest is a continuation
	}
	if head&controlBit != 0 {
		payload = []byte(f.keys.String(string(payload)))
	} else {
		payload = f.message.Next(payload, head&finalBit != 0)
	}
	switch size := uint64(len(payload)); {
	case size < length16:
		f.ready.Write([]byte{head, byte(size)})
	case size < 1<<16:
		f.ready.Write(binary.BigEndian.AppendUint16([]byte{head, length16}, uint16(size)))
	default:
		f.ready.Write(binary.BigEndian.AppendUint64([]byte{head, length64}, size))
	}
	f.ready.Write(payload)
	return nil
}

func (f *frames) readHead() error {
	var head [2]byte
	if _, err := io.ReadFull(f.source, head[:]); err != nil {
		return err
	}
	if head[0]&reservedBits != 0 || head[1]&maskBit != 0 {
		return errors.New("a compressed or masked frame cannot be checked for secrets")
	}
	f.head, f.left = head[0], uint64(head[1])
	if f.left < length16 {
		return nil
	}
	var size [8]byte
	field := size[:]
	if f.left == length16 {
		field = size[6:]
	}
	_, err := io.ReadFull(f.source, field)
	f.left = binary.BigEndian.Uint64(size[:])
	return err
}
