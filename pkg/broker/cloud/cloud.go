// Package cloud gets a request to a provider that wants more than a key: headers of its own, a token that a command
// prints, or the addresses, signatures and framing of Azure OpenAI, Amazon Bedrock or Google Vertex.
//
// It is an http.RoundTripper, so its callers write and read the three common APIs and nothing else.
package cloud

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
)

// shortestSecret is the length of the shortest value that is masked. A value such as "prod" must not be masked in a model's words.
const shortestSecret = 12

type transport struct {
	route protocol.Route
	via   http.RoundTripper
	keys  *Keys
	run   KeyCommand
}

// Transport returns the transport for a route. It is via itself if the route needs only a key.
func Transport(route protocol.Route, via http.RoundTripper, keys *Keys, run KeyCommand) http.RoundTripper {
	if route.Cloud == "" && !route.KeyCommand && len(route.Headers) == 0 {
		return via
	}
	return &transport{route, via, keys, run}
}

// RoundTrip asks once for a new token, if the provider refuses the one that a command gave.
func (t *transport) RoundTrip(original *http.Request) (*http.Response, error) {
	var body []byte
	if original.Body != nil {
		var err error
		body, err = io.ReadAll(original.Body)
		if err = errors.Join(err, original.Body.Close()); err != nil {
			return nil, err
		}
	}
	request := original.Clone(original.Context())
	sent := t.address(request, string(body))
	key := &credential{token: t.route.Key, aws: t.route.AWS}
	for again := false; ; again = true {
		if t.route.KeyCommand {
			var err error
			if key, err = t.keys.get(request.Context(), t.route.Provider, key, t.run); err != nil {
				return unauthorised(err, "try the command in a shell, or give another with spore provider add "+t.route.Provider+" --key-command"), nil
			}
		}
		response, err := t.send(request, sent, key)
		if err != nil {
			return nil, err
		}
		if refused := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden; !refused || again || !t.route.KeyCommand {
			return response, nil
		}
		_ = response.Body.Close()
	}
}

func (t *transport) send(prepared *http.Request, body string, key *credential) (*http.Response, error) {
	request := prepared.Clone(prepared.Context())
	if key.token != "" && (t.route.Cloud != "" || t.route.KeyCommand) {
		t.setToken(request.Header, key.token)
	}
	for name, value := range t.route.Headers {
		request.Header.Set(name, value)
	}
	if t.invokes() {
		body = betasInBody(request, body)
	}
	request.ContentLength = int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	if request.Body = http.NoBody; body != "" {
		request.Body, _ = request.GetBody()
	}
	if key.aws.ID != "" {
		if err := sign(request, body, key.aws, t.route.Region); err != nil {
			return unauthorised(err, "see spore-providers(7)"), nil
		}
	}
	response, err := t.via.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var reply io.Reader = response.Body
	if strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		reply, response.ContentLength = &unframed{frames: reply}, -1
		response.Header.Set("Content-Type", "text/event-stream")
	}
	// Providers repeat a credential that they refuse.
	for _, secret := range append([]string{key.token, key.aws.Secret, key.aws.Session}, t.route.Secrets...) {
		if len(secret) >= shortestSecret {
			reply = scrub.Spellings(secret).Reader(reply)
		}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{reply, response.Body}
	return response, nil
}

func (t *transport) setToken(header http.Header, token string) {
	header.Del("X-Api-Key")
	header.Del("Authorization")
	switch {
	case t.route.Cloud == protocol.Azure && !t.route.KeyCommand:
		header.Set("Api-Key", token)
	case strings.HasPrefix(token, "sk-ant-api"):
		header.Set("X-Api-Key", token)
	default:
		header.Set("Authorization", "Bearer "+token)
	}
}

// address moves a request to where the cloud wants it, and returns the body that goes with that.
func (t *transport) address(request *http.Request, body string) string {
	base, endpoint := t.route.URL, strings.TrimPrefix(request.URL.String(), t.route.URL)
	switch {
	case t.route.Cloud == protocol.Azure:
		if endpoint != "/responses" && !strings.HasSuffix(base, "/v1") {
			base += "/deployments/" + url.PathEscape(t.route.ID)
		}
		endpoint += "?api-version=" + url.QueryEscape(t.route.Version)
	case t.route.Cloud == protocol.Vertex && t.route.API == protocol.Messages:
		endpoint, body = t.forVertex(body)
	case t.invokes():
		endpoint, body = t.forBedrock(body)
	default:
		return body
	}
	if moved, err := url.Parse(base + endpoint); err == nil { // the base has been parsed before, and the rest is escaped
		request.URL = moved
	}
	return body
}

// unauthorised makes a 401 response in place of the provider's, so that no caller retries.
func unauthorised(err error, hint string) *http.Response {
	text, _ := json.Marshal(map[string]string{"message": err.Error(), "hint": hint})
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(string(text)))}
}
