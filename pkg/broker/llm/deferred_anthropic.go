package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
)

const messageBatchesPath = "/messages/batches"

// messageBatches is Anthropic's Message Batches API.
type messageBatches struct{ batchCaller }

func (messageBatches) Limits() (int, int64) { return 100_000, 256_000_000 }

func (b messageBatches) Submit(ctx context.Context, name string, requests Requests) (string, bool, error) {
	batch, absent, err := b.ask(ctx, http.MethodPost, messageBatchesPath, nil, &upload{"application/json", func(to io.Writer) error {
		before := `{"requests":[`
		if err := requests(func(r protocol.DeferredRequest) error {
			_, err := fmt.Fprintf(to, `%s{"custom_id":%q,"params":%s}`, before, customID(name, r.Key), r.Body)
			before = ","
			return err
		}); err != nil {
			return err
		}
		_, err := io.WriteString(to, "]}")
		return err
	}}, "id")
	return batch.Get("id").Str, absent, err
}

// Find has to search by size, since Anthropic's batches have no labels. Any batch of the right size may be ours, until its results
// show whose it is.
func (b messageBatches) Find(ctx context.Context, s protocol.Submission) (id string, absent bool, err error) {
	var ended []string
	absent = true
	if err := b.list(ctx, messageBatchesPath, "after_id", func(batch gjson.Result) bool {
		if batch.Get("created_at").Time().Before(s.SentAt.Add(-clockSlack)) {
			return false
		}
		requests := 0
		for _, count := range batch.Get("request_counts").ForEach {
			requests += int(count.Int())
		}
		if requests == s.Requests && batch.Get("processing_status").Str == "ended" {
			ended = append(ended, batch.Get("id").Str)
		} else if requests == s.Requests {
			absent = false
		}
		return true
	}); err != nil {
		return "", false, err
	}
	for _, id := range ended {
		switch err := b.results(ctx, b.path(id)+"/results", s.Name, func(string, gjson.Result) error { return io.EOF }); {
		case errors.Is(err, io.EOF):
			return id, false, nil
		case !errors.Is(err, errNotOurs):
			return "", false, err
		}
	}
	return "", absent, nil
}

func (messageBatches) path(id string) string { return messageBatchesPath + "/" + url.PathEscape(id) }

// Collect does not follow results_url, since the key goes only to the provider's own address.
func (b messageBatches) Collect(ctx context.Context, s protocol.Submission, each Outcomes) (bool, *Error, error) {
	batch, _, err := b.ask(ctx, http.MethodGet, b.path(s.ID), nil, nil, "processing_status")
	if err != nil || batch.Get("processing_status").Str != "ended" {
		return false, nil, err
	}
	return true, b.unanswered(), b.results(ctx, b.path(s.ID)+"/results", s.Name, func(key string, line gjson.Result) error {
		switch result := line.Get("result"); result.Get("type").Str {
		case "succeeded":
			reply, failure := b.decoded(result.Get("message"))
			return each(key, reply, failure)
		case "expired":
			return each(key, Reply{}, b.expired())
		case "canceled":
			return each(key, Reply{}, b.cancelled())
		default:
			return each(key, Reply{}, b.refused(0, result.Get("error")))
		}
	})
}
