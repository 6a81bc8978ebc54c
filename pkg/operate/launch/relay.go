package launch

import (
	"bytes"
	"context"
	"encoding/gob"
	"io"
	"math"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// The launcher's methods that change a spore's record. Each takes the spore's name, and its details through Relay.
const (
	MethodSend    = "send"
	MethodOpen    = "open"
	MethodStop    = "stop"
	MethodWrap    = "wrap"
	MethodExtend  = "extend"
	MethodAnswer  = "answer"
	MethodDecide  = "decide"
	MethodReceive = "receive"
	MethodRefusal = "refusal"
)

// Sending is a message, with the content of its attachments.
type Sending[M any] struct {
	Message M
	Files   []File
}

// Opening asks for a conversation.
type Opening[O any] struct {
	Conversation string
	Options      O
}

// File is an attachment.
type File struct {
	Name    string
	Content []byte
}

// Extension raises one limit by an amount, written as in a definition.
type Extension struct {
	Dimension event.Dimension
	Amount    string
}

// Arrival is a verified webhook request, with the settings of its hook that apply to it.
type Arrival[D any] struct {
	Hook     string
	Dedupe   time.Duration
	MaxHeld  int64
	Delivery D
}

// Refusal is why a request to a hook was refused.
type Refusal struct{ Hook, Why string }

// Relay is Call with further details. They are passed in a file, because they may be larger than an RPC message.
func Relay[R any](ctx context.Context, launcher *rpc.Conn, method, name string, details any) (result R, err error) {
	file, err := rpc.MemoryFile("request")
	if err != nil {
		return result, err
	}
	defer file.Close()
	var encoded []byte
	if err = gob.NewEncoder(file).Encode(details); err == nil {
		err = launcher.Call(ctx, method, name, &encoded, file)
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&result)
	}
	return result, err
}

// Answer is the launcher's side of Relay.
func Answer[D, R any](ctx context.Context, act func(details D) (R, error)) ([]byte, error) {
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	var details D
	if len(files) != 1 || gob.NewDecoder(io.NewSectionReader(files[0], 0, math.MaxInt64)).Decode(&details) != nil {
		return nil, fault.New(fault.Usage, "the request's details are missing or malformed")
	}
	result, err := act(details)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(result)
	return encoded.Bytes(), err
}
