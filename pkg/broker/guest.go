package broker

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
)

const (
	// maxGuestRequest is the largest request that Anthropic accepts.
	maxGuestRequest = 32 << 20
	// These bound the broker's memory: the requests that it holds at once, and the connections that wait behind them.
	maxGuestCalls, maxGuestConnections = 16, 256
	// maxRefusalsKept limits the refused requests that are recorded. They count as no round and cost nothing, so an agent could
	// otherwise fill the disk with them.
	maxRefusalsKept = 20
)

// gateway is the provider as a third-party agent sees it.
type gateway struct {
	*run
	placeholder string
	// open ends when the runner closes the gateway.
	open   context.Context
	shut   context.CancelFunc
	places chan struct{}
	// streaming is held by the one call whose text is shown as it comes.
	streaming   atomic.Bool
	connections atomic.Int64
	refusals    atomic.Int64
	secrets     scrub.Set
	// failing is true once the run has been counted in an outage. It counts only once, however often the agent retries.
	failing atomic.Bool

	guard sync.Mutex
	// awaited holds the ids of tool calls whose results have not been seen.
	awaited map[string]bool
	// recorded holds the hashes of the pieces that the runner has.
	recorded map[string]bool
	counted  map[string]count
	// signatures is replaced and never changed, so a request can keep the one that it was sent with.
	signatures llm.Signatures
}

func (r *run) guestMethods() rpc.Table {
	var g *gateway
	return rpc.Table{
		protocol.GuestServe: rpc.Ordered(func(ctx context.Context, placeholder string) (_ rpc.None, err error) {
			files := rpc.TakeFiles(ctx)
			defer rpc.CloseFiles(files)
			if g != nil || len(files) != 1 || placeholder == "" {
				return rpc.None{}, fault.New(fault.Usage, "a run has one gateway, with one socket and a placeholder")
			}
			listener, err := net.FileListener(files[0])
			if err == nil {
				g = r.serveGuest(listener, placeholder)
			}
			return rpc.None{}, err
		}),
		protocol.GuestWindow: rpc.Func(func(ctx context.Context, name string) (int64, error) {
			m, err := r.model(name)
			if err != nil {
				return 0, err
			}
			m.askWindow(ctx)
			return m.Price.Window, nil
		}),
		protocol.GuestSync: rpc.Ordered(func(context.Context, rpc.None) (rpc.None, error) { return rpc.None{}, nil }),
		protocol.GuestClose: rpc.Staged(func(context.Context, rpc.None) func() (rpc.None, error) {
			closing := g
			g = nil
			return closing.close
		}),
	}
}

func (r *run) serveGuest(listener net.Listener, placeholder string) *gateway {
	g := &gateway{
		run: r, placeholder: placeholder, places: make(chan struct{}, maxGuestCalls),
		awaited: map[string]bool{}, recorded: map[string]bool{}, counted: map[string]count{},
	}
	g.open, g.shut = context.WithCancel(r.ctx)
	server := &http.Server{Handler: g, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0), ConnState: g.track}
	context.AfterFunc(g.open, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return g
}

func (g *gateway) track(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		g.connections.Add(-1)
	} else if state == http.StateNew && g.connections.Add(1) > maxGuestConnections {
		_ = conn.Close()
	}
}

// close fills g.places, and so returns only when no call is in progress.
func (g *gateway) close() (rpc.None, error) {
	if g != nil {
		g.shut()
		for range maxGuestCalls {
			g.places <- struct{}{}
		}
	}
	return rpc.None{}, nil
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	api, known := map[string]protocol.API{
		"/v1/messages": protocol.Messages, "/v1/responses": protocol.Responses, "/v1/chat/completions": protocol.Chat,
	}[request.URL.Path]
	offered := []string{request.Header.Get("X-Api-Key"), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")}
	switch {
	case !slices.ContainsFunc(offered, func(key string) bool { return subtle.ConstantTimeCompare([]byte(key), []byte(g.placeholder)) == 1 }):
		refuse(w, http.StatusUnauthorized, fault.New(fault.Denied, "that is not the key that spore gave this agent"))
		return
	case !known || request.Method != http.MethodPost:
		refuse(w, http.StatusNotFound, fault.New(fault.Denied, "spore passes on only model calls, and not %s %.80q", request.Method, request.URL.Path))
		return
	}
	select {
	case g.places <- struct{}{}:
	case <-g.open.Done():
		return
	}
	// A call that was sent is recorded once the agent has its reply. It keeps its place in g.places until then.
	afterwards := func() {}
	defer func() {
		go func() {
			afterwards()
			<-g.places
		}()
	}()
	if !g.broker.enter() {
		return
	}
	defer g.broker.working.Done()

	var body strings.Builder
	body.Grow(int(min(max(request.ContentLength, 0), maxGuestRequest)))
	if _, err := io.Copy(&body, http.MaxBytesReader(w, request.Body, maxGuestRequest)); err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, fault.New(fault.TooLarge, "the request is cut short, or is over %d MiB", maxGuestRequest>>20))
		return
	}
	p := &guestRequest{gateway: g, w: w, request: request, exchange: protocol.Exchange{Path: request.URL.Path}}
	text, err := g.scrub(g.open, body.String())
	if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	if p.asked, err = llm.Inspect(api, text); err == nil {
		p.to, err = g.modelFor(api, p.asked.Model)
	}
	if err == nil {
		err = p.pass()
	}
	if err == nil {
		afterwards = func() { g.record(p.exchange, p.asked) }
		return
	}
	// No client tries again after a 400.
	p.exchange.Status, p.exchange.Refusal = http.StatusBadRequest, plain.Line(err.Error(), 600)
	if g.refusals.Add(1) <= maxRefusalsKept {
		g.record(p.exchange, p.asked)
	}
	refuse(w, p.exchange.Status, err)
}

func (g *gateway) modelFor(api protocol.API, id string) (*model, error) {
	var named []string
	for _, route := range g.spec.Routes {
		if route.API == api && route.ID == id {
			return g.models[route.Model], nil
		}
		named = append(named, fmt.Sprintf("%s (%s)", route.Model, route.API))
	}
	return nil, fault.New(fault.Denied, "spore refuses the model %.80q (%s): this agent may use only %s", id, api, strings.Join(named, ", ")).
		Hint("add it to models: in the definition")
}

// refuse answers in a form that the clients of all three APIs read.
func refuse(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": map[string]any{
		"type": "invalid_request_error", "code": fault.From(err, fault.Internal).Type, "message": err.Error(),
	}})
}

// newResults returns the tool results that the runner has not been told of yet.
func (g *gateway) newResults(all []message.Message) (fresh []message.Message) {
	g.guard.Lock()
	defer g.guard.Unlock()
	for _, result := range slices.Backward(all) { // newest first, since a server that restarts its numbering repeats call ids
		if g.awaited[result.CallID] {
			delete(g.awaited, result.CallID)
			fresh = append(fresh, result)
		}
	}
	slices.Reverse(fresh)
	return fresh
}

func (g *gateway) record(exchange protocol.Exchange, asked *llm.Foreign) {
	g.guard.Lock()
	defer g.guard.Unlock()
	for _, chain := range asked.Chains {
		exchange.Chains = append(exchange.Chains, chain[len(chain)-1].Hash)
		for _, piece := range chain {
			if !g.recorded[piece.Hash] {
				g.recorded[piece.Hash], exchange.Pieces = true, append(exchange.Pieces, piece)
			}
		}
	}
	// The exchange is sent as a file, since escaping could make it larger than a message may be.
	if file, err := rpc.Attach(exchange); err == nil {
		defer file.Close()
		_ = g.conn.Notify(protocol.GuestRecord, nil, file) // an error means that the runner has gone
	}
}
