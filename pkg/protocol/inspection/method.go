// Package inspection is what spore asks of its confined helpers, and the client that starts them.
//
//	helper := inspection.NewHelper(inspection.SkillsJob, false, nil)
//	defer helper.Close()
//	skills, err := inspection.FindSkills.Call(ctx, helper, search)
//
// A helper reads what an agent or a stranger may have written, so that the caller need not. It has no keys and no
// network. It is killed if a request outlasts its context or its time limit, so no input can stall the caller.
package inspection

import (
	"bytes"
	"context"
	"encoding/gob"
	"os"
	"time"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// Job is what one helper process does. The process answers only the methods whose names begin with the job's.
type Job struct {
	Program, Name string
	// Memory limits the process's data, in bytes.
	Memory int64
}

// The programs. The JSON Schema library takes longer to start than all the rest, so it has its own.
const (
	inspectProgram = "spore-inspect"
	schemaProgram  = "spore-schema"
)

// The jobs.
var (
	SchemaJob  = Job{schemaProgram, "schema", 512 * units.MB}
	ParseJob   = Job{inspectProgram, "parse", 512 * units.MB}
	QueryJob   = Job{inspectProgram, "query", 512 * units.MB}
	SkillsJob  = Job{inspectProgram, "skills", 512 * units.MB}
	MemoryJob  = Job{inspectProgram, "memory", units.GB}
	ImageJob   = Job{inspectProgram, "image", 3 * units.GB}
	GitJob     = Job{inspectProgram, "git", 512 * units.MB}
	ProjectJob = Job{inspectProgram, "project", 8 * units.GB}
)

// The time limits of one request.
const (
	// parseTime is for a text of bounded size, and searchTime for a whole directory tree.
	parseTime  = 30 * time.Second
	searchTime = 30 * time.Minute
)

// Method is a request with parameters P and a result R. Both are encoded with gob, since a path need not be UTF-8.
type Method[P, R any] struct {
	Name string
	// Doing names the work in an error, as in "checking the answer".
	Doing string
	// Time is the longest that a helper may take, unless it is zero.
	Time time.Duration
}

// request is a call of any Method.
type request struct {
	method, doing string
	time          time.Duration
	params        []byte
	files         []*os.File
}

// Peer is whoever answers a request.
type Peer interface {
	answer(context.Context, request) ([]byte, error)
}

// Call sends the request, with copies of the files, and waits for its result.
func (m Method[P, R]) Call(ctx context.Context, peer Peer, params P, files ...*os.File) (result R, err error) {
	encoded, err := encode(params)
	if err == nil {
		encoded, err = peer.answer(ctx, request{m.Name, m.Doing, m.Time, encoded, files})
	}
	if err != nil {
		return result, err
	}
	return decode[R](encoded)
}

// Once is Call on a helper that is started for this one request.
func (m Method[P, R]) Once(ctx context.Context, job Job, unsafe bool, params P) (R, error) {
	helper := NewHelper(job, unsafe, nil)
	defer helper.Close()
	return m.Call(ctx, helper, params)
}

// Handler is the method's entry in a table.
func (m Method[P, R]) Handler(handle func(context.Context, P) (R, error)) rpc.Method {
	return rpc.Func(func(ctx context.Context, encoded []byte) ([]byte, error) {
		params, err := decode[P](encoded)
		if err != nil {
			return nil, err
		}
		result, err := handle(ctx, params)
		if err != nil {
			return nil, err
		}
		return encode(result)
	})
}

// Starter is a Peer for calls in the other direction: from a helper or a confined server to the process that starts helpers.
type Starter struct{ Conn *rpc.Conn }

func (s Starter) answer(ctx context.Context, r request) (result []byte, err error) {
	err = s.Conn.Call(ctx, r.method, r.params, &result, r.files...)
	return result, err
}

func encode(value any) ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(value)
	return encoded.Bytes(), err
}

func decode[T any](encoded []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	return value, err
}
