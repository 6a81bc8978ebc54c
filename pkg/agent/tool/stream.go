package tool

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// inlineBytes is the longest stream that the model sees whole. Of a longer one it sees the head and the tail.
	inlineBytes = 30 << 10
	headBytes   = 6 << 10
	tailBytes   = 10 << 10
	chunkBytes  = 64 << 10
)

var (
	errOutputCap = errors.New("the output passed its limit")
	chunks       = sync.Pool{New: func() any { return new([chunkBytes]byte) }}
)

// stream copies one of a command's outputs from a pipe to a file. If the command had the file itself, it could exceed the output
// limit, and change the file's mode through /dev/stdout. A short stream needs no file at all.
type stream struct {
	limit    int64
	spool    string  // the file under calls/, made when first needed
	target   *target // the file that the call named, if any
	live     *liveOutput
	pipe     *os.File
	writeEnd *os.File
	ended    chan struct{} // closed once nothing more will be read

	mu      sync.Mutex
	file    *os.File
	path    string // of file
	size    int64
	lines   int64
	head    []byte // the whole stream, until there is a file
	tail    []byte
	sum     hash.Hash
	open    openLine
	failure error
	settled bool
}

// pipe returns a pipe. Our end is non-blocking, so that Go can poll it. The command's end blocks, as programs expect.
func pipe(ours int) (ends [2]*os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return ends, os.NewSyscallError("pipe", err)
	}
	_, _ = unix.FcntlInt(uintptr(fds[ours]), unix.F_SETFL, unix.O_NONBLOCK)
	return [2]*os.File{os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe")}, nil
}

func newStream(spool string, target *target, limit int64) (*stream, error) {
	ends, err := pipe(0)
	if err != nil {
		return nil, err
	}
	return &stream{
		limit: limit, spool: spool, target: target, pipe: ends[0], writeEnd: ends[1],
		ended: make(chan struct{}), sum: sha256.New(),
	}, nil
}

// pump reads the pipe until its last writer has closed it. For a background server, that is long after the call.
func (s *stream) pump(process Process) {
	if raw, err := s.pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			for {
				s.mu.Lock()
				n, err := s.readOnce(int(fd))
				s.mu.Unlock()
				if n <= 0 {
					return !errors.Is(err, unix.EAGAIN)
				}
			}
		})
	}
	s.mu.Lock()
	failed := s.failure != nil
	s.mu.Unlock()
	if failed {
		_ = process.Kill() // if that fails, the closed pipe still stops the writer
	}
	_ = s.pipe.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.ended)
	s.release()
}

// readOnce reads one chunk. It returns zero at the end of the stream, and once the stream has failed.
func (s *stream) readOnce(fd int) (int, error) {
	if s.failure != nil {
		return 0, nil
	}
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	n, err := unix.Read(fd, chunk[:])
	if n > 0 {
		s.failure = s.take(chunk[:n])
	}
	return n, err
}

func (s *stream) take(data []byte) (full error) {
	if room := s.limit - s.size; s.limit > 0 && int64(len(data)) > room {
		data, full = data[:room], errOutputCap
	}
	if s.size+int64(len(data)) > inlineBytes {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if s.file != nil {
		n, err := s.file.Write(data)
		if err != nil {
			data, full = data[:n], err
		}
	}
	s.size += int64(len(data))
	s.lines += int64(bytes.Count(data, []byte{'\n'}))
	s.sum.Write(data)
	s.live.add(&s.open, data)
	s.head = append(s.head, data[:min(len(data), inlineBytes-len(s.head))]...)
	fresh := data[max(0, len(data)-tailBytes):]
	kept := s.tail[max(0, len(s.tail)+len(fresh)-tailBytes):]
	s.tail = append(append(s.tail[:0], kept...), fresh...)
	return full
}

// await waits for the stream's end until the deadline, and then takes what is in the pipe and no more.
// It reports whether a background process still holds the pipe.
func (s *stream) await(deadline time.Time) (held bool) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-s.ended:
		return false
	case <-timer.C:
	}
	raw, err := s.pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		s.mu.Lock()
		defer s.mu.Unlock()
		waiting, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		for n := 1; waiting > 0 && n > 0; waiting -= n {
			n, _ = s.readOnce(int(fd))
		}
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0)
		held = s.failure == nil && state[0].Revents&unix.POLLHUP == 0
	})
	return held
}

func (s *stream) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// release closes the file once both the call and the pump are done with it.
func (s *stream) release() {
	select {
	case <-s.ended:
		if s.settled && s.file != nil {
			_ = s.file.Close()
		}
	default:
	}
}
