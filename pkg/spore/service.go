package spore

import (
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/record/workspace"
)

// EnableOptions say how to enable a service.
type EnableOptions struct {
	// Now starts it too.
	Now bool
	// Force enables it even if it would lack a key.
	Force bool
}

// EnableService defines a service if need be, and has it start at boot. The warning, if any, is that the user does not linger.
func (h *Host) EnableService(name string, options EnableOptions) (warning *Error, err error) {
	s, err := service.Find(h.Config, name)
	if err != nil {
		return nil, err
	}
	if err := s.Reachable(); err != nil {
		return nil, err
	}
	if s.Name == service.Telegram && len(h.Config.BotNames()) == 0 {
		return nil, fault.New(fault.NotFound, "there is no bot for it to serve").Hint("spore telegram add BOT SPORE makes one")
	}
	if missing := h.OnlyInShell(s.Name); missing != nil && !options.Force {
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

// startClock is the step of Setup that offers the timer. It comes last, as a machine is of use without one.
func (s *setup) startClock() error {
	timer, err := service.Find(s.Config, service.Tick)
	if err != nil {
		return err
	}
	if !s.Timer && s.Asker != nil && s.firstRun && s.ClockStopped() != nil {
		if timer.Reachable() != nil {
			s.Asker.Say("Schedules need a tick each minute. There is no systemd to give one; spore service crontab prints a line for cron.")
			return nil
		}
		answer, err := s.Asker.Ask("Start the timer that fires schedules?", "yes")
		if err != nil {
			return err
		}
		s.Timer = strings.HasPrefix(strings.ToLower(answer), "y")
	}
	if s.Timer {
		s.timerWarning, err = s.EnableService(service.Tick, EnableOptions{Now: true})
	}
	return err
}

// checkClock speaks only where a spore has schedules.
func (d *Diagnosis) checkClock(h *Host) {
	spores, _ := workspace.List(h.Config.Home)
	live := false
	for _, ws := range spores {
		files, err := schedule.ReadDir(ws.Dir)
		if err != nil {
			d.flag("spore "+ws.Name, Warn, err)
		}
		for _, f := range files {
			if live = true; f.Problem != nil {
				d.flag("spore "+ws.Name, Warn, f.Problem)
			}
		}
	}
	if stopped := h.ClockStopped(); live && stopped != nil {
		d.flag("clock", Warn, stopped)
	} else if live {
		d.pass("clock", "it ticks")
	}
}
