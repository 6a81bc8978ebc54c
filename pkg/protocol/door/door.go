// Package door is how a program inside a sandbox reaches its runner.
//
// The program connects to a Unix socket and sends its tool call's token. From then on it speaks
// package rpc, and is offered only what that call may do.
package door

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/accept"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// The variables that the runner gives each command.
const (
	PathVariable  = "SPORE_DOOR"
	TokenVariable = "SPORE_TOKEN"
)

const (
	tokenLength = 26
	// maxClients bounds the runner's memory. Any more wait to be accepted.
	maxClients   = 1024
	tokenTimeout = 5 * time.Second
)

// NewToken returns a secret for one tool call.
func NewToken() string { return rand.Text()[:tokenLength] }

// Dial connects as the tool call that this process belongs to. The runner may call the table's methods.
func Dial(table rpc.Table) (*rpc.Conn, error) {
	path, token := os.Getenv(PathVariable), os.Getenv(TokenVariable)
	if path == "" || len(token) != tokenLength {
		return nil, fault.New(fault.NotInATurn, "this works only in a command that an agent runs").Hint("keep %s and %s in its environment", PathVariable, TokenVariable)
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: path})
	}
	if err == nil {
		_, err = unix.Write(fd, []byte(token))
	}
	if errors.Is(err, unix.EACCES) {
		return nil, fault.New(fault.Denied, "this sandbox cannot use the runner's socket").Hint("with contain off, that takes a newer kernel; see spore-security(7)")
	}
	if err != nil {
		return nil, fault.New(fault.NotInATurn, "cannot reach the runner at %s: %w", path, err)
	}
	socket, err := rpc.Inherited(fd)
	if err != nil {
		return nil, err
	}
	return rpc.Serve(socket, table), nil
}

// Admit returns the methods that the holder of a token may call, and a channel that is closed when the token expires. It returns
// no table for a token that is not valid.
type Admit func(token string) (rpc.Table, <-chan struct{})

// Serve accepts clients until the listening socket, which must be non-blocking, is closed.
func Serve(listener *os.File, admit Admit) {
	clients := make(chan struct{}, maxClients)
	for {
		clients <- struct{}{}
		socket, err := accept.Next(listener, unix.SOCK_NONBLOCK)
		if err != nil {
			return
		}
		go func() {
			serveClient(socket, admit)
			<-clients
		}()
	}
}

func serveClient(socket *os.File, admit Admit) {
	defer socket.Close()
	token := make([]byte, tokenLength)
	_ = socket.SetReadDeadline(time.Now().Add(tokenTimeout))
	if _, err := io.ReadFull(socket, token); err != nil {
		return
	}
	_ = socket.SetReadDeadline(time.Time{})
	table, revoked := admit(string(token))
	if table == nil {
		return
	}
	conn := rpc.ServeStranger(socket, table)
	defer conn.Close()
	select {
	case <-conn.Done():
	case <-revoked:
	}
}
