package mcpclient

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

type proxyKey struct{}

// withProxy makes requests use the token of the tool call that asks. The record then names that call, and an approval for one call
// does not apply to the next.
func withProxy(ctx context.Context, address string) context.Context {
	proxy, _ := url.Parse(address)
	return context.WithValue(ctx, proxyKey{}, proxy)
}

func (s *session) httpClient() *http.Client {
	via := http.DefaultTransport.(*http.Transport).Clone()
	via.Proxy = func(request *http.Request) (*url.URL, error) {
		proxy, err := http.ProxyFromEnvironment(request)
		if callers, _ := request.Context().Value(proxyKey{}).(*url.URL); proxy != nil && callers != nil {
			proxy = callers
		}
		return proxy, err
	}
	return &http.Client{Transport: sender{s, via}}
}

// sender adds the server's headers, and notes what the SDK's errors leave out.
type sender struct {
	*session
	via http.RoundTripper
}

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if strings.EqualFold(request.URL.Scheme+"://"+request.URL.Host, s.server.Origin()) { // never after a redirect to another host
		for name, value := range s.server.Headers {
			request.Header.Set(name, value)
		}
	}
	reply, err := s.via.RoundTrip(request)
	// The proxy has seen the refusal too, and renews the token for the next request.
	if err == nil && reply.StatusCode == http.StatusUnauthorized && s.server.SignedIn {
		_ = reply.Body.Close()
		if request = request.Clone(request.Context()); request.GetBody != nil {
			request.Body, _ = request.GetBody() // the body is in memory, so this cannot fail
		}
		reply, err = s.via.RoundTrip(request)
	}
	if err != nil {
		s.status.Store(0)
		return nil, err
	}
	if s.status.Store(int64(reply.StatusCode)); reply.StatusCode >= http.StatusBadRequest {
		body, _ := io.ReadAll(io.LimitReader(reply.Body, MaxMessage))
		_ = reply.Body.Close()
		reply.Body = io.NopCloser(bytes.NewReader(body))
		_, _ = s.log.Write(append(body[:min(len(body), maxTail/3):min(len(body), maxTail/3)], " "+reply.Header.Get("WWW-Authenticate")+"\n"...))
	}
	return reply, nil
}
