// Package script is the scripted provider: a file of replies that stands in for a model.
//
//	# look, then answer
//	{"calls": [{"name": "exec", "args": {"command": "ls"}}]}
//	{"text": "Two reports."}
//
// A script keeps no state. A reply depends only on the Place, so a later turn in another
// process carries on where the last one stopped. See spore-script(5).
package script

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// Script is a parsed file of replies.
type Script struct {
	name    string
	entries []entry
}

type entry struct {
	Reply
	when  string
	aside bool
	times int
}

// Reply is what the model does with one call.
type Reply struct {
	Message message.Message
	Stop    message.Stop
	// Error, if set, is how the call fails.
	Error string
	// Usage and Cost are nil if the script does not give them.
	Usage *message.Usage
	Cost  *money.Micros
	Delay time.Duration
}

// Place is the position that a conversation has reached.
type Place struct {
	// Ordinal counts all earlier replies.
	Ordinal int
	// Said holds the last user message and the notes that came right after it, and Since counts the replies after them.
	Said  []string
	Since int
	// Aside marks a request from spore itself, such as for a summary.
	Aside bool
}

// Follow moves the place past a message. It does not change Ordinal, since that count continues through a compaction.
func (p *Place) Follow(m *message.Message) {
	switch m.Role {
	case message.User:
		if p.Since > 0 || !strings.HasPrefix(m.Text, message.NotePrefix) {
			p.Said, p.Since = nil, 0
		}
		p.Said = append(p.Said, m.Text)
	case message.Assistant:
		p.Since++
	case message.ToolRole:
	}
}

// At picks the reply for a place.
func (s *Script) At(place Place) (Reply, error) {
	if place.Aside {
		if i := slices.IndexFunc(s.entries, func(e entry) bool { return e.aside }); i >= 0 {
			return s.entries[i].Reply, nil
		}
		return Reply{}, fault.New(fault.ScriptEnded, "%s has no reply to a request for a summary", s.name).Hint(`add one with "aside": true`)
	}
	when, index := s.match(place.Said), place.Ordinal
	if when != "" {
		index = place.Since
	}
	left := index
	for _, e := range s.entries {
		if e.aside || e.when != when {
			continue
		}
		if left < e.times {
			return e.numbered(place.Ordinal), nil
		}
		left -= e.times
	}
	where := ""
	if when != "" {
		where = fmt.Sprintf(" to %q", when)
	}
	return Reply{}, fault.New(fault.ScriptEnded, "%s has no reply number %d%s", s.name, index+1, where).
		Hint(`add a reply, or give the last one "repeat": true`)
}

// match finds the first "when" in the newest message that holds any.
func (s *Script) match(said []string) string {
	for _, text := range slices.Backward(said) {
		for _, e := range s.entries {
			if e.when != "" && strings.Contains(text, e.when) {
				return e.when
			}
		}
	}
	return ""
}

// numbered gives the calls ids that no other reply of the conversation has.
func (r Reply) numbered(ordinal int) Reply {
	r.Message.Calls = slices.Clone(r.Message.Calls)
	for i := range r.Message.Calls {
		r.Message.Calls[i].ID = fmt.Sprintf("call_%d_%d", ordinal+1, i+1)
	}
	return r
}
