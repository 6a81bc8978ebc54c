package service

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// EnableOptions say how to enable a service.
type EnableOptions struct {
	// Now starts it too.
	Now bool
	// Force enables it even if it would lack a key.
	Force bool
}

// Enable defines a service if necessary, and has it start at boot. It returns a warning if the user's services stop at
// logout.
func Enable(cfg *config.Config, name string, options EnableOptions) (warning *fault.Error, err error) {
	s, err := Find(cfg, name)
	if err != nil {
		return nil, err
	}
	if err := s.Reachable(); err != nil {
		return nil, err
	}
	if s.Name == Telegram && len(cfg.BotNames()) == 0 {
		return nil, fault.New(fault.NotFound, "there is no bot for it to serve").Hint("spore telegram add BOT SPORE makes one")
	}
	if missing := OnlyInShell(cfg, s.Name); missing != nil && !options.Force {
		return nil, missing
	}
	if !s.Defined() {
		if _, err := s.Define(nil); err != nil {
			return nil, err
		}
	}
	verb := []string{"enable"}
	if options.Now {
		verb = append(verb, "--now")
	}
	return s.Lingers(), s.Control(verb...)
}
