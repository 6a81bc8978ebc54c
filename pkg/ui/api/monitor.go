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

// metrics serves the metrics. They cover the whole machine, so a caller that is limited to some spores is refused.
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

// healthz needs no token, so it answers only yes or no. It reuses an answer for nine times as long as the check took. So
// strangers can keep the checks busy for at most a tenth of the time.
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
