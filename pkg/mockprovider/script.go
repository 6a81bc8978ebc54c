package mockprovider

import (
	"net/http"

	"github.com/spore/spore/pkg/script"
)

// Script gives a Server.Reply that plays the text of a spore-script(5) file. The place in it comes
// from each request's own history, so that many conversations can share one server.
func Script(text string) (func(*Request) Reply, error) {
	parsed, err := script.Parse("the script", text)
	if err != nil {
		return nil, err
	}
	return func(r *Request) Reply {
		place := script.Place{Ordinal: r.Ordinal, Aside: r.NoCalls}
		for i := range r.Messages {
			place.Follow(&r.Messages[i])
		}
		next, err := parsed.At(place)
		if err != nil {
			return Reply{Status: http.StatusBadRequest, Error: err.Error()}
		}
		reply := Reply{
			Text: next.Message.Text, Thinking: next.Message.Thinking, Calls: next.Message.Calls,
			Stop: next.Stop, Usage: next.Usage, Delay: next.Delay,
		}
		if next.Cost != nil {
			reply.Cost = next.Cost.USD()
		}
		if next.Error != "" {
			reply.Status, reply.Error = http.StatusBadRequest, next.Error
		}
		return reply
	}, nil
}
