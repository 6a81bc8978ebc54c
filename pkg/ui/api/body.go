package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/spore/spore/pkg/fault"
)

// maxBuffered is the most that all request bodies together may take.
const maxBuffered = 128 << 20

// body reads a request's whole body, which counts against maxBuffered until done is called.
func (s *server) body(w http.ResponseWriter, r *http.Request, limit int64, tooLarge error) (body []byte, done func(), err error) {
	meter := &meter{Reader: http.MaxBytesReader(w, r.Body, limit), total: &s.buffered}
	done = func() { s.buffered.Add(-meter.own) }
	if r.ContentLength > limit {
		return nil, done, tooLarge
	}
	body, err = io.ReadAll(meter)
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return nil, done, tooLarge
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, done, fault.New(fault.TooSlow, "the body did not arrive within %s", s.timeout)
	} else if err != nil {
		return nil, done, fault.From(err, fault.Usage)
	}
	return body, done, nil
}

type meter struct {
	io.Reader
	own   int64
	total *atomic.Int64
}

func (m *meter) Read(into []byte) (int, error) {
	n, err := m.Reader.Read(into)
	if m.own += int64(n); m.total.Add(int64(n)) > maxBuffered {
		return n, fault.New(fault.Unavailable, "too many large requests are under way").Hint("try again")
	}
	return n, err
}
