package llm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// dialect is a provider's departures from its API's common form, as they apply to one model.
type dialect struct {
	preset.Dialect
	noImages bool
	// maxImage is in bytes; zero is no limit but message.MaxMediaBytes.
	maxImage int
	// cacheControl marks a Chat Completions prompt for Claude's cache.
	cacheControl bool
	longCache    bool
	// refused lists the parameters to leave out.
	refused []string
}

// claudeMaxImage is what fits in 5 MiB of base64.
const claudeMaxImage = 5 << 20 / 4 * 3

func dialectOf(route protocol.Route) dialect {
	d := dialect{Dialect: preset.Serving(route).Dialect, refused: route.Refused, longCache: route.LongCache}
	d.noImages = !strings.Contains(route.ID, d.ImageIDs)
	d.cacheControl = d.ClaudeIDs != "" && strings.Contains(route.ID, d.ClaudeIDs)
	d.KeyHeaderOnly = d.KeyHeaderOnly && route.Version == ""
	d.PDFs = !d.NoFiles && (d.PDFs || route.API != protocol.Chat)
	if d.cacheControl || route.API == protocol.Messages && !d.NoFiles {
		d.maxImage = claudeMaxImage
	}
	return d
}

// HasLongCache reports whether Route.LongCache means anything to the route's provider.
func HasLongCache(route protocol.Route) bool {
	d := dialectOf(route)
	return (d.cacheControl || d.LongCache && route.API == protocol.Messages) && d.sends("cache_control", "ttl")
}

// breakpoint is the member that ends a part of the prompt for Claude's cache.
func (d dialect) breakpoint() string {
	switch {
	case !d.sends("cache_control"):
		return ""
	case d.longCache && d.sends("ttl"):
		return `,"cache_control":{"type":"ephemeral","ttl":"1h"}`
	}
	return `,"cache_control":{"type":"ephemeral"}`
}

func (d dialect) takes(media message.Media) bool {
	switch media.MIME {
	case message.PDF:
		return d.PDFs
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
