package eventtext

import (
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
)

// maxShownLine is short enough to leave room for the cause on the same line.
const maxShownLine = 200

func init() {
	describe(func(p event.Port) note { return warning.say("%s", p) }) // a warning, because editors show only warnings
	describe(func(c protocol.Connection) note {
		what := strings.TrimSpace(c.Method + " " + c.String() + c.Path)
		if c.Via == protocol.ViaPort {
			what = "a visit to " + what
		}
		switch {
		case c.Line != "" && len(c.Line) <= maxShownLine:
			return warning.say("%s; to allow it, write %s", c.Trouble(), c.Line)
		case c.Allow != "":
			return warning.say("%s; to allow it, add %s to network:", c.Trouble(), c.Allow)
		case !c.Allowed:
			return warning.say("%s", c.Trouble())
		case c.CaptureCut:
			return warning.say("%s is too large to capture whole, so only its start is on record", what)
		case c.Error != "":
			return detail.say("%s", c.Trouble())
		case c.Open:
			return detail.say("%s is open", what)
		}
		return detail.say("%s: sent %s, received %s", what, short.Bytes(c.Sent), short.Bytes(c.Received))
	})
}
