package preset

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/protocol"
)

// Locate completes a route to a cloud, where the model decides the API and the path. It leaves any other route alone. It
// recognises a cloud by its address, so a gateway that is only named after a cloud is not affected.
func Locate(route protocol.Route) protocol.Route {
	address, err := url.Parse(route.URL)
	if err != nil {
		return route
	}
	host, claude := At(route.URL).Name, isClaude(route.ID)
	vertex, _ := path.Match("/*/projects/*/locations/*", address.Path)
	switch {
	case vertex:
		if route.Cloud, route.API = protocol.Vertex, protocol.Messages; !claude {
			route.API, route.URL = protocol.Chat, route.URL+"/endpoints/openapi"
			if !strings.Contains(route.ID, "/") {
				route.ID = "google/" + route.ID
			}
		}
	case address.Path == "" && route.API == protocol.Messages && Serving(route).Name == string(protocol.Bedrock):
		// An ARN does not show which model it refers to.
		if route.Cloud = protocol.Bedrock; !claude && !strings.HasPrefix(route.ID, "arn:") {
			route.API, route.URL = protocol.Chat, route.URL+"/openai/v1"
		}
	case host == string(protocol.Bedrock):
		route.Cloud = protocol.Bedrock
	case route.Version != "" && route.API != protocol.Messages:
		if route.Cloud = protocol.Azure; address.Path == "" {
			route.URL += "/openai"
		}
	case host == string(protocol.Azure) && route.API != protocol.Messages && (address.Path == "" || address.Path == "/openai"):
		route.URL = strings.TrimSuffix(route.URL, "/openai") + "/openai/v1"
	}
	return route
}

func isClaude(id string) bool { return strings.Contains(id, "claude") }

// MakerByName returns the provider that makes a model, judging by the start of its id. It returns "" if that is unknown.
func MakerByName(id string) string {
	family, _, _ := strings.Cut(id, "-")
	return map[string]string{"claude": "anthropic", "gpt": "openai", "gemini": "gemini"}[family]
}

// bedrockID splits an id such as us.anthropic.claude-haiku-4-5-20251001-v1:0.
var bedrockID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*?(?:anthropic|openai)\.(.*?)(?:-v\d+(?::\d+)?)?$`)
})

// Maker returns the names that a route's model has in the price table. A cloud charges the maker's price, and a tenth more for
// keeping requests within a region. regional is true unless the route shows that requests may leave the region.
func Maker(route protocol.Route) (provider, id string, regional bool) {
	cloud := Serving(route)
	if cloud.Example == "" {
		return route.Provider, route.ID, false
	}
	provider, id = "openai", route.ID
	switch protocol.Cloud(cloud.Name) {
	case protocol.Bedrock:
		id = bedrockID().ReplaceAllString(id, "$1")
	case protocol.Vertex:
		provider, id = "gemini", strings.TrimPrefix(id, "google/")
	case protocol.Azure:
	}
	if isClaude(id) {
		provider = "anthropic"
	}
	return provider, id, !strings.HasPrefix(route.ID, "global.") && !strings.Contains(route.URL, "/locations/global")
}
