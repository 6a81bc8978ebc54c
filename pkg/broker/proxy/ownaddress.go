package proxy

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// ownAddress asks the kernel whether a packet to addr would stay on this machine. The list of its interfaces'
// addresses would miss whole ranges that are routed locally.
func ownAddress(addr netip.Addr) (bool, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return false, err
	}
	defer func() { _ = unix.Close(fd) }()

	type head struct {
		Header unix.NlMsghdr
		Route  unix.RtMsg
	}
	destination := addr.AsSlice()
	request := struct {
		Head      head
		Attribute unix.RtAttr
	}{
		head{
			unix.NlMsghdr{Type: unix.RTM_GETROUTE, Flags: unix.NLM_F_REQUEST},
			unix.RtMsg{Family: unix.AF_INET6, Dst_len: uint8(addr.BitLen())},
		},
		unix.RtAttr{Type: unix.RTA_DST, Len: uint16(unix.SizeofRtAttr + len(destination))},
	}
	if addr.Is4() {
		request.Head.Route.Family = unix.AF_INET
	}
	request.Head.Header.Len = uint32(binary.Size(request) + len(destination))
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return false, err
	}
	if _, err := unix.Write(fd, append(message, destination...)); err != nil {
		return false, err
	}
	message = make([]byte, 1024)
	if _, err := unix.Read(fd, message); err != nil {
		return false, err
	}
	var reply head
	if _, err := binary.Decode(message, binary.NativeEndian, &reply); err != nil {
		return false, err
	}
	if reply.Header.Type != unix.NLMSG_ERROR {
		return reply.Route.Type != unix.RTN_UNICAST, nil
	}
	// With no route, the address can still be reached through the machine's own proxy.
	failure := unix.Errno(-int32(binary.NativeEndian.Uint32(message[unix.SizeofNlMsghdr:])))
	if errors.Is(failure, unix.ENETUNREACH) || errors.Is(failure, unix.EHOSTUNREACH) {
		return false, nil
	}
	return false, failure
}
