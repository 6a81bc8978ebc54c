package sdks

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

type arrival struct {
	target, body string
	header       http.Header
}

// serveClouds answers at any address, in the form that the address calls for.
func serveClouds(t *testing.T) (string, <-chan arrival) {
	arrivals := make(chan arrival, 1)
	mock := &mockprovider.Server{Reply: mockprovider.Sequence(mockprovider.Reply{Text: "héllo there"})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Header.Set("Host", r.Host)
		arrivals <- arrival{r.RequestURI, string(body), r.Header}
		framed := strings.HasSuffix(r.URL.Path, "/invoke-with-response-stream")
		if r.Body = io.NopCloser(bytes.NewReader(body)); framed || strings.HasSuffix(r.URL.Path, ":streamRawPredict") {
			r.URL.Path = "/messages"
		}
		if !framed {
			mock.ServeHTTP(w, r)
			return
		}
		events := httptest.NewRecorder()
		mock.ServeHTTP(events, r)
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		for line := range strings.Lines(events.Body.String()) {
			if event, ok := strings.CutPrefix(line, "data: "); ok {
				var frame eventstream.Message
				frame.Headers.Set(":message-type", eventstream.StringValue("event"))
				frame.Headers.Set(":event-type", eventstream.StringValue("chunk"))
				frame.Payload, _ = json.Marshal(object{"bytes": []byte(strings.TrimSpace(event))})
				_ = eventstream.NewEncoder().Encode(w, frame)
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, arrivals
}

func TestACloudGetsTheRequestThatItsSDKSends(t *testing.T) {
	sdk := startSDKs(t)
	url, arrivals := serveClouds(t)
	const (
		claude  = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
		profile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2"
		project = "/v1/projects/p1/locations/europe-west1"
	)
	azureKey := map[string]string{"AZURE_OPENAI_API_KEY": key}
	aws := map[string]string{"AWS_ACCESS_KEY_ID": "AKIDUMMY", "AWS_SECRET_ACCESS_KEY": key, "AWS_SESSION_TOKEN": "dummy/session+token=", "AWS_REGION": "eu-west-1"}
	signing := object{"base_url": url, "aws_access_key": "AKIDUMMY", "aws_secret_key": key, "aws_session_token": aws["AWS_SESSION_TOKEN"], "aws_region": "eu-west-1"}
	for name, test := range map[string]struct {
		provider  config.Provider
		id        string
		variables map[string]string
		client    string
		options   object
	}{
		"azure chat": {
			config.Provider{Name: "azure", URL: url + "/openai/deployments/old/chat/completions?api-version=2024-10-21"}, "prod-gpt", azureKey,
			"AzureOpenAI", object{"azure_endpoint": url, "api_version": "2024-10-21", "api_key": key},
		},
		"azure responses with a token": {
			config.Provider{Name: "azure", URL: url, Version: "2025-04-01-preview", KeyCommand: "az"}, "prod-gpt", nil,
			"AzureOpenAI", object{"azure_endpoint": url, "api_version": "2025-04-01-preview", "azure_ad_token": key},
		},
		"azure v1": {config.Provider{Name: "azure", URL: url + "/openai/v1/"}, "prod-gpt", azureKey, "OpenAI", object{"base_url": url + "/openai/v1/", "api_key": key}},
		"bedrock key": {
			config.Provider{Name: "bedrock", URL: url}, claude, map[string]string{"AWS_BEARER_TOKEN_BEDROCK": key},
			"AnthropicBedrock", object{"base_url": url, "api_key": key, "aws_region": "eu-west-1"},
		},
		"bedrock signed":  {config.Provider{Name: "bedrock", URL: url}, claude, aws, "AnthropicBedrock", signing},
		"bedrock profile": {config.Provider{Name: "bedrock", URL: url}, profile, aws, "AnthropicBedrock", signing},
		"bedrock open model": {
			config.Provider{Name: "bedrock", URL: url, KeyCommand: "aws"}, "openai.gpt-oss-120b-1:0", nil,
			"OpenAI", object{"base_url": url + "/openai/v1", "api_key": key},
		},
		"vertex claude": {
			config.Provider{Name: "vertex", URL: url + project, KeyCommand: "gcloud"}, "claude-haiku-4-5@20251001", nil,
			"AnthropicVertex", object{"base_url": url + "/v1", "project_id": "p1", "region": "europe-west1", "access_token": key},
		},
		"vertex gemini": {
			config.Provider{Name: "vertex", URL: url + project, KeyCommand: "gcloud"}, "gemini-3.8-flash", nil,
			"OpenAI", object{"base_url": url + project + "/endpoints/openapi", "api_key": key},
		},
	} {
		t.Run(name, func(t *testing.T) {
			route := routeTo(t, test.provider, test.id, test.variables)
			conversation := llm.NewContext(route, protocol.Prompt{System: "Be brief."})
			conversation.Append(message.Message{Role: message.User, Text: "hi"})
			reply := ask(t, conversation, transportOf(route, func(context.Context, string) (string, error) { return key + "\n", nil }))
			ours := <-arrivals

			// The SDK gets the plain request, and must arrive at the same one for the cloud.
			plain, _ := sjson.Delete(ours.body, "anthropic_version")
			plain, _ = sjson.Set(plain, "model", route.ID)
			plain, _ = sjson.Set(plain, "stream", true)
			text := sdk(t, object{"client": test.client, "options": test.options, "body": json.RawMessage(plain)})[0]
			theirs := <-arrivals
			if text != "héllo there" || reply.Text != text {
				t.Errorf("we read %q, and the SDK %q", reply.Text, text)
			}
			if got, want := ours.essence(), theirs.essence(); !reflect.DeepEqual(got, want) {
				t.Errorf("we sent\n%v\nand the SDK\n%v", got, want)
			}
			if route.AWS.ID != "" {
				checkSignature(t, sdk, url, ours, route)
			}
		})
	}
}

// essence leaves out what differs by right: the version of Messages, and which headers are signed and when.
func (a arrival) essence() object {
	body := maps.Clone(gjson.Parse(a.body).Value().(object))
	_, versioned := body["anthropic_version"]
	body["anthropic_version"] = versioned
	authorization := regexp.MustCompile(`/\d{8}/|, ?SignedHeaders.*`).ReplaceAllString(a.header.Get("Authorization"), "/")
	return object{
		"target": a.target, "body": body, "authorization": authorization,
		"keys": []string{a.header.Get("Api-Key"), a.header.Get("X-Api-Key"), a.header.Get("X-Amz-Security-Token")},
	}
}

func checkSignature(t *testing.T, sdk func(*testing.T, object) []string, url string, ours arrival, route protocol.Route) {
	parts := regexp.MustCompile(`SignedHeaders=([^,]*), ?Signature=(\w+)`).FindStringSubmatch(ours.header.Get("Authorization"))
	headers := object{}
	for name := range strings.SplitSeq(parts[1], ";") {
		headers[name] = ours.header.Get(name)
	}
	want := sdk(t, object{
		"url": url + ours.target, "headers": headers, "text": ours.body, "region": route.Region,
		"options": object{"access_key": route.AWS.ID, "secret_key": route.AWS.Secret},
	})[0]
	if parts[2] != want {
		t.Errorf("our signature is %s, and botocore's %s", parts[2], want)
	}
}
