package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// readAfterHangUp is how long a reply is still read after the agent has hung up, as its usage comes last.
	readAfterHangUp = 250 * time.Millisecond
	// maxKeptReply limits the record's copy of a reply. A stream takes some 300 bytes a token.
	maxKeptReply = 16 << 20
	// shortestKey is the length of the shortest key that is masked. A dummy key such as "none" must not be masked in a model's
	// words.
	shortestKey = 12
	// returnedHeaders are the reply headers that the agent gets. They are the ones that clients act on.
	returnedHeaders = "Content-Type Retry-After Retry-After-Ms X-Should-Retry Request-Id X-Request-Id X-Codex-Turn-State"
)

// guestRequest is one request of a third-party agent, on its way to a provider and back.
type guestRequest struct {
	*gateway
	w       http.ResponseWriter
	request *http.Request
	asked   *llm.Foreign
	to      *model
	// route is that model's route, as it was when the request was sent.
	route    protocol.Route
	exchange protocol.Exchange

	// source is the provider's reply. seen is what has been read of it, and the agent has received seen up to the offset passed.
	source io.Reader
	seen   bytes.Buffer
	passed int
	// ended says that the provider has no more to send.
	ended bool
}

// count is what a provider last said of a prompt.
type count struct {
	prefixes []llm.Prefix
	tokens   int64
	// cachedAt is zero if it cached nothing.
	cachedAt time.Time
}

// pass sends the request and answers the agent. If it returns an error, nothing was sent and the agent has no answer yet.
func (p *guestRequest) pass() error {
	ctx, cancel := context.WithCancel(p.open)
	defer cancel()
	defer context.AfterFunc(p.request.Context(), func() { time.AfterFunc(readAfterHangUp, cancel) })()
	p.exchange.Model = p.to.Model

	var leave protocol.GuestLeave
	if err := p.conn.Call(ctx, protocol.GuestBegin, protocol.GuestCall{Results: p.newResults(p.asked.Results), Aside: !p.asked.HasTools}, &leave); err != nil {
		return err
	}
	p.asked.Advise(leave.Note)
	p.guard.Lock()
	p.asked.Sign(p.signatures)
	p.guard.Unlock()
	grant, response, sent, err := p.send(ctx, leave.Ceilings)
	if grant == nil {
		_ = p.conn.Notify(protocol.GuestEnd, protocol.GuestReply{ModelResult: protocol.ModelResult{Failure: fault.From(err, fault.Internal)}})
		return err
	}
	if err != nil {
		p.ended = true
		p.report(grant, llm.Reply{Accepted: sent}, err, false)
		p.exchange.Status, p.exchange.Reply = http.StatusBadGateway, err.Error()
		refuse(p.w, p.exchange.Status, err)
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	p.tell(llm.Omitted(p.route, grant.maxOutput))
	p.relay(grant, response)
	return nil
}

// relay decodes the reply while it passes it on. The agent gets all of it, even if it cannot be decoded.
func (p *guestRequest) relay(grant *grant, response *http.Response) {
	for name := range strings.FieldsSeq(returnedHeaders) {
		p.w.Header()[name] = response.Header.Values(name)
	}
	p.w.WriteHeader(response.StatusCode)
	if p.source = response.Body; len(p.to.Key) >= shortestKey {
		p.source = scrub.Spellings(p.to.Key).Reader(response.Body)
	}
	var delta func(message.Delta)
	if p.asked.HasTools && p.streaming.CompareAndSwap(false, true) {
		delta = func(delta message.Delta) { _ = p.conn.Notify(protocol.BrokerDelta, delta) }
	}
	reply, err := llm.Outcome(p.route, response, p, delta)
	if delta != nil {
		p.streaming.Store(false)
	}
	undecoded := response.StatusCode/100 == 2 && (fault.Is(err, fault.NetError) || fault.Is(err, fault.ProviderError))
	reply.Accepted = reply.Accepted || undecoded
	p.report(grant, reply, err, undecoded)
	_, _ = io.Copy(io.Discard, p)
	p.forward()
	p.exchange.Status, p.exchange.Reply = response.StatusCode, p.seen.String()
}

// Read gives the decoder more of the reply. It first passes on to the agent what the decoder has finished with. So the agent gets
// the end of a reply only after the runner has been told of it, and cannot act on it sooner.
func (p *guestRequest) Read(buffer []byte) (int, error) {
	p.forward()
	n, err := p.source.Read(buffer)
	p.seen.Write(buffer[:n])
	p.ended = err != nil
	return n, err
}

func (p *guestRequest) forward() {
	if p.seen.Len() == p.passed {
		return
	}
	// If the agent has hung up, the rest is still read for its usage.
	_, _ = p.w.Write(p.seen.Bytes()[p.passed:])
	_ = http.NewResponseController(p.w).Flush()
	p.passed = min(p.seen.Len(), maxKeptReply)
	p.seen.Truncate(p.passed)
}

// report charges for the call and tells the runner.
func (p *guestRequest) report(grant *grant, reply llm.Reply, err error, undecoded bool) {
	if grant.cutShort(&reply) && grant.maxOutput < grant.mostOutput {
		err = fault.New(fault.CostLimit, "the reply was cut short at %d tokens, which is all that the limit on cost left room for", grant.maxOutput)
	}
	result := protocol.GuestReply{Aside: !p.asked.HasTools, Undecoded: undecoded, ModelResult: protocol.ModelResult{Reply: reply.Message, Stop: reply.Stop}}
	// If the stream broke, the provider has stopped writing. If the reply could not be read at all, that is not known.
	broken := p.ended && p.request.Context().Err() == nil && fault.Is(err, fault.NetError)
	switch {
	case reply.UsageFinal, p.open.Err() != nil, reply.Stop == message.Truncated:
	case broken, reply.Stop != "", fault.Is(err, fault.ProviderUnavailable):
		reply.Stop = "" // charged by its time, since the agent may have asked for reasoning that is not shown
	default:
		reply.Stop = message.Truncated // the provider may still be writing, so charge for the whole output limit
	}
	charge, unsettled := grant.settle(&reply)
	if reply.Accepted {
		result.Charges = []protocol.Charge{charge}
	}
	if counted := reply.Usage.Prompt(); err == nil && reply.UsageFinal && counted >= leastGuestCount && isCut(counted, p.asked.Words) {
		p.tell([]protocol.Omission{{What: "a part of the prompt is left out", Why: p.to.Model + " cut it without saying so"}})
		if len(reply.Message.Calls) == 0 { // the agent has the reply already, and any tool calls in it must be recorded
			err = errCut(p.to, counted, p.asked.Words)
		}
	}
	result.Failure = fault.From(cmp.Or(unsettled, err), fault.Internal)
	if failure, ok := errors.AsType[*llm.Error](err); ok && p.spec.Batch && unsettled == nil && p.open.Err() == nil {
		final := *result.Failure // this failure ends the item only if the agent now gives up
		final.Type = p.broker.outages.typeForItem(p.route, failure, isOutage(failure) && !p.failing.Swap(true))
		result.Failure = &final
	} else if err == nil {
		p.failing.Store(false)
		p.broker.outages.end(p.route)
	}

	p.guard.Lock()
	if len(reply.Signatures) > 0 {
		all := llm.Signatures{}
		maps.Copy(all, p.signatures)
		maps.Copy(all, reply.Signatures)
		p.signatures = all
	}
	for _, call := range reply.Message.Calls {
		p.awaited[call.ID] = true
	}
	if usage := reply.Usage; usage.Prompt() > 0 {
		known := count{prefixes: p.asked.Prefixes, tokens: usage.Prompt()}
		if usage.Prompt() > usage.Input {
			known.cachedAt = grant.began
		}
		p.counted[p.to.Model+p.asked.Prefixes[0].Hash] = known
	}
	p.guard.Unlock()
	_ = p.conn.Notify(protocol.GuestEnd, result)
}

// forecast estimates the request's input. It trusts the provider's count, and its cache, only for the start that the prompt shares
// with an earlier one.
func (p *guestRequest) forecast() forecast {
	prefixes := p.asked.Prefixes
	p.guard.Lock()
	known := p.counted[p.to.Model+prefixes[0].Hash]
	p.guard.Unlock()
	var guessed, shared, cached int64
	for i := 0; i < min(len(prefixes), len(known.prefixes)) && prefixes[i] == known.prefixes[i]; i++ {
		guessed = prefixes[i].Tokens
		shared = guessed * known.tokens / max(1, known.prefixes[len(known.prefixes)-1].Tokens)
	}
	if time.Since(known.cachedAt) < cacheLife {
		cached = shared
	}
	total := shared + prefixes[len(prefixes)-1].Tokens - guessed
	f := forecast{model: p.to.Model, rate: p.to.rate, price: p.to.Price, input: p.to.input(total, cached), leastOutput: minimalOutput}
	f.mostOutput = p.to.room(total)
	f.sharedOutput = f.mostOutput // a reply that has been passed on cannot be asked for again
	if p.asked.MaxOutput > 0 {
		f.mostOutput = min(f.mostOutput, p.asked.MaxOutput)
	}
	if p.asked.Thinks {
		f.leastOutput = llm.LeastThinkingOutput
	}
	f.leastOutput = min(f.leastOutput, f.mostOutput)
	return f
}
