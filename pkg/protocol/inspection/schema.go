package inspection

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// MaxSchemaBytes is the size of the largest schema file.
const MaxSchemaBytes = 256 << 10

// Text is a file's content, with its name for errors.
type Text struct {
	Name    string
	Content []byte
}

// Answer is a text to check against a schema that CompileSchema has returned.
type Answer struct{ Schema, Text string }

// The methods of SchemaJob. Each returns its text as one line of JSON.
var (
	CompileSchema = Method[Text, string]{"schema.compile", "reading the schema", parseTime}
	CheckAnswer   = Method[Answer, string]{"schema.check", "checking against the schema", parseTime}
)

// None stands for absent parameters or an absent result.
type None = rpc.None

// Schema is a JSON Schema that a helper has found to be valid.
type Schema struct {
	// Text is the schema on one line.
	Text string
	// checking keeps one slow schema from taking the whole pool.
	checking chan struct{}
}

const (
	checksPerSchema = 2
	maxRemembered   = 64
)

var (
	schemaPool = sync.OnceValue(func() *pool { return newPool(SchemaJob) })
	launcher   atomic.Pointer[Starter]
	// compiled has the schemas of this process by their text, since every item of a batch brings the same one.
	compiled   = map[string]*Schema{}
	compiledMu sync.Mutex
)

// RelaySchemas is for a process that can start no program. From now on its schemas go through the connection,
// to a process that serves the SchemaRelay.
func RelaySchemas(conn *rpc.Conn) { launcher.Store(&Starter{conn}) }

// SchemaRelay passes the requests of RelaySchemas on to this process's helpers.
func SchemaRelay() rpc.Table {
	return rpc.Table{CompileSchema.Name: relay(CompileSchema), CheckAnswer.Name: relay(CheckAnswer)}
}

func relay[P, R any](method Method[P, R]) rpc.Method {
	return method.Handler(func(ctx context.Context, params P) (R, error) { return method.Call(ctx, schemas(), params) })
}

func schemas() Peer {
	if relayed := launcher.Load(); relayed != nil {
		return relayed
	}
	return schemaPool()
}

// Compile has a helper read the text of the named file. A $ref must be to the same file.
func Compile(ctx context.Context, name string, text []byte) (*Schema, error) {
	compiledMu.Lock()
	known := compiled[string(text)]
	compiledMu.Unlock()
	if known != nil {
		return known, nil
	}
	line, err := CompileSchema.Call(ctx, schemas(), Text{name, text})
	if fault.Is(err, fault.InspectionTooSlow) || fault.Is(err, fault.TooLarge) {
		return nil, fault.New(fault.BadSchema, "%s: %v", name, err).Hint("simplify it")
	} else if err != nil {
		return nil, err
	}
	compiledMu.Lock()
	defer compiledMu.Unlock()
	if len(compiled) >= maxRemembered {
		clear(compiled)
	}
	if compiled[line] == nil {
		compiled[line] = &Schema{Text: line, checking: make(chan struct{}, checksPerSchema)}
	}
	compiled[string(text)] = compiled[line]
	return compiled[line], nil
}

// Check returns a valid answer as one line of JSON. Any error but fault.InvalidAnswer means that there is no verdict.
func (s *Schema) Check(ctx context.Context, text string) (string, error) {
	select {
	case s.checking <- struct{}{}:
		defer func() { <-s.checking }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	line, err := CheckAnswer.Call(ctx, schemas(), Answer{s.Text, text})
	if fault.Is(err, fault.InspectionTooSlow) || fault.Is(err, fault.TooLarge) {
		err = fault.From(err, fault.InspectionTooSlow).Hint("simplify the schema's recursion or its patterns")
	}
	return line, err
}
