package llm_test

import (
	"errors"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

const key = "sk-dummy-0123456789"

var (
	apis   = []protocol.API{protocol.Messages, protocol.Responses, protocol.Chat}
	prompt = protocol.Prompt{System: "Be brief.", CacheKey: "q3", Tools: []message.Tool{
		{Name: "read", Description: "Read a file.", Schema: `{"type":"object","properties":{"path":{"type":"string"}}}`},
	}}
	readCall = message.Call{Name: "read", Args: `{"path": "a b.txt"}`}
	image    = message.Media{Name: "chart.png", MIME: "image/png", Data: []byte("\x89PNG pixels")}
	pdf      = message.Media{Name: "q3.pdf", MIME: message.PDF, Data: []byte("%PDF-1.7 pages")}
	ok       = mockprovider.Reply{Text: "ok"}
)

// rig is a Context and the strict provider that it calls.
type rig struct {
	*llm.Context
	t      testing.TB
	mock   *mockprovider.Server
	server *httptest.Server
	route  protocol.Route
}

func newRig(t testing.TB, api protocol.API, model string, replies ...mockprovider.Reply) *rig {
	r := &rig{t: t, mock: &mockprovider.Server{Strict: true, Key: key, Reply: mockprovider.Sequence(replies...)}}
	r.server = httptest.NewServer(r.mock)
	t.Cleanup(r.server.Close)
	provider, id, _ := strings.Cut(model, "/")
	r.route = protocol.Route{Model: model, Provider: provider, ID: id, API: api, URL: r.server.URL + "/v1/", Key: key}
	r.load(user("hello"))
	return r
}

func (r *rig) load(messages ...message.Message) {
	r.Context = llm.NewContext(r.route, prompt)
	r.Append(messages...)
}

func (r *rig) try(request llm.Request) (llm.Reply, error) {
	return r.Call(r.t.Context(), r.server.Client(), request, nil)
}

func (r *rig) call() llm.Reply {
	r.t.Helper()
	reply, err := r.try(llm.Request{MaxOutput: 1000})
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}

func (r *rig) sent() *mockprovider.Request {
	requests := r.mock.Requests()
	return requests[len(requests)-1]
}

func (r *rig) field(path string) gjson.Result { return gjson.Get(r.sent().Body, path) }

func eachAPI(t *testing.T, test func(*testing.T, protocol.API)) {
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

func user(text string, media ...message.Media) message.Message {
	return message.Message{Role: message.User, Text: text, Media: media}
}

func result(id, text string, media ...message.Media) message.Message {
	return message.Message{Role: message.ToolRole, CallID: id, Text: text, Media: media}
}

// foreign is a round of calls that another provider wrote.
func foreign(ids ...string) message.Message {
	m := message.Message{Role: message.Assistant, Model: "other/m", Thinking: "private", Native: `{"content":[{"type":"private"}]}`}
	for _, id := range ids {
		m.Calls = append(m.Calls, message.Call{ID: id, Name: readCall.Name, Args: readCall.Args})
	}
	return m
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func holds(t testing.TB, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("holds %q: want %v, in %.2000s", part, want, text)
	}
}

func failed(t testing.TB, err error, kind fault.Type, retryable bool) *llm.Error {
	t.Helper()
	failure, isWire := errors.AsType[*llm.Error](err)
	if !isWire || !fault.Is(err, kind) || failure.Retryable != retryable {
		t.Fatalf("got %#v, %#v; want %s with retryable %v", fault.From(err, fault.Internal), failure, kind, retryable)
	}
	return failure
}
