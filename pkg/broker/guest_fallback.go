package broker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
)

// maxRefusal is how much of a provider's refusal is read to classify it.
const maxRefusal = 64 << 10

// modelsToTry lists the models to try: the one that the agent asked for, and the fallbacks that use the same API.
func (p *guestRequest) modelsToTry() []*model {
	p.guard.Lock()
	defer p.guard.Unlock()
	line, _ := p.line(p.to.Model) // they are all among the routes
	return slices.DeleteFunc(line, func(m *model) bool { return m.API != p.to.API })
}

// attempt is one request to a provider. With no grant, it was not admitted.
type attempt struct {
	grant    *grant
	response *http.Response
	sent     bool
	err      error
}

// send tries the models in order, until one is neither down nor out of quota. The agent sees none of the earlier failures. A nil
// grant means that the ledger did not admit the request.
func (p *guestRequest) send(ctx context.Context, ceilings protocol.Ceilings) (_ *grant, _ *http.Response, sent bool, _ error) {
	var latest attempt
	line := p.modelsToTry()
	p.fallBack(ctx, line, func(m *model, last bool) error {
		p.guard.Lock()
		p.to, p.route, p.exchange.Model = m, m.Route, m.Model
		p.guard.Unlock()
		for before, tried := p.route.Refused, map[string]bool{}; ; {
			// A request that may have arrived but got no answer has a cost. Only report can record that, so no other model is
			// tried.
			if latest = p.try(ctx, ceilings, latest); latest.grant == nil || ctx.Err() != nil || latest.err != nil && latest.sent {
				return errNoVerdict
			}
			failure := p.refusalIn(latest.response, latest.err)
			if failure != nil {
				latest.grant.failed(failure)
			}
			switch {
			case failure == nil:
				latest.grant.accepted(latest.response.Header)
				if len(tried) > 0 {
					p.broker.refusals.remember(p.route, before)
					p.guard.Lock()
					p.to.Refused = p.route.Refused
					p.guard.Unlock()
				}
				return nil
			case p.dropRefused(failure, tried):
			case failure.TryOther && !last, len(line) == 1, !p.asked.Unsign(failure):
				return failure
			}
		}
	})
	return latest.grant, latest.response, latest.sent, latest.err
}

// errNoVerdict stops the search for a model without saying anything about the one that was asked.
var errNoVerdict = errors.New("the request got no answer")

// try makes a request. If it replaces one that was refused, it first frees that one's money.
func (p *guestRequest) try(ctx context.Context, ceilings protocol.Ceilings, refused attempt) (next attempt) {
	if refused.response != nil {
		_ = refused.response.Body.Close()
	}
	if refused.grant != nil {
		if _, err := refused.grant.settle(&llm.Reply{}); err != nil {
			return attempt{err: err}
		}
	}
	over := func() {}
	if p.spec.Batch {
		over = p.tellQueued()
	}
	next.grant, next.err = p.admit(ctx, p.forecast(), ceilings)
	if over(); next.err == nil {
		next.response, next.sent, next.err = p.asked.Send(ctx, p.to.client, p.route, p.request.Header, next.grant.maxOutput)
	}
	return next
}

// dropRefused reports whether the failure is about a parameter that the broker added, and can now leave out.
func (p *guestRequest) dropRefused(failure *llm.Error, tried map[string]bool) bool {
	param := p.asked.RefusedParam(failure, p.route)
	if param == "" || tried[param] {
		return false
	}
	tried[param], p.route.Refused = true, llm.Refusing(p.route.Refused, param)
	return true
}

// refusalIn returns the failure in a response, if any. The response's body can still be read afterwards.
func (p *guestRequest) refusalIn(response *http.Response, err error) *llm.Error {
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
