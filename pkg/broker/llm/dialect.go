package llm

import (
	"strings"

	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// dialect is how a provider differs from the common form of its API, for one model.
type dialect struct {
	preset.Dialect
	noImages bool
	// maxImage is in bytes. If it is zero, only message.MaxMediaBytes applies.
	maxImage int
	// cacheControl marks a Chat Completions prompt for Claude's cache.
	cacheControl bool
	longCache    bool
	// refused lists the parameters to leave out.
	refused []string
}

func dialectOf(route protocol.Route) dialect {
	d := dialect{Dialect: preset.Serving(route).Dialect, refused: route.Refused, longCache: route.LongCache}
	d.noImages = route.Price.NoImages || !strings.Contains(route.ID, d.ImageIDs)
	d.cacheControl = d.ClaudeIDs != "" && strings.Contains(route.ID, d.ClaudeIDs)
	d.Tidy = d.Tidy || d.cacheControl
	d.KeyHeaderOnly = d.KeyHeaderOnly && route.Version == ""
	d.PDFs = !d.NoFiles && (d.PDFs || route.API != protocol.Chat)
	if d.cacheControl || route.API == protocol.Messages && !d.NoFiles {
		d.maxImage = message.MaxImageBytes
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
