package broker

import (
	"context"

	"github.com/spore/spore/pkg/chat"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/money"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/script"
	"github.com/spore/spore/pkg/wire"
)

// scripted plays a script as a provider would, through the same admission and the same ledger.
type scripted struct {
	model *model
	place script.Place
}

func (s *scripted) Append(messages ...chat.Message) {
	for i := range messages {
		s.place.Follow(&messages[i])
	}
}

func (s *scripted) next(request *protocol.ModelCall) (script.Reply, error) {
	s.place.Ordinal, s.place.Aside = request.Ordinal, request.Aside != ""
	return s.model.script.At(s.place)
}

// cost is the next reply's own, if it states one.
func (s *scripted) cost(request *protocol.ModelCall) *money.Micros {
	next, _ := s.next(request)
	return next.Cost
}

func (s *scripted) ask(ctx context.Context, request *protocol.ModelCall, grant *grant, delta func(chat.Delta)) (wire.Reply, error) {
	next, err := s.next(request)
	if err != nil {
		return wire.Reply{}, err
	}
	if err := sleep(ctx, next.Delay); err != nil {
		return wire.Reply{Accepted: true, Billed: next.Cost}, err
	}
	for _, piece := range []chat.Delta{{Kind: chat.ThinkingDelta, Text: next.Message.Thinking}, {Kind: chat.MessageDelta, Text: next.Message.Text}} {
		if piece.Text != "" {
			delta(piece)
		}
	}
	reply := wire.Reply{Message: next.Message, Stop: next.Stop, UsageFinal: true, Accepted: true, Billed: next.Cost}
	reply.Message.Model = s.model.Model
	reply.Usage = chat.Usage{Input: grant.input.Prompt(), Output: next.Message.Tokens()}
	if next.Usage != nil {
		reply.Usage = *next.Usage
	}
	if next.Error != "" {
		reply.Accepted = next.Cost != nil || next.Usage != nil
		return reply, &wire.Error{Fault: fault.New(wire.ProviderUnavailable, "%s: %s", s.model.Model, next.Error), TryOther: true}
	}
	// The cap binds only where tokens are what is paid for.
	if usage := &reply.Usage; next.Cost == nil && !grant.price.Free() && usage.Output+usage.Thinking > grant.maxOutput {
		usage.Thinking = min(usage.Thinking, grant.maxOutput)
		usage.Output = grant.maxOutput - usage.Thinking
		reply.Stop, reply.Message.Calls = chat.Truncated, nil
	}
	return reply, nil
}
