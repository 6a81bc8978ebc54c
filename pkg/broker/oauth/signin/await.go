package signin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Await returns the query of the address to which the browser is finally redirected. The browser may request that address from the
// listener. If the browser is on another machine, the user pastes the address as a line of pasted. Await ignores any address
// without this attempt's state.
func Await(ctx context.Context, listener net.Listener, pasted io.Reader, path, state string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	take := func(address *url.URL) bool {
		if address.Path != path || address.Query().Get("state") != state {
			return false
		}
		select {
		case answers <- address.Query():
		default:
		}
		return true
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !take(r.URL) {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintln(w, "spore has the answer. Go back to the terminal.")
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
	}()
	go func() {
		for lines := bufio.NewScanner(pasted); lines.Scan(); {
			if address, err := url.Parse(strings.TrimSpace(lines.Text())); err == nil {
				take(address)
			}
		}
	}()
	select {
	case answer := <-answers:
		if answer.Has("error") {
			return nil, errors.New(answer.Get("error"))
		}
		return answer, nil
	case <-ctx.Done():
		return nil, errors.New("no answer came from the browser")
	}
}
