package broker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
)

// maxRefusal is as much of a provider's refusal as is read to judge it.
const maxRefusal = 64 << 10

// spares lists the models to try: the one that the guest asked for, and the fallbacks that speak its API.
func (p *passage) spares() []*model {
	p.guard.Lock()
	defer p.guard.Unlock()
	line, _ := p.line(p.to.Model) // they are all among the routes
	return slices.DeleteFunc(line, func(m *model) bool { return m.API != p.to.API })
}

// send goes down the line until a provider has more to say than that it is down or out of quota.
// The guest hears of none before that. With no grant, the request was not admitted.
func (p *passage) send(ctx context.Context, ceilings protocol.Ceilings) (_ *grant, _ *http.Response, sent bool, _ error) {
	line := p.spares()
	var before []string
	for switches, tried := len(line) > 1, map[string]bool{}; ; {
		if len(tried) == 0 || p.to != line[0] {
			p.guard.Lock()
			p.to, p.route, p.exchange.Model = line[0], line[0].Route, line[0].Model
			p.guard.Unlock()
			before = p.route.Refused
		}
		grant, err := p.admit(ctx, p.forecast(), ceilings)
		if err != nil {
			return nil, nil, false, err
		}
		response, sent, err := p.asked.Send(ctx, p.to.client, p.route, p.request.Header, grant.maxOutput)
		// A request that may have arrived and got no answer has a cost, which only a report can carry.
		if ctx.Err() != nil || err != nil && sent {
			return grant, response, sent, err
		}
		switch failure := p.refusalIn(response, err); {
		case failure == nil:
			if len(tried) > 0 {
				p.broker.refusals.remember(p.route, before)
				p.guard.Lock()
				p.to.Refused = p.route.Refused
				p.guard.Unlock()
			}
			return grant, response, sent, err
		case p.dropRefused(failure, tried):
		case failure.TryOther && len(line) > 1:
			p.guard.Lock()
			p.to.downUntil = time.Now().Add(max(rest, failure.RetryAfter))
			p.guard.Unlock()
			line = line[1:]
			p.announce(line[0], failure.Fault.Message, 0)
		case !switches || !p.asked.Unsign(failure):
			return grant, response, sent, err
		}
		if response != nil {
			_ = response.Body.Close()
		}
		if _, err := grant.settle(&llm.Reply{}); err != nil {
			return nil, nil, false, err
		}
	}
}

// dropRefused reports whether the failure is about a parameter that the broker added, and can now leave out.
func (p *passage) dropRefused(failure *llm.Error, tried map[string]bool) bool {
	param := p.asked.RefusedParam(failure, p.route)
	if param == "" || tried[param] {
		return false
	}
	tried[param], p.route.Refused = true, llm.Refusing(p.route.Refused, param)
	return true
}

// refusalIn leaves the response to be read again.
func (p *passage) refusalIn(response *http.Response, err error) *llm.Error {
	if err == nil && response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(text), response.Body), response.Body}
		_, err = llm.Outcome(p.route, response, bytes.NewReader(text), nil)
	}
	failure, _ := errors.AsType[*llm.Error](err)
	return failure
}
