package services

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/record"
)

const (
	postTimeout = 20 * time.Second
	// slowestUpload is the slowest upload speed to allow for, in bytes a second. It gives a large body more time.
	slowestUpload = 100 << 10
	maxReply      = 16 << 10
	// floodPause is how long to wait when a chat service answers 429 without Retry-After.
	floodPause = 2 * time.Second
)

// Report is the body of the request to a URL of no known service.
type Report struct {
	// ID is the same in every attempt, and is also the Idempotency-Key header.
	ID     string        `json:"id"`
	Spore  string        `json:"spore"`
	Origin record.Origin `json:"origin"`
	Source string        `json:"source,omitempty"`
	Text   string        `json:"text"`
	// Either Turn or Error is set.
	Turn  record.Turn  `json:"turn,omitzero"`
	Error *fault.Error `json:"error,omitempty"`
}

func (s sending) report(ctx context.Context) error {
	p := s.parcel
	r := jsonRequest(s.to.URL, Report{p.ID(), p.Workspace.Lead().Name, p.Origin, p.Source, p.Text, p.Turn, p.Notice})
	r.idempotencyKey = p.ID()
	return s.do(ctx, r)
}

type request struct {
	method, url, contentType string
	// query is added to any that the URL has.
	query          url.Values
	idempotencyKey string
	body           io.Reader
	length         int64
	// reply, if set, receives the JSON body of a successful response.
	reply any
}

type object = map[string]any

func jsonRequest(url string, value any) request {
	body, _ := json.Marshal(value) // these types always encode
	return request{method: http.MethodPost, url: url, contentType: "application/json", body: bytes.NewReader(body), length: int64(len(body))}
}

// do sends a request. It follows no redirect, because that would send the secret elsewhere.
func (s sending) do(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout+time.Duration(r.length/slowestUpload)*time.Second)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, r.method, r.url, r.body)
	if err != nil {
		return deliver.Permanent(errors.New("the address is not a URL"))
	}
	if len(r.query) > 0 {
		query := out.URL.Query()
		for key, values := range r.query {
			if !query.Has(key) {
				query[key] = values
			}
		}
		out.URL.RawQuery = query.Encode()
	}
	out.ContentLength, out.Header = r.length, http.Header{"Content-Type": {r.contentType}, "User-Agent": {"spore/" + version.String()}}
	if r.idempotencyKey != "" {
		out.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	if s.to.Secret != "" {
		out.Header.Set("Authorization", "Bearer "+s.to.Secret)
	}
	reply, err := s.transport.RoundTrip(out)
	if fault.Is(err, fault.Denied) {
		return deliver.Permanent(err)
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return s.refusal(reply)
	}
	if r.reply != nil && json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(r.reply) != nil {
		return errors.New("its reply is not the JSON that the service documents")
	}
	return nil
}

func (s sending) refusal(reply *http.Response) error {
	words, _ := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	status := reply.StatusCode
	refusal := quoted{fmt.Errorf("it answered %d %s", status, http.StatusText(status)), string(words)}
	if status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return deliver.Permanent(refusal)
	}
	var wait time.Duration
	if seconds, err := strconv.ParseFloat(reply.Header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		wait = time.Duration(min(seconds, 1<<24) * float64(time.Second))
	} else if status == http.StatusTooManyRequests && s.to.Kind != "json" {
		wait = floodPause
	}
	return deliver.After(refusal, wait)
}
