package runner

import (
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
)

// situation returns the note that opens a turn, with the facts that may differ in the next turn. They are not in the system
// prompt, since each change there would invalidate the provider's cache of the whole conversation.
func (r *run) situation() string {
	t := r.turn
	facts := []string{"It is " + time.Now().Format("Monday 2006-01-02 15:04 MST (-07:00)") + "."}
	if len(r.def.Tools) == 0 && t.replyTo == "" {
		return facts[0]
	}
	atTerminal := t.origin == record.Person && t.ws.Attended()
	canApprove := atTerminal || t.modeChosen()
	switch {
	case t.origin.Automatic():
		facts = append(facts, "No person is present.")
	case canApprove:
		facts = append(facts, "The user is present.")
	case t.replyTo == "":
		facts = append(facts, "Nobody is watching this turn.")
	}
	facts = append(facts, "Your answer "+answerPlace(t.origin, t.replyTo)+".")
	switch {
	case t.terms.Mode == record.ReadOnly:
		facts = append(facts, "This turn is read-only: you can change no file outside /tmp, so describe any change instead.")
	case t.terms.Mode == record.AskFirst && r.guest == nil:
		facts = append(facts, "In this turn the user is asked before each call that may change something.")
	}
	if r.def.RunsCommands() && len(r.plan.Network.Spec.Policy.Rules) == 0 {
		facts = append(facts, r.closedNetwork(canApprove || t.terms.Mode == record.AskFirst))
	}
	return strings.Join(facts, " ")
}

// answerPlace tells the model where its answer goes. It never gives the address itself, which may contain a token.
func answerPlace(origin record.Origin, replyTo string) string {
	switch kind, _, hasScheme := strings.Cut(strings.TrimPrefix(replyTo, record.Ruled), ":"); {
	case kind == "http" || kind == "https":
		return "is posted to a URL"
	case hasScheme:
		return "is sent to the user by " + kind
	case kind != "":
		return "is sent to the user's address named " + kind
	case origin.Automatic():
		return "is only kept on record"
	}
	return "goes back to the sender"
}

// closedNetwork describes a network that no rule opens.
func (r *run) closedNetwork(canApprove bool) string {
	if canApprove && r.plan.Network.Spec.Ask {
		return "There is no network, except that trying a host asks the user to allow it."
	}
	standing, _ := r.turn.ws.Permissions() // a connection would report the error
	if slices.ContainsFunc(standing, func(leave event.Leave) bool { return leave.Kind == event.ToConnect }) {
		return "There is no network, except to hosts that the user has allowed before."
	}
	return "There is no network."
}
