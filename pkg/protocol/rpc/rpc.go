// Package rpc is JSON-RPC 2.0 between spore's own processes, one message a line over a Unix socket.
//
//	ours, theirs, _ := rpc.Pair()
//	conn := rpc.Serve(ours, rpc.Table{"add": rpc.Func(add)})
//	err := conn.Call(ctx, "start", params, &result)
//
// The connection is the caller's identity, and the table is all that it may ask.
// A request can carry open files. A fault.Error crosses with its type.
package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/spore/spore/pkg/fault"
)

// Conn is one end of a connection. It is safe for concurrent use.
type Conn struct {
	wire    *jsonrpc2.Conn
	stream  *stream
	table   Table
	running chan struct{} // limits the requests in progress, for ServeStranger
	sending sync.Mutex    // keeps a request next to its files
}

// Serve answers the table's methods on a connected Unix stream socket, which it takes over.
func Serve(socket *os.File, table Table) *Conn {
	return Accept(socket, func(*Conn) Table { return table })
}

// ServeStranger is Serve for a program that an agent runs: its messages are small, and few run at once.
func ServeStranger(socket *os.File, table Table) *Conn {
	conn := &Conn{stream: newStream(socket, MaxStrangerMessage), running: make(chan struct{}, maxStrangerRequests)}
	return conn.serve(func(*Conn) Table { return table })
}

// Accept is Serve for methods that call back: build gets the connection before any request is handled.
func Accept(socket *os.File, build func(*Conn) Table) *Conn {
	return (&Conn{stream: newStream(socket, MaxMessage)}).serve(build)
}

func (c *Conn) serve(build func(*Conn) Table) *Conn {
	ctx, cancel := context.WithCancel(context.Background())
	c.stream.handle, c.stream.closed = func(request *jsonrpc2.Request) { dispatcher{c}.Handle(ctx, c.wire, request) }, cancel
	c.wire = jsonrpc2.NewConn(context.Background(), c.stream, dispatcher{c}, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	c.table = build(c)
	close(c.stream.ready)
	return c
}

// Call sends a request with copies of the files, and decodes the answer into result unless that is nil.
func (c *Conn) Call(ctx context.Context, method string, params, result any, files ...*os.File) error {
	wait, err := c.Start(method, params, files...)
	if err != nil {
		return err
	}
	return wait(ctx, result)
}

// Start sends a request and returns at once; the caller may then close the files.
func (c *Conn) Start(method string, params any, files ...*os.File) (wait func(ctx context.Context, result any) error, err error) {
	var waiter jsonrpc2.Waiter
	err = c.send(params, files, func(params any, options ...jsonrpc2.CallOption) (err error) {
		waiter, err = c.wire.DispatchCall(context.Background(), method, params, options...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, result any) error { return typed(waiter.Wait(ctx, result)) }, nil
}

// Notify sends a request that gets no answer.
func (c *Conn) Notify(method string, params any, files ...*os.File) error {
	return c.send(params, files, func(params any, options ...jsonrpc2.CallOption) error {
		return c.wire.Notify(context.Background(), method, params, options...)
	})
}

func (c *Conn) send(params any, files []*os.File, write func(any, ...jsonrpc2.CallOption) error) error {
	if len(files) == 0 {
		return typed(write(params))
	}
	// Encode and check the request before any file is sent. If the request failed after that, its files would be taken for those
	// of the next one.
	encoded, err := json.Marshal(params)
	if err = cmp.Or(err, checkSize(len(encoded)+envelopeRoom)); err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := c.stream.sendFiles(files); err != nil {
		return typed(err)
	}
	return typed(write(json.RawMessage(encoded), jsonrpc2.Meta(len(files))))
}

// Done is closed once either side has closed the connection.
func (c *Conn) Done() <-chan struct{} { return c.wire.DisconnectNotify() }

// Close ends the connection, and cancels the context of every method that it is running.
func (c *Conn) Close() { _ = c.wire.Close() }

func typed(err error) error {
	if remote, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		failure := &fault.Error{Type: fault.Internal, Message: remote.Message}
		if remote.Data != nil {
			_ = json.Unmarshal(*remote.Data, failure)
		}
		return failure
	}
	if errors.Is(err, jsonrpc2.ErrClosed) {
		return fault.New(fault.PeerGone, "the other process has ended")
	}
	return err
}
