package broker

import (
	"context"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/broker/script"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// scripted plays a script as a provider would, through the same admission and the same ledger.
type scripted struct {
	model *model
	place script.Place
}

func (s *scripted) Append(messages ...message.Message) {
	for i := range messages {
		s.place.Follow(&messages[i])
	}
}

func (*scripted) Reroute(protocol.Route) {}

func (s *scripted) next(request *protocol.ModelCall) (script.Reply, error) {
	s.place.Ordinal, s.place.Aside = request.Ordinal, request.Aside != ""
	return s.model.script.At(s.place)
}

// cost returns the cost that the script states for its next reply, if any.
func (s *scripted) cost(request *protocol.ModelCall) *money.Micros {
	next, _ := s.next(request)
	return next.Cost
}

func (s *scripted) ask(ctx context.Context, request *protocol.ModelCall, grant *grant, delta func(message.Delta)) (llm.Reply, error) {
	next, err := s.next(request)
	if err != nil {
		return llm.Reply{}, err
	}
	if err := sleep(ctx, next.Delay); err != nil {
		return llm.Reply{Accepted: true, Billed: next.Cost}, err
	}
	for _, piece := range []message.Delta{{Kind: message.ThinkingDelta, Text: next.Message.Thinking}, {Kind: message.MessageDelta, Text: next.Message.Text}} {
		if piece.Text != "" {
			delta(piece)
		}
	}
	reply := llm.Reply{Message: next.Message, Stop: next.Stop, UsageFinal: true, Accepted: true, Billed: next.Cost}
	reply.Message.Model = s.model.Model
	reply.Usage = message.Usage{Input: grant.input.Prompt(), Output: next.Message.Tokens()}
	if next.Usage != nil {
		reply.Usage = *next.Usage
	}
	if next.Error != "" {
		reply.Accepted = next.Cost != nil || next.Usage != nil
		return reply, &llm.Error{Fault: fault.New(fault.ProviderUnavailable, "%s: %s", s.model.Model, next.Error), TryOther: true}
	}
	// The output limit applies only if the reply is paid for by the token.
	if usage := &reply.Usage; next.Cost == nil && !grant.price.Free() && usage.Output+usage.Thinking > grant.maxOutput {
		usage.Thinking = min(usage.Thinking, grant.maxOutput)
		usage.Output = grant.maxOutput - usage.Thinking
		reply.Stop, reply.Message.Calls = message.Truncated, nil
	}
	return reply, nil
}
