package proxy

import (
	"context"
	"errors"
	"net/http"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// RoundTrip sends a request for this process itself, if the policy would allow a sandbox to send it. It adds no secrets and
// reports nothing. A refusal is fault.Denied.
func (p *Proxy) RoundTrip(request *http.Request) (*http.Response, error) {
	p.start.Do(p.setUp)
	reply, err := p.roundTrip(request)
	if refused, ok := errors.AsType[*refusal](err); ok {
		denied := fault.New(fault.Denied, "the network rules refuse it: %s", refused.why)
		if refused.allow != "" {
			denied = denied.Hint("the rule `%s` would allow it", refused.allow)
		}
		return nil, denied
	}
	return reply, err
}

func (p *Proxy) roundTrip(request *http.Request) (*http.Response, error) {
	secure := request.URL.Scheme == "https"
	target, err := netrule.ParseTarget(request.URL.Host, defaultPort(secure))
	if err != nil {
		return nil, refuse("%v", err)
	}
	e := p.begin(0, protocol.ViaHTTP, target)
	if err := p.permit(request, e, secure); err != nil {
		return nil, err
	}
	e.settle()
	ctx, transport, err := p.route(request.Context(), target, secure)
	if err != nil {
		return nil, err
	}
	request = request.Clone(ctx)
	request.URL.Host = target.String()
	return transport.RoundTrip(request)
}

// route chooses the transport for a request that has been permitted.
func (p *Proxy) route(ctx context.Context, target netrule.Target, secure bool) (context.Context, *http.Transport, error) {
	if secure {
		return ctx, p.direct, nil
	}
	relay, err := p.relay(ctx, "http", target)
	transport := p.direct
	if relay != nil {
		transport = p.relayed
	}
	return context.WithValue(ctx, unrelayedKey{}, true), transport, err
}

// Unsupervised is the Supervisor of a proxy that is used only for RoundTrip.
type Unsupervised struct{}

// Caller knows no token.
func (Unsupervised) Caller(context.Context, string) (protocol.CallNo, error) {
	return 0, errors.ErrUnsupported
}

// Ask allows nothing.
func (Unsupervised) Ask(context.Context, protocol.Connection) bool { return false }

// AskChange allows nothing.
func (Unsupervised) AskChange(context.Context, protocol.Connection) bool { return false }

// Record keeps nothing.
func (Unsupervised) Record(protocol.Connection) {}
