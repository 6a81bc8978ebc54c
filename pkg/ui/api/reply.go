package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/fault"
)

func statusOf(kind fault.Type) int {
	switch kind {
	case fault.Usage, fault.BadSchema, fault.BadName:
		return http.StatusBadRequest
	case fault.Unauthorized, fault.Unverified:
		return http.StatusUnauthorized
	case fault.Denied:
		return http.StatusForbidden
	case fault.NotFound, fault.UnknownSpore:
		return http.StatusNotFound
	case fault.MethodNotAllowed:
		return http.StatusMethodNotAllowed
	case fault.TooSlow:
		return http.StatusRequestTimeout
	case fault.NotRunning, fault.NotPending, fault.PastCeiling, fault.RequestChanged:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.RateLimited, fault.HookFull:
		return http.StatusTooManyRequests
	case fault.Internal:
		return http.StatusInternalServerError
	}
	// The rest are for the owner to fix: a pause, a spend limit, a missing key, a full disk.
	return http.StatusServiceUnavailable
}

type failureBody struct {
	Error *fault.Error `json:"error"`
}

func (s *server) fail(w http.ResponseWriter, err error) {
	if errors.Is(err, context.Canceled) {
		err = fault.New(fault.Unavailable, "the server is stopping").Hint("any turn runs on; ask again")
	}
	failure := fault.From(err, fault.Internal)
	status := statusOf(failure.Type)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		if w.Header().Get("Retry-After") == "" {
			w.Header().Set("Retry-After", "60")
		}
	case http.StatusInternalServerError:
		s.logOnce(err)
	}
	s.reply(w, status, failureBody{failure})
}

func (s *server) reply(w http.ResponseWriter, status int, value any) {
	begin(w, status, "application/json")
	_ = json.NewEncoder(s.withWriteDeadline(w)).Encode(value)
}

func begin(w http.ResponseWriter, status int, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}

// deadlineWriter gives the client the full timeout for each write, however long the server took before it.
type deadlineWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (s *server) withWriteDeadline(w http.ResponseWriter) deadlineWriter {
	return deadlineWriter{w, s.timeout}
}

func (p deadlineWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(p.timeout)); err != nil {
		return 0, err
	}
	return p.ResponseWriter.Write(data)
}

// push writes and flushes.
func (p deadlineWriter) push(data []byte) error {
	if _, err := p.Write(data); err != nil {
		return err
	}
	return http.NewResponseController(p.ResponseWriter).Flush()
}
