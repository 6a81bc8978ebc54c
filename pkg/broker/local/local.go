// Package local learns the context window of a model server that the user runs, and raises Ollama's.
//
// Such a server's window is a setting, so no catalogue knows it. Ollama's is 4,096 tokens on most machines, and it
// drops what does not fit. Only its own API can change either, so Chat Completions requests are translated to that.
package local

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol"
)

const (
	// ollamaDefault is Ollama's window when nobody has chosen one. spore replaces it with raisedWindow.
	ollamaDefault, raisedWindow = 4096, 32768

	probeTime     = 10 * time.Second
	maxProbeReply = 4 << 20
)

// Server is the transport for one model's calls.
type Server struct {
	route protocol.Route
	via   http.RoundTripper

	mu     sync.Mutex
	asked  bool
	ollama bool
	window int64
}

// For returns a Server if the route may lead to a server that the user runs, and otherwise nil. A window that the route states is
// kept.
func For(route protocol.Route, via http.RoundTripper) *Server {
	known := preset.Serving(route)
	if hosted := known.Name != "" && !known.Free; hosted || route.API == protocol.Script || route.Login != "" ||
		!known.Free && !route.Price.Free() && !strings.Contains(route.URL, ":11434/") {
		return nil
	}
	return &Server{route: route, via: via, window: route.Price.Window}
}

// Window is the model's window in tokens, or zero if the server does not say.
func (s *Server) Window(ctx context.Context) int64 {
	window, _ := s.learn(ctx)
	return window
}

// learn asks the server for its window. It asks only once, unless the server cannot be reached yet.
func (s *Server) learn(ctx context.Context) (window int64, ollama bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked {
		return s.window, s.ollama
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	s.asked = true
	if s.route.API == protocol.Chat {
		if shown := s.ask(ctx, "/api/show", encode(object{"model": s.route.ID})); shown.Get("details").IsObject() {
			s.ollama, s.window = true, s.ollamaWindow(ctx, shown)
		}
	}
	ours := "data.#(id==" + strconv.Quote(s.route.ID) + ")."
	for _, probe := range []struct{ path, member string }{
		{"/props?model=" + url.QueryEscape(s.route.ID), "default_generation_settings.n_ctx"}, // llama.cpp
		{"/v1/models", ours + "max_model_len"},                                               // vLLM and SGLang
		{"/api/v0/models", ours + "loaded_context_length"},                                   // LM Studio
	} {
		if s.window == 0 && s.asked {
			s.window = max(0, s.ask(ctx, probe.path, "").Get(probe.member).Int())
		}
	}
	return s.window, s.ollama
}

// ollamaWindow keeps a window that someone has chosen, since a change makes Ollama load the model again.
func (s *Server) ollamaWindow(ctx context.Context, shown gjson.Result) int64 {
	trained := shown.Get("model_info.*\\.context_length").Int()
	var chosen int64
	for line := range strings.Lines(shown.Get("parameters").Str) {
		if value, set := strings.CutPrefix(line, "num_ctx "); set {
			chosen, _ = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		}
	}
	for _, loaded := range s.ask(ctx, "/api/ps", "").Get("models").Array() {
		if name := loaded.Get("name").Str; name == s.route.ID || name == s.route.ID+":latest" {
			chosen = max(chosen, loaded.Get("context_length").Int())
		}
	}
	switch {
	case shown.Get("remote_host").Str != "": // Ollama's cloud takes none of this machine's memory
		chosen = cmp.Or(trained, raisedWindow)
	case chosen <= ollamaDefault:
		chosen = raisedWindow
	}
	chosen = cmp.Or(s.window, chosen)
	return min(chosen, cmp.Or(trained, chosen))
}

// ask gets a JSON document, or posts the body if there is one. Any failure gives the zero Result.
func (s *Server) ask(ctx context.Context, path, body string) gjson.Result {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.root()+path, strings.NewReader(body))
	if err != nil {
		return gjson.Result{}
	}
	request.Header.Set("Content-Type", "application/json")
	if s.route.Key != "" {
		request.Header.Set("Authorization", "Bearer "+s.route.Key)
	}
	response, err := s.via.RoundTrip(request)
	if err != nil {
		s.asked = false
		return gjson.Result{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxProbeReply))
	if response.StatusCode == http.StatusServiceUnavailable { // it is still loading
		s.asked = false
	}
	if response.StatusCode != http.StatusOK {
		return gjson.Result{}
	}
	return gjson.ParseBytes(text)
}

func (s *Server) root() string {
	return strings.TrimSuffix(strings.TrimSuffix(s.route.URL, "/"), "/v1")
}
