package browser

import (
	"context"
	"encoding/json"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/spore/spore/pkg/fault"
)

// maxMessage is room for a screenshot or the outline of a very long page.
const maxMessage = 256 << 20

type args map[string]any

// message is a reply, which has an ID, or an event.
type message struct {
	ID             int
	SessionID      string
	Method         string
	Params, Result json.RawMessage
	Error          *struct{ Message string }
}

// wire is a DevTools connection, for one goroutine.
type wire struct {
	ctx      context.Context
	socket   *websocket.Conn
	incoming chan message
	lastID   int
	onEvent  func(message)
}

func dial(ctx context.Context, endpoint string) (*wire, error) {
	socket, _, err := websocket.Dial(ctx, endpoint, nil) //nolint:bodyclose // the socket owns it
	if err != nil {
		return nil, fault.New(fault.BrowserFailed, "cannot reach the browser: %w", err)
	}
	socket.SetReadLimit(maxMessage)
	w := &wire{ctx: ctx, socket: socket, incoming: make(chan message), onEvent: func(message) {}}
	go func() {
		defer close(w.incoming)
		for {
			var m message
			if wsjson.Read(ctx, socket, &m) != nil {
				return
			}
			select {
			case w.incoming <- m:
			case <-ctx.Done():
				return
			}
		}
	}()
	return w, nil
}

func (w *wire) close() { _ = w.socket.CloseNow() }

func (w *wire) send(session, method string, params args) error {
	w.lastID++
	request := args{"id": w.lastID, "method": method}
	if session != "" {
		request["sessionId"] = session
	}
	if params != nil {
		request["params"] = params
	}
	if wsjson.Write(w.ctx, w.socket, request) != nil {
		return w.lost()
	}
	return nil
}

// call handles events until its reply comes.
func (w *wire) call(session, method string, params args, result any) error {
	if err := w.send(session, method, params); err != nil {
		return err
	}
	id := w.lastID
	for m := range w.incoming {
		switch {
		case m.ID != id:
			w.onEvent(m)
		case m.Error != nil:
			return fault.New(fault.BrowserFailed, "%s", m.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
	return w.lost()
}

// await handles one event, or none if the time comes first.
func (w *wire) await(until time.Time) error {
	select {
	case m, open := <-w.incoming:
		if !open {
			return w.lost()
		}
		w.onEvent(m)
	case <-time.After(time.Until(until)):
	}
	return nil
}

func (w *wire) lost() error {
	if w.ctx.Err() != nil {
		return fault.New(fault.BrowserFailed, "the page did not answer in %s", Patience).Hint("read it again, or close and open it")
	}
	return fault.New(fault.BrowserFailed, "the browser has exited or disconnected").Hint("open the page again")
}
