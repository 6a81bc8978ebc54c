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
	// sharedOutput is the least that a call settles for where others compete for its money.
	sharedOutput = 8192
	// modestOutput is within the limit of any server.
	modestOutput = 4096
	// assumedOutput stands in for a model's unknown limit.
	assumedOutput = 32768
)

// model is a route, and what the run has learnt about it.
type model struct {
	protocol.Route
	script *script.Script
	// doubted says that a modest cap has been tried in place of a guessed one.
	doubted   bool
	downUntil time.Time
}

func newModel(route protocol.Route, known refusals) (m *model, err error) {
	m = &model{Route: route}
	m.Refused = known.recall(route)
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
