package cloud

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The clouds' names for the version of Messages that spore speaks.
const bedrockVersion, vertexVersion = "bedrock-2023-05-31", "vertex-2023-10-16"

func (t *transport) forVertex(body string) (endpoint, _ string) {
	method := ":rawPredict"
	if gjson.Get(body, "stream").Bool() {
		method = ":streamRawPredict"
	}
	return "/publishers/anthropic/models/" + url.PathEscape(t.route.ID) + method, hosted(body, cmp.Or(t.route.Version, vertexVersion), "model")
}

func (t *transport) forBedrock(body string) (endpoint, _ string) {
	method := "/invoke"
	if gjson.Get(body, "stream").Bool() {
		method = "/invoke-with-response-stream"
	}
	return "/model/" + url.PathEscape(t.route.ID) + method, hosted(body, cmp.Or(t.route.Version, bedrockVersion), "model", "stream")
}

// hosted rewrites a Messages request for a cloud, which wants the version in the body and some members in the path. Not all of the
// clouds' models accept a cache_control for the whole request, so that moves to the last block.
func hosted(body, version string, inPath ...string) string {
	members := []string{`"anthropic_version":` + string(gjson.AppendJSONString(nil, version))}
	request := gjson.Parse(body)
	mark := request.Get("cache_control")
	for name, value := range request.ForEach {
		if name.Str == "messages" && mark.Exists() {
			value.Raw = markLast(value, mark.Raw)
		}
		if name.Str != "cache_control" && !slices.Contains(inPath, name.Str) {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func markLast(messages gjson.Result, mark string) string {
	last := messages.Get("#").Int() - 1
	blocks := messages.Get(fmt.Sprintf("%d.content.#", last)).Int()
	marked, err := sjson.SetRaw(messages.Raw, fmt.Sprintf("%d.content.%d.cache_control", last, blocks-1), mark)
	if blocks == 0 || err != nil {
		return messages.Raw
	}
	return marked
}
