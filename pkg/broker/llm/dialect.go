package llm

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// dialect is how one provider departs from its API's common form. The zero value suits an unknown server.
type dialect struct {
	noImages bool
	pdfs     bool
	// maxImage is in bytes; zero is no limit but message.MaxMediaBytes.
	maxImage int
	// bills says that the cost in the provider's usage is in dollars, and is what it charges.
	bills bool
	// cacheHeader carries the cache key, which steers requests to the machine that holds the cache.
	cacheHeader string
	// metersCap says that the output cap counts against a rate limit, whether or not it is used.
	metersCap bool
	// keyHeaderOnly leaves out the bearer token, which other Messages servers may want.
	keyHeaderOnly bool

	// The rest concerns Chat Completions.
	maxCompletionTokens bool
	cacheKey            bool
	cacheControl        bool
	// reasoningContent is required of every assistant message.
	reasoningContent bool
	// thoughtSignatures are required of every round of calls.
	thoughtSignatures bool
	// mistralRules: ids of nine characters, no user message straight after a result, no stream_options.
	mistralRules bool
}

// claudeMaxImage is what fits in 5 MiB of base64.
const claudeMaxImage = 5 << 20 / 4 * 3

func dialectOf(route protocol.Route) dialect {
	var d dialect
	switch vendor(route) {
	case "anthropic":
		d = dialect{keyHeaderOnly: route.Version == ""}
	case "openai":
		d = dialect{pdfs: true, maxCompletionTokens: true, cacheKey: true}
	case "openrouter":
		d = dialect{pdfs: true, bills: true, cacheHeader: "X-Session-Id"}
		if strings.Contains(route.ID, "anthropic/") {
			d.cacheControl, d.maxImage = true, claudeMaxImage
		}
	case "gemini":
		d = dialect{thoughtSignatures: true}
	case "xai":
		d = dialect{bills: true, maxCompletionTokens: true, cacheHeader: "X-Grok-Conv-Id"}
	case "deepseek":
		return dialect{noImages: !strings.Contains(route.ID, "flash"), reasoningContent: true}
	case "groq":
		d = dialect{maxCompletionTokens: true, metersCap: true}
	case "cerebras":
		d = dialect{maxCompletionTokens: true}
	case "mistral":
		d = dialect{mistralRules: true, cacheKey: true}
	case "fireworks":
		d = dialect{cacheHeader: "X-Session-Affinity"}
	}
	if route.API == protocol.Messages {
		d.maxImage = claudeMaxImage
	}
	d.pdfs = d.pdfs || route.API != protocol.Chat
	return d
}

// MetersCap reports whether the provider refuses a request for an output cap that its rate limit has no room for.
func MetersCap(route protocol.Route) bool { return dialectOf(route).metersCap }

// vendor knows a provider by its host, so that a second account under another name is treated alike.
func vendor(route protocol.Route) string {
	base, err := url.Parse(route.URL)
	if err != nil {
		return route.Provider
	}
	switch host := base.Hostname(); host {
	case "api.x.ai":
		return "xai"
	case "generativelanguage.googleapis.com":
		return "gemini"
	case "openrouter.ai", "api.anthropic.com", "api.openai.com", "api.deepseek.com", "api.groq.com",
		"api.mistral.ai", "api.fireworks.ai", "api.cerebras.ai":
		name, _, _ := strings.Cut(strings.TrimPrefix(host, "api."), ".")
		return name
	}
	return route.Provider
}

func (d dialect) takes(media message.Media) bool {
	switch media.MIME {
	case message.PDF:
		return d.pdfs
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return !d.noImages && len(media.Data) <= cmp.Or(d.maxImage, message.MaxMediaBytes)
	}
	return false
}

// content gives a user's or a tool's text, which is never blank, and the media that the provider takes.
func (d dialect) content(m *message.Message) (string, []message.Media) {
	var taken, left []message.Media
	for _, media := range m.Media {
		if d.takes(media) {
			taken = append(taken, media)
		} else {
			left = append(left, media)
		}
	}
	text := withNotes(m.Text, left)
	switch {
	case !isBlank(text):
		return text, taken
	case len(taken) > 0:
		return "(attached)", taken
	}
	return "(empty)", nil
}

// withNotes tells the model of the files that it is not shown.
func withNotes(text string, left []message.Media) string {
	for _, media := range left {
		text += fmt.Sprintf("\n[%s (%s, %d bytes) is left out: this model cannot take it]",
			fileName(media), media.MIME, len(media.Data))
	}
	return text
}

func fileName(media message.Media) string {
	_, extension, _ := strings.Cut(media.MIME, "/")
	return cmp.Or(media.Name, "file."+extension)
}
