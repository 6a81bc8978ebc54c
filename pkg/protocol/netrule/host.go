package netrule

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Target is a host, in its one canonical spelling, and a port.
type Target struct {
	Host string `json:"host"`
	Port uint16 `json:"port"`
}

// ParseTarget reads host[:port] as a client sends it.
func ParseTarget(text string, defaultPort uint16) (Target, error) {
	host, port, err := splitPort(text)
	if err != nil {
		return Target{}, err
	}
	if port == 0 {
		port = defaultPort
	}
	if port == 0 {
		return Target{}, errors.New("the port is missing")
	}
	host, err = canonical(host)
	return Target{host, port}, err
}

// String is host:port, or the host alone when the port is zero.
func (t Target) String() string {
	host := t.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if t.Port == 0 {
		return host
	}
	return host + ":" + strconv.Itoa(int(t.Port))
}

// Is reports whether both mean one place. 127.0.0.1 is a spelling of localhost.
func (t Target) Is(other Target) bool { return t.Port == other.Port && sameHost(t.Host, other.Host) }

// Local reports whether the host is clearly not public, without resolving it.
func (t Target) Local() bool {
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		return !Public(addr)
	}
	return t.Host == "localhost" || strings.HasSuffix(t.Host, ".localhost")
}

func sameHost(a, b string) bool {
	loopback := func(host string) bool { return host == "localhost" || host == "127.0.0.1" }
	return a == b || loopback(a) && loopback(b)
}

// splitPort gives port zero where there is none.
func splitPort(text string) (string, uint16, error) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.Contains(text[:colon], ":") && text[colon-1] != ']' {
		return text, 0, nil
	}
	port, err := strconv.ParseUint(text[colon+1:], 10, 16)
	if err != nil || port == 0 {
		return "", 0, fmt.Errorf("%q is not a port from 1 to 65535", text[colon+1:])
	}
	return text[:colon], uint16(port), nil
}

// canonical removes every difference of spelling: case, a final dot, brackets, and the many ways to write an address.
func canonical(host string) (string, error) {
	if strings.Contains(host, ":") {
		if host[0] == '[' {
			host = strings.TrimSuffix(host[1:], "]")
		}
		addr, err := netip.ParseAddr(host)
		if err != nil || addr.Zone() != "" {
			return "", fmt.Errorf("%q is not an IPv6 address", host)
		}
		return addr.Unmap().String(), nil
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
		return "", errors.New("an international name is written in its xn-- form")
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if len(host) > 253 {
		return "", errors.New("a host name has at most 253 characters")
	}
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", fmt.Errorf("%q is not a host name", host)
		}
	}
	last := labels[len(labels)-1]
	if !strings.HasPrefix(last, "0x") && strings.Trim(last, "0123456789") != "" {
		return host, nil
	}
	addr, ok := inetAton(labels)
	if !ok {
		return "", fmt.Errorf("%q is not an IPv4 address", host)
	}
	return addr.String(), nil
}

// inetAton reads one to four decimal, octal or hexadecimal numbers, of which the last fills the remaining bytes.
func inetAton(parts []string) (netip.Addr, bool) {
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var bytes [4]byte
	for i, part := range parts {
		width := 1
		if i == len(parts)-1 {
			width = 4 - i
		}
		base := 10
		if digits, hex := strings.CutPrefix(part, "0x"); hex {
			part, base = digits, 16
		} else if part[0] == '0' {
			base = 8
		}
		number, err := strconv.ParseUint(part, base, 8*width)
		if err != nil {
			return netip.Addr{}, false
		}
		for at := i + width - 1; at >= i; at-- {
			bytes[at], number = byte(number&0xff), number>>8
		}
	}
	return netip.AddrFrom4(bytes), true
}

// Public reports whether an address belongs to the internet at large.
// An IPv6 address that stands for an IPv4 one is judged as that.
func Public(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	bytes := addr.As16()
	switch {
	case !addr.IsGlobalUnicast() || addr.IsPrivate():
		return false
	case within("64:ff9b::/96"): // NAT64
		return Public(netip.AddrFrom4([4]byte(bytes[12:])))
	case within("2002::/16"): // 6to4
		return Public(netip.AddrFrom4([4]byte(bytes[2:6])))
	case addr.Is6():
		return within("2000::/3") && !within("2001::/32") // Teredo
	}
	return !within("0.0.0.0/8") && !within("240.0.0.0/4") && // reserved
		!within("100.64.0.0/10") && // carrier NAT, and overlay networks
		!within("192.0.0.0/24") && !within("198.18.0.0/15") && // protocol assignments, benchmarks
		!within("168.63.129.16/32") // Azure's host agent
}
