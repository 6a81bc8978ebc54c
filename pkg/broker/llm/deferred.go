package llm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// clockSlack allows for a provider's clock that differs from ours, when a submission is looked for by its time.
	clockSlack = 24 * time.Hour
	// transferTime ends an upload or a download that hangs.
	transferTime = time.Hour
	maxListBytes = 16 << 20
	// maxResultBytes bounds one line of results, which may repeat the request's instructions.
	maxResultBytes = 64 << 20
)

// BatchAPI is a provider's way to take many requests at once, and to answer them within a day.
type BatchAPI interface {
	// Limits returns the most that one submission may contain.
	Limits() (requests int, bytes int64)
	// Submit makes one attempt. After an error, absent is true if the provider certainly has no such batch.
	Submit(ctx context.Context, name string, requests Requests) (id string, absent bool, err error)
	// Find looks for a submission whose id was never received. If it is too early to tell, id is empty and absent is false.
	Find(ctx context.Context, s protocol.Submission) (id string, absent bool, err error)
	// Collect passes each result to each, if the batch has ended. rest is the failure of the requests that have no result. It is a
	// fault.RateLimit only if the provider's queue had no room for the batch.
	Collect(ctx context.Context, s protocol.Submission, each Outcomes) (ended bool, rest *Error, err error)
}

// Requests iterates over the requests of a submission. It may be called more than once.
type Requests func(each func(protocol.DeferredRequest) error) error

// Outcomes receives the reply or the failure of the request with the given key.
type Outcomes func(key string, reply Reply, failure *Error) error

// BatchAPI returns the batch API of the route's provider. The Context must have no messages.
func (c *Context) BatchAPI(client *http.Client) BatchAPI {
	caller := batchCaller{c, *client}
	caller.client.Timeout = transferTime
	caller.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if c.route.API == protocol.Messages {
		return messageBatches{caller}
	}
	return fileBatches{caller}
}

// Unstreamed returns the request that Call would send, without the members that ask for a stream.
func (c *Context) Unstreamed(request Request) ([]byte, []protocol.Omission, error) {
	if failure := c.checkMedia(); failure != nil {
		return nil, nil, failure.from(c.route.Model, c.route.Key)
	}
	body, err := sjson.DeleteBytes(slices.Concat(c.draft.bytes, c.ending(request)), "stream")
	if err == nil {
		body, err = sjson.DeleteBytes(body, "stream_options")
	}
	return body, slices.Concat(c.controls(request).omitted, c.leftOut), err
}

// batchCaller is what the batch APIs share.
type batchCaller struct {
	*Context
	client http.Client
}

func customID(name, key string) string { return name + "-" + key }

func (c batchCaller) named(failure *Error) *Error { return failure.from(c.route.Model, c.route.Key) }

// upload is a body that is written twice: once to measure it, and once to send it.
type upload struct {
	contentType string
	write       func(io.Writer) error
}

type byteCount int64

func (n *byteCount) Write(data []byte) (int, error) {
	*n += byteCount(len(data))
	return len(data), nil
}

// open sends a request and returns the reply's body. It never retries. After an error, untouched is true if the provider has not
// acted on the request.
func (c batchCaller) open(ctx context.Context, method, path string, query url.Values, body *upload) (_ io.ReadCloser, untouched bool, _ error) {
	request, failure := c.post(ctx, path, nil, nil)
	if failure != nil {
		return nil, true, c.named(failure)
	}
	request.Method, request.GetBody, request.URL.RawQuery = method, nil, query.Encode()
	request.Header.Set("Accept", "*/*")
	if body != nil {
		var size byteCount
		if err := body.write(&size); err != nil {
			return nil, true, err
		}
		from, to := io.Pipe()
		defer from.Close()
		go func() { to.CloseWithError(body.write(to)) }()
		request.Body, request.ContentLength = from, int64(size)
		request.Header.Set("Content-Type", body.contentType)
	}
	response, err := c.client.Do(request)
	if err != nil {
		dial, ok := errors.AsType[*net.OpError](err)
		return nil, ok && dial.Op == "dial", c.named(unreachable(err))
	}
	if status := response.StatusCode; status/100 != 2 {
		defer func() { _ = response.Body.Close() }()
		return nil, status < 500 && status != http.StatusRequestTimeout, c.named(refusal(response, response.Body))
	}
	return response.Body, false, nil
}

// ask is like open, for a reply that is one JSON object. It fails if the object lacks the given member.
func (c batchCaller) ask(ctx context.Context, method, path string, query url.Values, body *upload, member string) (_ gjson.Result, untouched bool, _ error) {
	from, untouched, err := c.open(ctx, method, path, query, body)
	if err != nil {
		return gjson.Result{}, untouched, err
	}
	defer func() { _ = from.Close() }()
	text, err := io.ReadAll(io.LimitReader(from, maxListBytes))
	if err != nil || !gjson.ValidBytes(text) || gjson.GetBytes(text, member).Type == gjson.Null {
		return gjson.Result{}, false, c.named(transient(fault.ProviderUnavailable, "its answer about a batch could not be read"))
	}
	return gjson.ParseBytes(text), false, nil
}

// list goes through the provider's batches, newest first, until more returns false.
func (c batchCaller) list(ctx context.Context, path, cursor string, more func(gjson.Result) bool) error {
	for query := (url.Values{"limit": {"100"}}); ; {
		page, _, err := c.ask(ctx, http.MethodGet, path, query, nil, "data")
		if err != nil {
			return err
		}
		batches := page.Get("data").Array()
		for _, batch := range batches {
			if query.Set(cursor, batch.Get("id").Str); !more(batch) {
				return nil
			}
		}
		if len(batches) == 0 || !page.Get("has_more").Bool() {
			return nil
		}
	}
}

// errNotOurs is for results that belong to another submission.
var errNotOurs = errors.New("the provider's results are those of another batch")

// results reads a file of results to its end, or to the first error.
func (c batchCaller) results(ctx context.Context, path, name string, each func(key string, line gjson.Result) error) error {
	from, _, err := c.open(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, maxResultBytes); lines.Scan(); {
		line := lines.Text()
		if isBlank(line) {
			continue
		} else if !gjson.Valid(line) {
			return c.named(transient(fault.NetError, "a batch's results were cut short"))
		}
		key, ours := strings.CutPrefix(gjson.Get(line, "custom_id").Str, customID(name, ""))
		if !ours {
			return errNotOurs
		}
		if err := each(key, gjson.Parse(line)); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return c.named(unreachable(err))
	}
	return nil
}

// decoded reads a reply as Call would.
func (c batchCaller) decoded(body gjson.Result) (Reply, *Error) {
	reply, failure := decode(c.route.API, strings.NewReader(body.Raw), nil)
	reply.Message.Role, reply.Message.Model, reply.Message.Native = message.Assistant, c.route.Model, ""
	if failure != nil {
		return reply, c.named(failure)
	}
	reply.unmark(nil, c.dialect.Tidy)
	return reply, nil
}

// refused reads the error of one request.
func (c batchCaller) refused(status int, problem gjson.Result) *Error {
	failure := classify(status, problem)
	failure.Param = refusedParam(failure, c.route, c.draft.bytes, c.ending(Request{}))
	return c.named(failure)
}

// Neither provider bills a request that it never started.
func (c batchCaller) expired() *Error {
	return c.named(transient(fault.ProviderUnavailable, "the batch expired before the provider came to this item"))
}

func (c batchCaller) cancelled() *Error {
	return c.named(permanent(fault.Cancelled, "the batch was cancelled at the provider"))
}

func (c batchCaller) unanswered() *Error {
	return c.named(transient(fault.ProviderUnavailable, "the batch ended with no result for this item"))
}
