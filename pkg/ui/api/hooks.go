package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	// releaseRetry is how long webhooks wait after no turn could start for them.
	releaseRetry   = 30 * time.Second
	hookQueueWidth = 8
)

// receive handles a webhook. It answers 202 only once the request is on disk for each of the hook's spores. Routers run
// after that.
func (s *server) receive(w http.ResponseWriter, r *http.Request) error {
	file, err := s.host.ServerFile(config.HooksFile)
	var hooks []hook.Hook
	if err == nil {
		hooks, err = hook.Parse(file)
	}
	if err != nil {
		return s.misconfigured(err)
	}
	k, found := hook.Find(hooks, r.PathValue("hook"))
	if !found {
		return fault.New(fault.NotFound, "no such hook")
	}
	if k.Problem != nil {
		return s.refuse(k, k.Problem)
	}
	secret, err := k.Verify.Secret(file.Env)
	if err != nil {
		return s.refuse(k, err)
	}
	body, done, err := s.body(w, r, k.MaxBytes, k.TooLarge())
	defer done()
	if fault.Is(err, fault.Usage) {
		err = fault.New(fault.Usage, "the body was cut short or malformed") // the cause may quote the request
	}
	if err != nil {
		return s.refuse(k, err)
	}
	request := hook.Request{Headers: map[string]string{}, PathToken: r.PathValue("token"), Body: body}
	for name, values := range r.Header {
		request.Headers[strings.ToLower(name)] = values[0]
	}
	delivery, err := k.Open(request, secret, time.Now())
	if err != nil {
		return s.refuse(k, err)
	}
	var receipt webhook.Receipt
	var failed error
	for _, name := range k.Spores {
		own, err := s.hookQueue(name).take(k, delivery)
		if failed = cmp.Or(failed, err); receipt != webhook.Accepted {
			receipt = own
		}
	}
	if failed != nil {
		return s.tellSender(k, failed)
	}
	s.reply(w, http.StatusAccepted, map[string]webhook.Receipt{"outcome": receipt})
	return nil
}

// refuse rejects a request that has not been verified.
func (s *server) refuse(k hook.Hook, why error) error {
	if s.unverified.Allow() {
		if err := webhook.NoteRefusal(s.host, k.Name, why, k.Spores...); err != nil {
			s.logOnce(err)
		}
	}
	return s.tellSender(k, why)
}

// tellSender returns the error for a webhook's sender. It leaves out what only the owner should know: paths, variables and
// the names of spores.
func (s *server) tellSender(k hook.Hook, why error) error {
	switch failure := fault.From(why, fault.Internal); failure.Type {
	case fault.Unverified, fault.TooLarge, fault.Usage, fault.TooSlow, fault.Unavailable, fault.HookFull:
		return fault.New(failure.Type, "%s", failure.Message)
	}
	return s.misconfigured(fmt.Errorf("hook %s: %w", k.Name, why))
}

// hookQueue stores one spore's webhooks, and releases them when they are due. It has no timer while none is waiting.
type hookQueue struct {
	*server
	name string
	// taking limits how many requests wait for the disk together. More would only queue for the record's lock.
	taking  chan struct{}
	wakeups chan struct{}
}

func (s *server) hookQueue(name string) *hookQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hookQueues[name] == nil {
		s.hookQueues[name] = &hookQueue{server: s, name: name, taking: make(chan struct{}, hookQueueWidth), wakeups: make(chan struct{}, 1)}
		go s.hookQueues[name].release()
	}
	return s.hookQueues[name]
}

func (d *hookQueue) take(k hook.Hook, delivery hook.Delivery) (webhook.Receipt, error) {
	d.taking <- struct{}{}
	defer func() { <-d.taking }()
	receipt, err := webhook.Receive(d.host, d.name, k, delivery)
	if err != nil {
		_ = webhook.NoteRefusal(d.host, k.Name, err, d.name) // the sender gets the error even if this fails
	}
	if receipt != webhook.Filtered {
		d.wake() // after a refusal too, because a full hook's limits may have been raised
	}
	return receipt, err
}

func (d *hookQueue) wake() {
	select {
	case d.wakeups <- struct{}{}:
	default:
	}
}

func (d *hookQueue) release() {
	var due <-chan time.Time
	for {
		select {
		case <-d.wakeups:
		case <-due:
		}
		next, err := dispatch.Release(context.Background(), d.host, d.name)
		switch due = nil; {
		case fault.Is(err, fault.UnknownSpore):
		case err != nil:
			d.logOnce(fmt.Errorf("webhooks for %s are waiting: %w", d.name, err))
			due = time.After(releaseRetry)
		case !next.IsZero():
			due = time.After(time.Until(next))
		}
	}
}

// resumeHeld takes over the webhooks and work that an earlier server left waiting.
func (s *server) resumeHeld() {
	spaces, err := workspace.List(s.host.Config.Home)
	if err != nil {
		s.logOnce(err)
	}
	for _, ws := range spaces {
		if summary, err := record.Summarize(ws); err == nil && (!summary.NextRelease.IsZero() || summary.Work.Open() > 0) {
			s.hookQueue(ws.Name).wake()
		}
	}
}
