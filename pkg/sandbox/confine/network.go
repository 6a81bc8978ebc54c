package confine

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
)

const loopbackIndex = 1 // in every network namespace

func raiseLoopback() error {
	link := unix.IfInfomsg{Index: loopbackIndex, Flags: unix.IFF_UP, Change: unix.IFF_UP}
	return doing("raise the loopback interface", configure(unix.RTM_SETLINK, link))
}

// claimAddress makes an address local, so that a connection to it reaches its listener.
func claimAddress(ip netip.Addr) error {
	address := unix.IfAddrmsg{Family: uint8(family(ip)), Prefixlen: uint8(ip.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex}
	local := unix.RtAttr{Type: unix.IFA_LOCAL, Len: uint16(unix.SizeofRtAttr + ip.BitLen()/8)}
	if err := configure(unix.RTM_NEWADDR, address, local, ip.AsSlice()); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// configure sends one request to the kernel's routing service.
func configure(request uint16, parts ...any) error {
	var body []byte
	for _, part := range parts {
		body, _ = binary.Append(body, binary.NativeEndian, part)
	}
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: request, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK}
	message, _ := binary.Append(nil, binary.NativeEndian, header)
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, append(message, body...)); err != nil {
		return err
	}
	var answer [512]byte
	if _, err := unix.Read(fd, answer[:]); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

func family(ip netip.Addr) int {
	if ip.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// listenAll returns the door, then a listener for each of the plan's addresses.
func listenAll(plan sandbox.Plan) ([]*os.File, error) {
	door, err := listen(unix.AF_UNIX, &unix.SockaddrUnix{Name: plan.Dir + "/door"})
	if err != nil {
		return nil, doing("open the runner's socket", err)
	}
	sockets := []*os.File{door}
	for _, address := range plan.Listen {
		socket, err := listenTCP(address)
		if err != nil {
			return sockets, doing("listen on "+address, err)
		}
		sockets = append(sockets, socket)
	}
	return sockets, nil
}

func listenTCP(text string) (*os.File, error) {
	address, err := netip.ParseAddrPort(text)
	if err != nil {
		return nil, err
	}
	ip, port := address.Addr().Unmap(), int(address.Port())
	if !ip.IsLoopback() {
		if err := claimAddress(ip); err != nil {
			return nil, err
		}
	}
	if ip.Is4() {
		return listen(unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: port})
	}
	return listen(unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.As16(), Port: port})
}

func listen(domain int, address unix.Sockaddr) (*os.File, error) {
	fd, err := unix.Socket(domain, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if domain != unix.AF_UNIX {
		// Loopback needs no pacing. The host's default congestion control may pace with a timer for each packet.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	}
	if err = unix.Bind(fd, address); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "listener"), nil
}

// dialLoopback returns one connected socket.
func dialLoopback(port uint16) ([]*os.File, error) {
	socket, err := dial(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
	if err != nil {
		socket, err = dial(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: int(port)})
	}
	if err != nil {
		return nil, err
	}
	return []*os.File{socket}, nil
}

func dial(domain int, address unix.Sockaddr) (*os.File, error) {
	fd, err := unix.Socket(domain, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 10}) // for a server whose queue stays full
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, address)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "inner"), nil
}
