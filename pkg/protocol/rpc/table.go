package rpc

import (
	"context"
	"encoding/json"
	"os"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/spore/spore/pkg/fault"
)

// Table is every method that a peer may call.
type Table map[string]Method

// Method is one entry of a Table.
type Method struct {
	// begin runs in arrival order; finish runs beside later requests.
	begin func(ctx context.Context, params json.RawMessage) (finish func() (any, error), err error)
	short bool
}

// None stands for absent parameters or an absent result.
type None struct{}

// Func is a method that runs in a goroutine of its own.
func Func[P, R any](handle func(context.Context, P) (R, error)) Method {
	return Staged(func(ctx context.Context, params P) func() (R, error) {
		return func() (R, error) { return handle(ctx, params) }
	})
}

// Ordered is a method that ends before the next request is read, so it must not call the peer and wait.
func Ordered[P, R any](handle func(context.Context, P) (R, error)) Method {
	method := Func(handle)
	method.short = true
	return method
}

// Notice is an Ordered method with no result.
func Notice[P any](handle func(context.Context, P)) Method {
	return Ordered(func(ctx context.Context, params P) (None, error) {
		handle(ctx, params)
		return None{}, nil
	})
}

// Staged is a method whose first step runs in arrival order, and returns the rest, which runs in a
// goroutine. The first step can register work, so that a later request to cancel it never overtakes it.
func Staged[P, R any](begin func(context.Context, P) func() (R, error)) Method {
	return Method{begin: func(ctx context.Context, raw json.RawMessage) (func() (any, error), error) {
		var params P
		if raw != nil {
			if err := json.Unmarshal(raw, &params); err != nil {
				return nil, fault.New(fault.Usage, "bad parameters: %w", err)
			}
		}
		finish := begin(ctx, params)
		return func() (any, error) { return finish() }, nil
	}}
}

type filesKey struct{}

// TakeFiles returns the files that came with the request, which the method must then close.
// Files that no method takes are closed for it.
func TakeFiles(ctx context.Context) []*os.File {
	held, ok := ctx.Value(filesKey{}).(*[]*os.File)
	if !ok {
		return nil
	}
	files := *held
	*held = nil
	return files
}

// CloseFiles closes the files, and ignores errors.
func CloseFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

type dispatcher struct{ *Conn }

func (d dispatcher) Handle(ctx context.Context, wire *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var count int
	if request.Meta != nil && json.Unmarshal(*request.Meta, &count) == nil {
		files := d.stream.takeFiles(count)
		ctx = context.WithValue(ctx, filesKey{}, &files)
	}
	answer := func(result any, err error) {
		CloseFiles(TakeFiles(ctx))
		if request.Notif {
			return
		}
		if err == nil {
			if err = wire.Reply(ctx, request.ID, result); !fault.Is(err, fault.TooLarge) {
				return
			}
		}
		failure := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
		failure.SetError(fault.From(err, fault.Internal))
		_ = wire.ReplyWithError(ctx, request.ID, failure)
	}

	method, known := d.table[request.Method]
	if !known {
		answer(nil, fault.New(fault.Denied, "%q is not offered on this connection", request.Method))
		return
	}
	var params json.RawMessage
	if request.Params != nil {
		params = *request.Params
	}
	finish, err := method.begin(ctx, params)
	switch {
	case err != nil:
		answer(nil, err)
	case method.short:
		answer(finish())
	case d.running == nil:
		go func() { answer(finish()) }()
	default:
		d.running <- struct{}{}
		go func() {
			answer(finish())
			<-d.running
		}()
	}
}
