package broker

import (
	"cmp"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/broker/chatgpt"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/broker/script"
	"github.com/spore/spore/pkg/protocol"
)

// Output caps, in tokens.
const (
	// minimalOutput is the shortest reply that is worth paying the input for.
	minimalOutput = 256
	// firstOutput is small so that parallel calls fit in one limit.
	firstOutput = 8192
	// firstMeteredOutput leaves room for a prompt in the 8,000 tokens a minute of Groq's free plan.
	firstMeteredOutput = 2048
	// assumedOutput stands in for a model's unknown limit.
	assumedOutput = 32768
	outputGrowth  = 4
)

// model is a route, and what the run has learnt about it.
type model struct {
	protocol.Route
	script *script.Script
	// output is the cap to ask for. It only grows.
	output    int64
	downUntil time.Time
}

func newModel(route protocol.Route) (m *model, err error) {
	m = &model{Route: route, output: firstOutput}
	if llm.MetersCap(route) {
		m.output = firstMeteredOutput
	}
	if route.API == protocol.Script {
		m.script, err = script.Parse(route.ID, route.Script)
	}
	return m, err
}

// through gives the client for the model's calls.
func (m *model) through(client *http.Client) *http.Client {
	if m.Login == "" {
		return client
	}
	return &http.Client{Transport: chatgpt.Transport{File: m.Login, Via: client.Transport}}
}

// learnLimits spares the run's later calls the same refusal.
func (m *model) learnLimits(refusal *llm.CapRefusal, room int64) {
	m.Price.Window = cmp.Or(refusal.Window, m.Price.Window)
	if !refusal.Shared {
		m.Price.MaxOutput = room
	}
}

// room is the longest reply that the model can give to a prompt.
func (m *model) room(prompt int64) int64 {
	room := cmp.Or(m.Price.MaxOutput, assumedOutput)
	// A prompt that seems to fill the window is for the provider to judge, as its size is a guess.
	if left := m.Price.Window - prompt; m.Price.Window > 0 {
		room = min(room, max(left, minimalOutput))
	}
	return room
}
