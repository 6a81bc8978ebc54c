package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	// reportOpenAfter is how long a connection lasts before it is reported as open. Without that early report, a crash would hide it.
	reportOpenAfter = 250 * time.Millisecond
	maxText         = 512
)

// refusal is the error for a connection or request that the policy does not allow.
type refusal struct {
	why     string
	allow   string // the rule that would allow it
	address string
	private bool
}

func (r *refusal) Error() string { return r.why }

func refuse(format string, args ...any) *refusal { return &refusal{why: fmt.Sprintf(format, args...)} }

func notPublic(target netrule.Target, address string) *refusal {
	return &refusal{
		why:   address + " is a private address or this machine's own",
		allow: target.String(), address: address, private: true,
	}
}

// entry is the record of a connection or request that is still in progress.
type entry struct {
	protocol.Connection
	proxy          *Proxy
	keys           scrub.Needles
	began          time.Time
	sent, received atomic.Int64
	settle         func() // cancels the report that the connection is open, or waits until it has been sent
	ended          bool
	capture        *capture // nil unless the request is recorded in full
}

func (p *Proxy) begin(call protocol.CallNo, via protocol.Via, target netrule.Target) *entry {
	return &entry{
		Connection: protocol.Connection{Call: call, Via: via, Target: target, Allowed: true},
		proxy:      p, keys: p.keys, began: time.Now(), settle: func() {},
	}
}

// beforeSend numbers the entry just before anything is sent. It refuses once the run has reached its limit of records.
func (e *entry) beforeSend() error {
	if e.No = e.proxy.records.Add(1); e.No > maxRecords {
		return refuse("the agent has made %d connections and requests, which is the limit", maxRecords)
	}
	open, reported := e.snapshot(), make(chan struct{})
	open.Open = true
	timer := time.AfterFunc(reportOpenAfter, func() {
		e.proxy.supervisor.Record(open)
		close(reported)
	})
	e.settle = func() {
		if !timer.Stop() {
			<-reported
		}
	}
	return nil
}

// end reports the entry, once.
func (e *entry) end(err error) {
	if e.ended {
		return
	}
	e.ended = true
	e.settle()
	if refused, ok := errors.AsType[*refusal](err); ok {
		e.Allowed, e.Allow, e.Address, e.Private, err = false, refused.allow, refused.address, refused.private, refused
	}
	if err != nil {
		e.Error = err.Error()
	}
	if e.No == 0 {
		e.No = e.proxy.records.Add(1)
	}
	e.Connection = e.snapshot()
	if e.capture != nil {
		e.Capture, e.CaptureCut = e.capture.finish(e.keys)
	}
	if e.No <= maxRecords+1 {
		e.proxy.supervisor.Record(e.Connection)
	}
}

// fail ends the entry, then tells the client why.
func (e *entry) fail(w http.ResponseWriter, err error) {
	e.Status = http.StatusBadGateway
	if _, ok := errors.AsType[*refusal](err); ok {
		e.Status = http.StatusForbidden
	}
	e.end(err)
	http.Error(w, "spore: "+e.Explain(), e.Status)
}

func (e *entry) snapshot() protocol.Connection {
	clean := func(text string) string {
		text = e.keys.String(text)
		return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
	}
	c := e.Connection
	c.Host, c.Method, c.Path, c.Error = clean(c.Host), clean(c.Method), clean(c.Path), clean(c.Error)
	c.Sent, c.Received, c.DurationMs = e.sent.Load(), e.received.Load(), time.Since(e.began).Milliseconds()
	return c
}

// admit finds the rule for the entry's target. It resolves nothing.
func (p *Proxy) admit(e *entry) (netrule.Rule, error) {
	if rule, ok := p.spec.Policy.Match(e.Target); ok {
		e.Rule = rule.String()
		return rule, nil
	}
	if e.Local() {
		return netrule.Rule{}, notPublic(e.Target, e.Host)
	}
	rule := netrule.Use{Target: e.Target}.Rule()
	refused := &refusal{why: "no network rule allows this host", allow: rule.String()}
	if !p.spec.Ask || p.records.Load() >= maxRecords {
		return rule, refused
	}
	question := e.snapshot()
	question.Allowed, question.Error, question.Allow = false, refused.why, refused.allow
	if !p.askOnce(e.Target, func() bool { return p.supervisor.Ask(p.ctx, question) }) {
		return rule, refused
	}
	e.Rule = "approved"
	return rule, nil
}

// askOnce asks each question only once. Later callers get the first answer.
func (p *Proxy) askOnce(question any, ask func() bool) bool {
	stored, _ := p.asked.LoadOrStore(question, sync.OnceValue(ask))
	answer, ok := stored.(func() bool)
	return ok && answer()
}

// change identifies a request that may change something. The user is asked once for each.
type change struct {
	call               protocol.CallNo
	target             netrule.Target
	rule, method, path string
}

// admitChange applies the turn's mode to a request that can change something on the server. The method is empty for a connection
// over which anything could be sent.
func (p *Proxy) admitChange(e *entry, method string) error {
	if p.spec.Changes == "" || netrule.OnlyReads(method) {
		return nil
	}
	if p.spec.Changes == protocol.RefuseChanges {
		return refuse("this turn is read-only, and %s can change something there", cmp.Or(method, "a connection that is not an HTTP request"))
	}
	question := e.snapshot()
	question.Method = plain.Line(method, 40)
	if p.records.Load() >= maxRecords ||
		!p.askOnce(change{e.Call, e.Target, e.Rule, method, e.Path}, func() bool { return p.supervisor.AskChange(p.ctx, question) }) {
		return refuse("it can change something there, and the user has not allowed it")
	}
	return nil
}

// identify ties the connection to the call whose token it presents.
func (p *Proxy) identify(ctx context.Context, c *client, credentials string) bool {
	if credentials != "" && credentials == c.credentials {
		return true
	}
	_, token, _ := (&http.Request{Header: http.Header{"Authorization": {credentials}}}).BasicAuth()
	if token == "" && !c.tokenless {
		return false
	}
	call, err := p.supervisor.Caller(ctx, token)
	if err != nil {
		return false
	}
	c.credentials, c.call = credentials, call
	return true
}

// counted adds up what is read through it.
type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.total.Add(int64(n))
	return n, err
}
