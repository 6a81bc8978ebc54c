package api

import (
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
)

// allowance is what is left of one caller's limits.
type allowance struct {
	rate *rate.Limiter
	open atomic.Int64
}

// authenticate finds the caller by its token. It reads api.json again each time, so that a token is revoked as soon as the
// file is saved.
func (c *call) authenticate() error {
	settings, unusable, err := Load(c.host)
	if err != nil {
		return c.misconfigured(err)
	}
	for _, err := range unusable {
		c.logOnce(err)
	}
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	c.caller = Caller{}
	for _, caller := range settings.Callers {
		if hook.SameSecret(strings.TrimSpace(token), caller.token) && strings.EqualFold(scheme, "Bearer") {
			c.caller = caller
		}
	}
	if c.caller.Name == "" {
		return fault.New(fault.Unauthorized, "no known token").Hint("send Authorization: Bearer TOKEN")
	}
	return nil
}

// misconfigured logs an error of the server's setup, and returns one that tells the client nothing about it.
func (s *server) misconfigured(err error) error {
	s.logOnce(err)
	return fault.New(fault.Unavailable, "the server cannot take this request now").Hint("its log says why")
}

// authorise checks that the caller may use the spore. A forbidden spore gets the same error as one that does not exist.
func (c *call) authorise() error {
	if c.name == "" {
		return nil
	}
	if c.caller.mayAccess(c.name) {
		if _, err := c.host.Workspace(c.name); !fault.Is(err, fault.UnknownSpore) {
			return err
		}
	}
	return fault.New(fault.UnknownSpore, "no spore named %.80q", c.name)
}

func (s *server) allowance(caller Caller) *allowance {
	s.mu.Lock()
	defer s.mu.Unlock()
	perSecond, burst := rate.Limit(caller.PerMinute)/60, int(caller.PerMinute)
	left := s.allowances[caller.Name]
	if left == nil {
		left = &allowance{rate: rate.NewLimiter(perSecond, burst)}
		s.allowances[caller.Name] = left
	} else if left.rate.Burst() != burst {
		left.rate.SetLimit(perSecond)
		left.rate.SetBurst(burst)
	}
	return left
}
