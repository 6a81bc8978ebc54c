package egress

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/accept"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// maxVisitors is how many connections a listener takes at once. Any more wait.
const maxVisitors = 256

// Port is a port of the host's loopback that leads into a sandbox.
type Port struct{ listeners []*os.File }

// OpenPort listens on 127.0.0.1 and ::1, since "localhost" may mean either. Each connection is closed once visit returns.
func OpenPort(port uint16, visit func(*os.File)) (*Port, error) {
	four, err := listen(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
	if err != nil {
		return nil, err
	}
	p := &Port{[]*os.File{four}}
	// Any other failure means that the machine has no IPv6.
	if six, err := listen(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: int(port)}); err == nil {
		p.listeners = append(p.listeners, six)
	} else if errors.Is(err, unix.EADDRINUSE) {
		p.Close()
		return nil, err
	}
	for _, listener := range p.listeners {
		go serveVisitors(listener, visit)
	}
	return p, nil
}

// Close frees the port. Connections that are open stay open.
func (p *Port) Close() { rpc.CloseFiles(p.listeners) }

func listen(family int, address unix.Sockaddr) (*os.File, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // or the last turn's connections would hold the port
	if err = unix.Bind(fd, address); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "listener"), nil
}

func serveVisitors(listener *os.File, visit func(*os.File)) {
	room := make(chan struct{}, maxVisitors)
	for {
		visitor, err := accept.Next(listener, 0)
		if err != nil {
			return
		}
		room <- struct{}{}
		go func() {
			visit(visitor)
			_ = visitor.Close()
			<-room
		}()
	}
}
