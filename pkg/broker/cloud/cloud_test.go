package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// caller gives a function that makes one call to the handler.
func caller(t *testing.T, route protocol.Route, run KeyCommand, handler http.HandlerFunc) func() error {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	route.Model, route.Provider, route.ID, route.URL = "lab/m", "lab", "m", server.URL
	client := &http.Client{Transport: Transport(route, http.DefaultTransport, new(Keys), run)}
	return func() error {
		conversation := llm.NewContext(route, protocol.Prompt{})
		conversation.Append(message.Message{Role: message.User, Text: "hi"})
		_, err := conversation.Call(t.Context(), client, llm.Request{}, nil)
		return err
	}
}

func TestACommandsTokenIsKeptUntilItIsRefused(t *testing.T) {
	runs, valid := 0, "Bearer short-lived-token-1"
	route := protocol.Route{API: protocol.Chat, KeyCommand: true, Headers: map[string]string{"X-Gate": "gateway-secret-1"}, Secrets: []string{"gateway-secret-1"}}
	call := caller(t, route, func(context.Context, string) (string, error) {
		runs++
		return fmt.Sprintf("short-lived-token-%d\r\n", runs), nil
	}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid || r.Header.Get("X-Gate") == "" {
			http.Error(w, "no: "+r.Header.Get("Authorization")+r.Header.Get("X-Gate"), http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`)
	})
	if err := errors.Join(call(), call()); err != nil || runs != 1 {
		t.Fatalf("two calls: %v, after %d runs", err, runs)
	}
	if valid = "Bearer short-lived-token-2"; call() != nil || runs != 2 {
		t.Fatalf("an ended token was not replaced, after %d runs", runs)
	}
	valid = "none"
	if err := call(); !fault.Is(err, fault.AuthInvalid) || runs != 3 || strings.Contains(err.Error(), "short-lived") || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v, after %d runs", err, runs)
	}
}

func TestATokenOutlastsAFailureToRenewIt(t *testing.T) {
	var keys Keys
	old, _ := keys.get(t.Context(), "lab", nil, func(context.Context, string) (string, error) { return "tok", nil })
	old.until = time.Time{}
	offline := func(context.Context, string) (string, error) { return "", errors.New("offline") }
	if key, err := keys.get(t.Context(), "lab", nil, offline); key != old || err != nil {
		t.Errorf("got %v, %v; want the old token", key, err)
	}
	if _, err := keys.get(t.Context(), "lab", old, offline); err == nil {
		t.Error("a refused token was given again")
	}
}

func TestWhatACommandMayPrint(t *testing.T) {
	for output, want := range map[string]string{
		" tok\n": "tok", `"tok"`: "tok", "": "", "Please sign in\ntok": "", `{"accessToken": "tok"}`: "",
		`{"Version": 1, "AccessKeyId": "A", "SecretAccessKey": "B", "SessionToken": "C"}`: "ABC",
	} {
		got := ""
		if key, err := parseKey(output); err == nil {
			got = key.token + key.aws.ID + key.aws.Secret + key.aws.Session
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestBedrocksFailuresWithinAStream(t *testing.T) {
	for exception, want := range map[string]fault.Type{
		"throttlingException": fault.RateLimit, "validationException": fault.ProviderError, "modelStreamErrorException": fault.ProviderUnavailable, "": fault.NetError,
	} {
		err := caller(t, protocol.Route{API: protocol.Messages, Cloud: protocol.Bedrock}, nil, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", eventStream)
			if exception == "" {
				_, _ = io.WriteString(w, "\x7f\xff\xff\xffa damaged frame")
				return
			}
			frame := eventstream.Message{Payload: []byte(`{"message":"no"}`)}
			frame.Headers.Set(":message-type", eventstream.StringValue("exception"))
			frame.Headers.Set(":exception-type", eventstream.StringValue(exception))
			_ = eventstream.NewEncoder().Encode(w, frame)
		})()
		if !fault.Is(err, want) {
			t.Errorf("%q: got %v, want %s", exception, err, want)
		}
	}
}

func TestClaudeInACloudKeepsItsCacheAndItsBetas(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
	request.Header.Set("Anthropic-Beta", "one, two")
	body := betasInBody(request, hosted(`{"model":"m","messages":[{"content":[{"a":1}]},{"content":[{"a":2},{"a":3}]}],"cache_control":{"type":"ephemeral"}}`, "v", "model"))
	const want = `{"anthropic_version":"v","messages":[{"content":[{"a":1}]},{"content":[{"a":2},{"a":3,"cache_control":{"type":"ephemeral"}}]}],"anthropic_beta":["one","two"]}`
	if body != want || !gjson.Valid(body) {
		t.Errorf("got %s", body)
	}
}
