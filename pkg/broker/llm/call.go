package llm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// anthropicVersion is the API version that every Messages server knows.
	anthropicVersion = "2023-06-01"
	// defaultStall is the longest wait for data. The providers' own libraries allow the same.
	defaultStall = 10 * time.Minute
	// drainTime is how long a finished stream may take to close, so that its connection is used again.
	drainTime    = 50 * time.Millisecond
	maxErrorBody = 64 << 10
	// staleTime is the time of a slow round trip. A connection that fails later than this is taken to have delivered its request.
	staleTime = 500 * time.Millisecond
	maxStale  = 2
)

// Request is what differs between calls on one Context.
type Request struct {
	// MaxOutput limits the reply's tokens, reasoning included. Zero leaves that to the provider.
	MaxOutput int64
	// Aside is a last user message that is sent with this call alone. The reply to it contains no tool calls.
	Aside string
	// Stall is the longest wait for any data, a keepalive included. Zero is ten minutes.
	Stall time.Duration
	// Accepted, if set, gets the headers of a reply as it begins.
	Accepted func(http.Header)
}

// reachesLimit reports whether a reply has reached its output limit. It uses the provider's count, or else an estimate.
func (r *Reply) reachesLimit(maxOutput int64) bool {
	if counted := r.Usage.Output + r.Usage.Thinking; counted > 0 || !r.unsaidStop {
		return counted == maxOutput
	}
	return message.Tokens(r.Message.Text)+message.Tokens(r.Message.Thinking)+r.ArgTokens >= maxOutput
}

// Call makes one attempt. It passes the reply's text to delta as it arrives; delta may be nil. An error is an *Error, and the
// Reply then contains the text and the usage that were received.
func (c *Context) Call(ctx context.Context, client *http.Client, request Request, delta func(message.Delta)) (Reply, error) {
	if failure := c.checkMedia(); failure != nil {
		return Reply{}, failure.from(c.route.Model, c.route.Key)
	}
	shown, began := withoutMarkup{next: delta}, time.Now()
	try := func() (Reply, *Error) { return c.attempt(ctx, client, request, shown.add) }
	reply, failure := try()
	if failure != nil && failure.rejected == mediaPart && !reply.Accepted && !c.prompt.KeepMedia {
		reply, failure = c.withoutFaulty(reply, failure, try)
	}
	// A server that fails at once has done no work. One that gives up late, as a gateway does with 504, may bill it.
	late := time.Since(began) > cmp.Or(request.Stall, defaultStall)/20
	reply.Accepted = reply.Accepted || late && failure != nil && failure.Fault.Type == fault.ProviderUnavailable
	reply.Message.Role, reply.Message.Model = message.Assistant, c.route.Model
	if !c.dialect.Bills {
		reply.Billed = nil
	}
	if (c.route.API == protocol.Responses || reply.unsaidStop) && reply.Stop == message.Complete && request.MaxOutput > 0 && reply.reachesLimit(request.MaxOutput) {
		reply.Stop = message.Truncated // llama.cpp calls such a reply completed.
	}
	reply.unmark(c.prompt.Tools, c.dialect.Tidy)
	shown.release(reply.Message.Text)
	if request.Aside != "" || reply.Stop != message.Complete {
		reply.Message.Calls, reply.Message.Native = nil, ""
	}
	if failure == nil {
		reply.Omitted = slices.Concat(c.controls(request).omitted, c.leftOut)
		return reply, nil
	}
	if failure.Cap = capRefusal(failure, request.MaxOutput); failure.Cap == nil {
		failure.Param = refusedParam(failure, c.route, c.draft.bytes, c.ending(request))
	}
	switch {
	case ctx.Err() != nil:
		return reply, &Error{Fault: fault.New(fault.Cancelled, "the call to %s was cut short: %w", c.route.Model, ctx.Err())}
	case failure.Cap != nil, failure.Param != "":
		failure.Retryable, failure.Unexplained = false, false
	case failure.rejected == reasoningPart && c.unsign():
		failure = permanent(fault.ProviderError, failure.Fault.Message)
		failure.Retryable, failure.Fault.Next = true, "the next attempt leaves that part of the history out"
	}
	return reply, failure.from(c.route.Model, c.route.Key)
}

func (c *Context) attempt(ctx context.Context, client *http.Client, request Request, delta func(message.Delta)) (Reply, *Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := cmp.Or(request.Stall, defaultStall)
	timer := time.AfterFunc(stall, cancel)
	defer timer.Stop()
	stalledOr := func(failure *Error) *Error {
		if failure != nil && ctx.Err() != nil && failure.Fault.Type == fault.NetError {
			return transient(fault.NetError, "the reply stalled: no data came for "+stall.String())
		}
		return failure
	}

	post, failure := c.post(ctx, c.format.path(), c.draft.bytes, c.ending(request))
	if failure != nil {
		return Reply{}, failure
	}
	response, sent, err := send(*client, post)
	if err != nil {
		return Reply{Accepted: sent}, stalledOr(unreachable(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return Reply{}, refusal(response, response.Body)
	}
	if request.Accepted != nil {
		request.Accepted(response.Header)
	}
	reply, failure := decode(c.route.API, activityReader{response.Body, func() { timer.Reset(stall) }}, delta)
	if failure == nil {
		timer.Reset(drainTime)
		_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody)
	}
	return reply, stalledOr(failure)
}

// activityReader calls alive on each read. While a model's reasoning is hidden, its provider sends only pings, and those must count as
// activity.
type activityReader struct {
	io.Reader
	alive func()
}

func (l activityReader) Read(buffer []byte) (int, error) {
	defer l.alive()
	return l.Reader.Read(buffer)
}

// send posts a request, follows no redirect, and reports whether the whole request was sent. If a reused connection fails at once,
// send tries another. The server had already closed that one, as llama.cpp does after every stream.
func send(client http.Client, post *http.Request) (response *http.Response, sent bool, err error) {
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for try := 0; ; try++ {
		var reused, wrote, answered atomic.Bool
		traced := post.WithContext(httptrace.WithClientTrace(post.Context(), &httptrace.ClientTrace{
			GotConn:              func(conn httptrace.GotConnInfo) { reused.Store(conn.WasIdle) },
			WroteRequest:         func(info httptrace.WroteRequestInfo) { wrote.Store(info.Err == nil) },
			GotFirstResponseByte: func() { answered.Store(true) },
		}))
		if traced.Body, err = post.GetBody(); err != nil {
			return nil, false, err
		}
		start := time.Now()
		response, err = client.Do(traced)
		stale := err != nil && post.Context().Err() == nil && reused.Load() && !answered.Load() && time.Since(start) < staleTime
		if !stale || try == maxStale {
			return response, wrote.Load(), err
		}
	}
}

// smallBody is the size up to which a body is copied into one buffer. net/http then sends it in one write with the headers.
const smallBody = 4 << 10

// post takes the body in two parts, so that a long history is not copied.
func (c *Context) post(ctx context.Context, path string, body, ending []byte) (*http.Request, *Error) {
	base, err := url.Parse(c.route.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, permanent(fault.ProviderError, "the provider's URL is not an http or https address")
	}
	if strings.ContainsFunc(c.route.Key, unicode.IsControl) {
		return nil, permanent(fault.AuthInvalid, "the key holds a line break or another control character")
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(path).String(), nil)
	if err != nil {
		return nil, permanent(fault.ProviderError, err.Error())
	}
	post.ContentLength = int64(len(body) + len(ending))
	post.GetBody = func() (io.ReadCloser, error) {
		if post.ContentLength < smallBody {
			return io.NopCloser(bytes.NewReader(slices.Concat(body, ending))), nil
		}
		return io.NopCloser(io.MultiReader(bytes.NewReader(body), bytes.NewReader(ending))), nil
	}
	c.setHeaders(post.Header)
	return post, nil
}

func (c *Context) setHeaders(header http.Header) {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "text/event-stream")
	header.Set("User-Agent", "spore")
	if c.dialect.CacheHeader != "" && c.prompt.CacheKey != "" {
		header.Set(c.dialect.CacheHeader, c.prompt.CacheKey)
	}
	messages := c.route.API == protocol.Messages
	if messages {
		header.Set("Anthropic-Version", cmp.Or(c.route.Version, anthropicVersion))
	}
	if c.route.Key == "" {
		return
	}
	if messages {
		header.Set("X-Api-Key", c.route.Key)
	}
	if !messages || !c.dialect.KeyHeaderOnly {
		header.Set("Authorization", "Bearer "+c.route.Key)
	}
}

func unreachable(err error) *Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a credential.
	}
	failure := transient(fault.NetError, "no answer: "+err.Error())
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		failure.Retryable = false
	}
	return failure
}
