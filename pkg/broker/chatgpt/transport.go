package chatgpt

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/scrub"
)

// Transport sends Responses requests under the session in File.
type Transport struct {
	File string
	Via  http.RoundTripper
}

// RoundTrip itself answers 401 if the session has ended, so that no caller retries.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err = errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	token, err := accessToken(t.Via, t.File)
	if errors.Is(err, ErrSignedOut) {
		text := `{"error":{"message":"` + ErrSignedOut.Error() + `"}}`
		return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}, nil
	} else if err != nil {
		return nil, err
	}
	fitted := fit(string(body))
	request = request.Clone(request.Context())
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(strings.NewReader(fitted)), nil, int64(len(fitted))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := t.Via.RoundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{scrub.Spellings(token).Reader(response.Body), response.Body}
	}
	return response, err
}

// fit rewrites a request into the form that a ChatGPT plan accepts. That has nothing stored, no output limit, no sampling settings
// and no system role. Function tools may come only in a namespace or as an input item.
func fit(body string) string {
	members := []string{`"store":false`}
	var loose, grouped, items []string
	for name, value := range gjson.Parse(body).ForEach {
		switch name.Str {
		case "store", "max_output_tokens", "metadata", "prompt_cache_retention", "temperature", "top_p", "truncation", "user":
		case "tools":
			for _, tool := range value.Array() {
				if kind := tool.Get("type").Str; kind == "function" || kind == "custom" {
					loose = append(loose, tool.Raw)
				} else if kind == "namespace" {
					grouped = append(grouped, tool.Raw)
				}
			}
		case "input":
			for _, item := range value.Array() {
				if item.Type == gjson.String {
					item.Raw = `{"role":"user","content":` + item.Raw + "}"
				} else if item.Get("role").Str == "system" {
					item.Raw = `{"role":"developer","content":` + item.Get("content").Raw + "}"
				}
				items = append(items, item.Raw)
			}
		default:
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	if len(grouped) > 0 {
		members = append(members, `"tools":[`+strings.Join(grouped, ",")+"]")
	}
	if len(loose) > 0 {
		items = append([]string{`{"type":"additional_tools","role":"developer","tools":[` + strings.Join(loose, ",") + "]}"}, items...)
	}
	return "{" + strings.Join(members, ",") + `,"input":[` + strings.Join(items, ",") + "]}"
}
