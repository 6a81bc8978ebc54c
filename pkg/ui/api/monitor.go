package api

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/metrics"
)

// metrics tell of the whole machine, so they are not for a caller who is held to some spores.
func (c *call) metrics() error {
	if !slices.Contains(c.caller.Spores, "*") {
		return fault.New(fault.Denied, "the metrics cover every spore, and %s may use only some", c.caller.Name).Hint("use a caller whose spores are *")
	}
	text, err := launch.Call[string](c.host.Starter.Launcher, launch.MethodMetrics, "")
	if err == nil {
		begin(c.w, http.StatusOK, metrics.ContentType)
		_, _ = io.WriteString(c.withWriteDeadline(c.w), text)
	}
	return err
}

// healthz needs no token, and so tells nothing but yes or no. It reuses an answer for nine times as long as
// that took to find, so that strangers can keep the checks busy for a tenth of the time at most.
func (s *server) healthz() func(http.ResponseWriter, *http.Request) error {
	var checking sync.Mutex
	var healthy bool
	var holdsUntil time.Time
	check := func() bool {
		checking.Lock()
		defer checking.Unlock()
		if began := time.Now(); began.After(holdsUntil) {
			var err error
			if healthy, err = launch.Call[bool](s.host.Starter.Launcher, launch.MethodHealthy, ""); err != nil {
				s.logOnce(err)
			}
			holdsUntil = time.Now().Add(9 * time.Since(began))
		}
		return healthy
	}
	return func(w http.ResponseWriter, _ *http.Request) error {
		if !check() {
			return fault.New(fault.Unavailable, "something needs attention").Hint("spore health says what")
		}
		s.reply(w, http.StatusOK, map[string]bool{"ok": true})
		return nil
	}
}
