package broker

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"

	"github.com/spore/spore/pkg/broker/chatgpt"
	"github.com/spore/spore/pkg/broker/cloud"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/broker/local"
	"github.com/spore/spore/pkg/broker/script"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger"
)

// Output limits, in tokens.
const (
	// minimalOutput is the shortest reply that is worth paying the input for.
	minimalOutput = 256
	// sharedOutput is the lowest limit that a call accepts when other calls compete for its money.
	sharedOutput = 8192
	// modestOutput is within the limit of any server.
	modestOutput = 4096
	// assumedOutput is used for a model whose limit is unknown.
	assumedOutput = 32768
)

// model is a route, and what the run has learnt about it.
type model struct {
	protocol.Route
	rate string
	// own is set for a server that the user may run.
	own    *local.Server
	client *http.Client
	script *script.Script
	// triedModestCap is true once modestOutput has been tried in place of a guessed limit.
	triedModestCap bool
	downUntil      atomic.Int64 // Unix milliseconds
}

// transport adds what the route's provider wants besides a key.
func (r *run) transport(route protocol.Route) http.RoundTripper {
	return cloud.Transport(route, r.broker.client.Transport, &r.broker.keys, func(ctx context.Context, provider string) (key string, err error) {
		err = r.conn.Call(ctx, protocol.BrokerKey, provider, &key)
		return key, err
	})
}

func (r *run) newModel(route protocol.Route) (m *model, err error) {
	via := r.transport(route)
	m = &model{Route: route, rate: ledger.RateName(route), own: local.For(route, via), client: &http.Client{Transport: via}}
	m.Refused = r.broker.refusals.recall(route)
	if m.own != nil {
		m.client = &http.Client{Transport: m.own}
	} else if m.Login != "" {
		m.client = &http.Client{Transport: chatgpt.Transport{File: m.Login, Via: via}}
	}
	if route.API == protocol.Script {
		m.script, err = script.Parse(route.ID, route.Script)
	}
	return m, err
}

// askWindow asks a server that the user runs for its context window.
func (m *model) askWindow(ctx context.Context) {
	if m.own != nil {
		m.Price.Window = cmp.Or(m.own.Window(ctx), m.Price.Window)
	}
}

// learnLimits remembers the limits that a refusal named, so that the run's later calls are not refused too.
func (m *model) learnLimits(refusal *llm.CapRefusal, room int64) {
	m.Price.Window = cmp.Or(refusal.Window, m.Price.Window)
	if !refusal.Shared {
		m.Price.MaxOutput = room
	}
}

// room is the longest reply that the model can give to a prompt.
func (m *model) room(prompt int64) int64 {
	room := cmp.Or(m.Price.MaxOutput, assumedOutput)
	// A prompt's size is only a guess. So a prompt that seems to fill the window is still sent, and the provider decides.
	if left := m.Price.Window - prompt; m.Price.Window > 0 {
		room = min(room, max(left, minimalOutput))
	}
	return room
}
