package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	fetchTimeout  = 30 * time.Second
	maxFetchBytes = 32 << 20
)

// Fetch calls a source, writes the reply's body with its keys masked, and returns the status. The machine's owner chose the
// address, so no network rule applies. No redirect is followed.
func (p *Proxy) Fetch(fetch protocol.Fetch, out io.Writer) (int, error) {
	if !p.enter() {
		return 0, net.ErrClosed
	}
	defer p.work.Done()
	p.start.Do(p.setUp)
	e := p.begin(fetch.Call, protocol.ViaSource, netrule.Target{})
	e.Method, e.Rule = fetch.Method, fetch.Source
	for _, key := range fetch.Keys {
		e.keys = append(scrub.Spellings(key), e.keys...)
	}
	err := p.fetch(fetch, out, e)
	if e.end(err); err == nil {
		return e.Status, nil
	}
	if !e.Allowed {
		return 0, fault.New(fault.Denied, "source %s: %s", fetch.Source, e.Error)
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return 0, fault.New(fault.Unreachable, "source %s cannot be reached", fetch.Source).Hint("the user can see why with spore net")
	}
	return 0, fault.New(fault.Unreachable, "source %s: %s", fetch.Source, e.Error)
}

func (p *Proxy) fetch(fetch protocol.Fetch, out io.Writer, e *entry) error {
	request, err := http.NewRequestWithContext(p.ctx, fetch.Method, fetch.URL, bytes.NewReader(fetch.Body))
	if err != nil {
		return errors.New("its URL or method is not valid")
	}
	if e.Target, err = netrule.ParseTarget(request.URL.Host, defaultPort(request.URL.Scheme == "https")); err != nil {
		return err
	}
	e.Path = request.URL.EscapedPath()
	for name, value := range fetch.Header {
		request.Header.Set(name, value)
	}
	request.Header.Set("Accept-Encoding", "gzip")
	if err := p.admitChange(e, fetch.Method); err != nil {
		return err
	}
	if err := e.beforeSend(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(p.ctx, fetchTimeout)
	defer cancel()
	e.capture = p.startCapture(e.Target)
	e.capture.request(request)
	e.sent.Store(int64(len(fetch.Body)))
	reply, err := p.relayed.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	e.Status = reply.StatusCode
	if err := scrubReply(e.keys, reply); err != nil {
		return err
	}
	e.capture.reply(reply)
	n, err := io.Copy(out, io.LimitReader(reply.Body, maxFetchBytes+1))
	if e.received.Store(n); n > maxFetchBytes {
		return fmt.Errorf("the reply is larger than %d MB", maxFetchBytes>>20)
	}
	return err
}
