package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"unicode/utf8"
)

// maxLine leaves room for a prompt with several images.
const maxLine = 64 << 20

// The error codes of JSON-RPC. ACP's own codes, -32000 and -32002, are not used, because editors replace their message.
const (
	parseError     = -32700
	invalidRequest = -32600
	unknownMethod  = -32601
	invalidParams  = -32602
	internalError  = -32603
)

type wireError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func (e *wireError) Error() string { return e.Message }

func refuse(code int, format string, args ...any) *wireError {
	return &wireError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// frame is any message. Its id stays as it was written, since it may be null, negative or past 2^53.
type frame struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// conn is JSON-RPC 2.0, one message a line. Unlike the connections between spore's own processes,
// it answers a bad line and goes on.
type conn struct {
	limit int

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	lastID  int64
	waiting map[string]chan frame
}

func newConn(out io.Writer) *conn {
	return &conn{out: out, limit: maxLine, waiting: map[string]chan frame{}}
}

// read passes on each request and notification in order, until the input ends.
func (c *conn) read(in io.Reader, handle func(frame)) {
	lines := bufio.NewReaderSize(in, 64<<10)
	for more := true; more; {
		line, tooLong, err := readLine(lines, c.limit)
		more = err == nil
		if tooLong {
			c.answer(json.RawMessage("null"), nil, refuse(invalidRequest, "the message is past the limit of %d MB", c.limit>>20))
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			c.receive(line, handle)
		}
	}
}

// readLine reads one line of at most limit bytes. It joins the parts only at the end, because a growing slice would leave
// several copies of a long line behind.
func readLine(lines *bufio.Reader, limit int) (line []byte, tooLong bool, err error) {
	var parts [][]byte
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = lines.ReadSlice('\n')
		if size += len(part); size <= limit {
			parts = append(parts, bytes.Clone(part))
		}
	}
	if size > limit {
		return nil, true, err
	}
	return bytes.Join(parts, nil), false, err
}

func (c *conn) receive(line []byte, handle func(frame)) {
	var f frame
	err := json.Unmarshal(line, &f)
	_, badNumber := strconv.ParseInt(string(f.ID), 10, 64)
	id := json.RawMessage("null")
	if badNumber == nil || bytes.HasPrefix(f.ID, []byte(`"`)) && utf8.Valid(f.ID) {
		id = f.ID
	}
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case notJSON || !utf8.Valid(line):
		c.answer(id, nil, refuse(parseError, "the line is not JSON in UTF-8"))
	case f.Method == "" && (f.Result != nil || f.Error != nil):
		c.deliver(f) // a response never gets a response
	case err != nil || f.Version != "2.0" || f.Method == "" || f.ID != nil && !bytes.Equal(f.ID, id):
		c.answer(id, nil, refuse(invalidRequest, `a request is one object, with "jsonrpc": "2.0", a method, and a string or an integer as its id`))
	default:
		handle(f)
	}
}

func (c *conn) deliver(answer frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.waiting[string(answer.ID)] <- answer:
	default:
	}
}

// write sends a frame. It ignores errors: if the editor has disconnected, its input ends too.
func (c *conn) write(f frame) {
	f.Version = "2.0"
	line := append(encode(f), '\n')
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.out.Write(line)
}

// encode marshals one of this package's own values, which cannot fail.
func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// answer responds to a request. It does nothing for a notification.
func (c *conn) answer(id json.RawMessage, result any, failure *wireError) {
	switch {
	case id == nil:
	case failure != nil:
		c.write(frame{ID: id, Error: encode(failure)})
	default:
		c.write(frame{ID: id, Result: encode(result)})
	}
}

func (c *conn) notify(method string, params any) {
	c.write(frame{Method: method, Params: encode(params)})
}

// start sends a request, and returns a function that waits for the response. If that function's context ends first, the
// request is cancelled.
func (c *conn) start(method string, params any) (wait func(ctx context.Context, result any) error) {
	answered := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	id := encode(c.lastID)
	c.waiting[string(id)] = answered
	c.mu.Unlock()
	c.write(frame{ID: id, Method: method, Params: encode(params)})
	return func(ctx context.Context, result any) error {
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.waiting, string(id))
		}()
		select {
		case <-ctx.Done():
			c.notify("$/cancel_request", map[string]any{"requestId": id})
			return ctx.Err()
		case answer := <-answered:
			if answer.Error == nil || string(answer.Error) == "null" {
				return json.Unmarshal(answer.Result, result)
			}
			failure := refuse(internalError, "%s failed", method)
			_ = json.Unmarshal(answer.Error, failure)
			return failure
		}
	}
}
