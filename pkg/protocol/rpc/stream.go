package rpc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// MaxMessage is the size of the largest message. A peer that sends more loses the connection.
const MaxMessage = 64 << 20

// MaxStrangerMessage is the same for ServeStranger. Anything larger travels as a file.
const MaxStrangerMessage = 256 << 10

const maxStrangerRequests = 4

// envelopeRoom is more than a request takes besides its parameters.
const envelopeRoom = 1 << 10

// MaxFiles is the most files that one request may carry.
const MaxFiles = 64

// Pair returns the two ends of a new connection: one to Serve, and one for another process.
func Pair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// Inherited returns a socket that this process was started with, and keeps it from its children.
func Inherited(fd int) (*os.File, error) {
	if _, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return nil, fault.New(fault.Usage, "descriptor %d is not a socket", fd).Hint("spore starts this program; it is not run by hand")
	}
	unix.CloseOnExec(fd)
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// stream frames messages as lines. Files are sent with an empty line just before their request.
type stream struct {
	socket  *os.File
	lines   *bufio.Scanner
	ready   chan struct{} // holds reads back until the table is set
	handle  func(*jsonrpc2.Request)
	closed  context.CancelFunc
	writing sync.Mutex
	control []byte

	filesMu sync.Mutex
	files   []*os.File
}

func newStream(socket *os.File, maxMessage int) *stream {
	s := &stream{socket: socket, ready: make(chan struct{}), control: make([]byte, unix.CmsgSpace(4*MaxFiles))}
	s.lines = bufio.NewScanner(s)
	s.lines.Buffer(nil, maxMessage)
	return s
}

func (s *stream) ReadObject(message any) error {
	<-s.ready
	for s.lines.Scan() {
		if line := s.lines.Bytes(); len(line) > 0 && !s.takeRequest(line) {
			return message.(json.Unmarshaler).UnmarshalJSON(line)
		}
	}
	return io.EOF
}

// takeRequest handles a line if it is a request. The library would decode its parameters twice and encode them
// again before the method saw them, which took a tenth of a shell round.
func (s *stream) takeRequest(line []byte) bool {
	var request struct {
		ID           *jsonrpc2.ID
		Method       string
		Params, Meta *json.RawMessage
	}
	if !bytes.Contains(line, []byte(`"method":`)) || json.Unmarshal(line, &request) != nil || request.Method == "" {
		return false
	}
	s.handle(&jsonrpc2.Request{
		ID: *cmp.Or(request.ID, &jsonrpc2.ID{}), Notif: request.ID == nil, Method: request.Method, Params: request.Params, Meta: request.Meta,
	})
	return true
}

func (s *stream) WriteObject(message any) error {
	line, err := message.(json.Marshaler).MarshalJSON()
	if err = cmp.Or(err, checkSize(len(line))); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.socket.Write(append(line, '\n')); err != nil {
		return jsonrpc2.ErrClosed
	}
	return nil
}

func checkSize(size int) error {
	if size >= MaxMessage {
		return fault.New(fault.TooLarge, "a message of %d bytes is past the limit of %d", size, MaxMessage)
	}
	return nil
}

func (s *stream) Close() error {
	s.closed()
	CloseFiles(s.takeFiles(2 * MaxFiles))
	return s.socket.Close()
}

// Read is the socket's bytes; files that arrive with them are queued.
func (s *stream) Read(buffer []byte) (int, error) {
	raw, err := s.socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var n, controlLen int
	var readErr error
	err = raw.Read(func(fd uintptr) bool {
		for readErr = unix.EINTR; readErr == unix.EINTR; {
			n, controlLen, _, _, readErr = unix.Recvmsg(int(fd), buffer, s.control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
		}
		return readErr != unix.EAGAIN
	})
	if err != nil || readErr != nil || n == 0 {
		return 0, io.EOF
	}
	return n, s.queueFiles(s.control[:controlLen])
}

func (s *stream) queueFiles(control []byte) error {
	messages, err := unix.ParseSocketControlMessage(control)
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range fds {
			s.files = append(s.files, os.NewFile(uintptr(fd), "passed"))
		}
	}
	if len(s.files) > 2*MaxFiles {
		return fault.New(fault.TooLarge, "the peer sent files that no request claims")
	}
	return err
}

func (s *stream) takeFiles(count int) []*os.File {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	count = min(max(count, 0), len(s.files))
	taken := s.files[:count:count]
	s.files = s.files[count:]
	return taken
}

func (s *stream) sendFiles(files []*os.File) error {
	if len(files) > MaxFiles {
		return fault.New(fault.TooLarge, "a request carries at most %d files", MaxFiles)
	}
	fds := make([]int, len(files))
	for i, file := range files {
		// File.Fd would turn a pollable file into a blocking one.
		raw, err := file.SyscallConn()
		if err == nil {
			err = raw.Control(func(fd uintptr) { fds[i] = int(fd) })
		}
		if err != nil {
			return err
		}
	}
	raw, err := s.socket.SyscallConn()
	if err != nil {
		return jsonrpc2.ErrClosed
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		for sendErr = unix.EINTR; sendErr == unix.EINTR; {
			sendErr = unix.Sendmsg(int(fd), []byte{'\n'}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		}
		return sendErr != unix.EAGAIN
	})
	if err != nil || sendErr == unix.EPIPE || sendErr == unix.ECONNRESET {
		return jsonrpc2.ErrClosed
	}
	return os.NewSyscallError("sendmsg", sendErr)
}
