package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
)

const (
	// maxOwnSockets limits the descriptors that are held. A server that starts to listen past that limit cannot be reached.
	maxOwnSockets = 512
	// maxSocketUses bounds the record. Nothing is allowed that could not be reported.
	maxSocketUses = 100_000
	// siocUnixFile opens the file that a socket is bound to.
	siocUnixFile = unix.SIOCPROTOPRIVATE
)

// sockets tells the Unix sockets that commands may reach from the host's.
type sockets struct {
	sandbox.Sockets
	door string
	// own has the files that commands listen on. Each is held open, so that its inode number cannot be reused for one of the
	// host's sockets.
	own  map[inode]int
	uses int
}

// noteListener makes a socket's file the sandbox's own. It does nothing for any other socket.
func (r *request) noteListener(number int32) {
	socket, err := r.hold(r.copyDescriptor(number))
	if err != nil {
		return
	}
	if domain, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); domain != unix.AF_UNIX {
		return
	}
	fd, err := unix.IoctlRetInt(socket, siocUnixFile)
	if err != nil {
		return
	}
	own, file := r.sockets.own, place{dir: fd}
	for id, held := range own {
		if other := (place{dir: held}); other.look() != nil || other.stat.Nlink == 0 {
			_ = unix.Close(held)
			delete(own, id)
		}
	}
	if file.look() != nil || own[file.inode()] != 0 || len(own) >= maxOwnSockets {
		_ = unix.Close(fd)
		return
	}
	own[file.inode()] = fd
}

// connect is done here for sockets of every family. If any were left to the kernel, a second thread could
// swap the socket and the address once they had been checked.
func (r *request) connect(number int32, at uint64, size uint32) error {
	if size > unix.SizeofSockaddrAny+16 { // the kernel's sockaddr_storage
		return unix.EINVAL
	}
	address := make([]byte, size)
	if err := r.readAll(at, address); err != nil {
		return err
	}
	socket, err := r.hold(r.copyDescriptor(number))
	if err != nil {
		return err
	}
	if size > 2 && binary.NativeEndian.Uint16(address) == unix.AF_UNIX && address[2] != 0 {
		name, _, _ := bytes.Cut(address[2:], []byte{0})
		file, err := r.openSocket(string(name))
		if err != nil {
			return err
		}
		address = append(address[:2], byNumber(file)...)
	}
	if !r.Waits() {
		return unix.ESRCH
	}
	// A connect can wait for as long as its server likes.
	call, held := r.Call, &request{held: r.held}
	r.held, r.postponed = nil, true
	go func() {
		var answer seccomp.Answer
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(address))), uintptr(len(address))); errno != 0 {
			answer.Err = errno
		}
		held.release() // before the answer, so that the caller's close is the last one
		call.Answer(answer)
	}()
	return nil
}

// openSocket opens the file that a name leads the caller to, unless that is a socket which it may not reach.
func (r *request) openSocket(name string) (_ int, err error) {
	from := r.root
	if name[0] != '/' {
		if from, err = r.descriptor(unix.AT_FDCWD); err != nil {
			return 0, err
		}
	}
	p, err := r.walk(from, name, true)
	if errors.Is(err, errElsewhere) || err == nil && p.name == "" {
		return 0, unix.EACCES
	} else if err != nil {
		return 0, err
	}
	fd, err := r.hold(unix.Openat(p.dir, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
	if err != nil {
		return 0, err
	}
	file, s := place{dir: fd}, &r.sockets
	switch {
	case file.look() != nil || !file.is(unix.S_IFSOCK):
		return 0, unix.ECONNREFUSED
	case s.own[file.inode()] != 0 || p.path == s.door || s.IsOwn(p.path):
		return fd, nil
	case s.uses >= maxSocketUses:
		return 0, unix.EACCES
	}
	s.uses++
	use := sandbox.SocketUse{Path: p.path, Allowed: slices.Contains(s.Named, p.path)}
	if r.ReportSocket(use); !use.Allowed {
		return 0, unix.EACCES
	}
	return fd, nil
}

// replacesSocket reports whether a move could put another of the host's sockets at a path that the policy allows.
func (r *request) replacesSocket(from, to *place) bool {
	carries := from.is(unix.S_IFDIR) || from.is(unix.S_IFSOCK) && r.sockets.own[from.inode()] == 0
	return carries && slices.ContainsFunc(r.sockets.Named, func(named string) bool { return sandbox.Within(named, to.path) })
}

// socketPair returns a pair of SOCK_SEQPACKET sockets in place of a pair of datagram sockets. They also keep message boundaries,
// but can send only to each other.
func (r *request) socketPair(kind int, at uint64) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|kind&unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	r.held = append(r.held, pair[:]...)
	var numbers []byte
	for _, end := range pair {
		number, err := r.Give(end, kind&unix.SOCK_CLOEXEC != 0)
		if err != nil {
			return err
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(number))
	}
	local := []unix.Iovec{{Base: &numbers[0], Len: uint64(len(numbers))}}
	_, err = unix.ProcessVMWritev(int(r.Thread), local, []unix.RemoteIovec{{Base: uintptr(at), Len: len(numbers)}}, 0)
	return err
}
