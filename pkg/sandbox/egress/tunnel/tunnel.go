// Package tunnel reaches a TCP port from inside a sandbox, for a program that does not link net/http.
package tunnel

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// Dial connects through $HTTPS_PROXY, unless the host is in $NO_PROXY. What comes back is read from incoming.
func Dial(host, port string) (conn *net.TCPConn, incoming io.Reader, err error) {
	target, err := netrule.ParseTarget(net.JoinHostPort(host, port), 0)
	if err != nil {
		return nil, nil, fault.New(fault.Usage, "%w", err)
	}
	if slices.Contains(strings.Split(os.Getenv("NO_PROXY"), ","), target.Host) {
		conn, err = dial(target.String())
		return conn, conn, err
	}
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil || proxy.Host == "" {
		return nil, nil, fault.New(fault.Usage, "HTTPS_PROXY names no proxy").Hint("keep it in the command's environment")
	}
	if conn, err = dial(proxy.Host); err != nil {
		return nil, nil, err
	}
	credentials := base64.StdEncoding.EncodeToString([]byte(proxy.User.String()))
	_, _ = fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\nProxy-Authorization: Basic %[2]s\r\n\r\n", target, credentials)
	reply := textproto.NewReader(bufio.NewReader(conn))
	status, err := reply.ReadLine()
	if err == nil {
		_, err = reply.ReadMIMEHeader()
	}
	if err == nil && !strings.HasPrefix(status, "HTTP/1.1 200") {
		why, _ := reply.ReadLine()
		err = fault.New(fault.Denied, "%s", strings.TrimPrefix(why, "spore: "))
	}
	if err != nil {
		_ = conn.Close()
	}
	return conn, reply.R, err
}

func dial(address string) (*net.TCPConn, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	return net.DialTCP("tcp", nil, resolved)
}
