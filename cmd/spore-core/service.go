package main

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("service", machine, "Run the timer (spore tick), the HTTP server or the Telegram bridge under systemd.", &serviceVerb{})
}

type serviceVerb struct {
	Ls      serviceLs      `cmd:"" default:"1" help:"List the services."`
	Define  serviceDefine  `cmd:"" help:"Write a service's units."`
	Enable  serviceEnable  `cmd:"" help:"Start a service at boot. First check that it will find its keys."`
	Disable serviceControl `cmd:"" help:"Do not start a service at boot."`
	Start   serviceControl `cmd:"" help:"Start a service."`
	Stop    serviceControl `cmd:"" help:"Stop a service. Running turns go on."`
	Restart serviceControl `cmd:"" help:"Restart a service."`
	Show    serviceShow    `cmd:"" help:"Show a service's state."`
	Log     serviceLog     `cmd:"" help:"Print a service's log."`
	Rm      serviceRm      `cmd:"" help:"Stop a service, and remove its units."`
	Crontab serviceCrontab `cmd:"" help:"Print a crontab line that runs spore tick, for a machine without systemd."`
}

type oneService struct {
	Service string `arg:"" help:"tick, api or telegram."`
}

// with finds the service, and calls act with it.
func (v oneService) with(host *spore.Host, act func(service.Service) error) error {
	s, err := service.Find(host.Config, v.Service)
	if err != nil {
		return err
	}
	return act(s)
}

type serviceLs struct{}

func (serviceLs) Run(flags *globals, host *spore.Host) error {
	var all []service.Status
	table := newTable("SERVICE", "STATE")
	for _, name := range service.Names() {
		s, err := service.Find(host.Config, name)
		if err != nil {
			return err
		}
		all = append(all, s.Status())
		table.Add(name, serviceState(all[len(all)-1]))
	}
	if flags.JSON {
		return cli.JSON(all)
	}
	return table.Print(os.Stdout)
}

func serviceState(status service.Status) string {
	switch {
	case !status.Defined:
		return "not defined"
	case status.Active == "":
		return "defined; systemd does not answer"
	}
	return status.Active + ", " + cmp.Or(status.Enabled, "not loaded")
}

type serviceDefine struct {
	oneService
	Args  []string `arg:"" optional:"" help:"Arguments for its program, after --."`
	Print bool     `help:"Print the units, and write nothing."`
}

func (v *serviceDefine) Run(flags *globals, host *spore.Host) error {
	return v.with(host, func(s service.Service) error {
		if v.Print {
			texts, err := s.Text(v.Args)
			if err != nil {
				return err
			}
			return flags.outcome(map[string]any{"units": s.Units(), "texts": texts}, "%s", strings.TrimSpace(strings.Join(texts, "\n")))
		}
		paths, err := s.Define(v.Args)
		if err != nil {
			return err
		}
		return flags.outcome(map[string]any{"wrote": paths}, "wrote %s; spore service enable --now %s starts it", strings.Join(paths, " and "), s.Name)
	})
}

type serviceEnable struct {
	oneService
	Now   bool `help:"Start it too."`
	Force bool `help:"Enable the service even if it would lack a key."`
}

func (v *serviceEnable) Run(flags *globals, host *spore.Host) error {
	warning, err := service.Enable(host.Config, v.Service, service.EnableOptions{Now: v.Now, Force: v.Force})
	if err != nil {
		return err
	}
	warn(warning)
	return v.report(flags, host)
}

func (v oneService) report(flags *globals, host *spore.Host) error {
	return v.with(host, func(s service.Service) error {
		status := s.Status()
		return flags.outcome(status, "%s: %s", s.Name, serviceState(status))
	})
}

// serviceControl runs the systemctl command that has the same name as its subcommand, such as start.
type serviceControl struct{ oneService }

func (v *serviceControl) Run(parsed *kong.Context, flags *globals, host *spore.Host) error {
	if err := v.with(host, func(s service.Service) error { return s.Control(parsed.Selected().Name) }); err != nil {
		return err
	}
	return v.report(flags, host)
}

type serviceRm struct{ oneService }

func (v *serviceRm) Run(flags *globals, host *spore.Host) error {
	if err := v.with(host, service.Service.Remove); err != nil {
		return err
	}
	return flags.removed(v.Service)
}

type serviceShow struct{ oneService }

func (v *serviceShow) Run(flags *globals, host *spore.Host) error {
	return v.with(host, func(s service.Service) error {
		status := s.Status()
		if status.Defined {
			defer warn(s.Lingers(), service.OnlyInShell(host.Config, s.Name))
		}
		if flags.JSON {
			return cli.JSON(status)
		}
		page := newSheet()
		page.field("service", s.Name)
		page.field("state", serviceState(status))
		page.field("last run", status.Result)
		page.field("units", strings.Join(s.Units(), " and ")+", in "+s.Dir)
		if last := clock.LastTick(host.Config); s.Name == service.Tick && !last.IsZero() {
			page.field("last tick", short.Ago(last))
		}
		return page.print()
	})
}

type serviceLog struct {
	oneService
	Lines  uint `short:"n" default:"50" help:"How many lines."`
	Follow bool `short:"f" help:"Wait for more."`
}

func (v *serviceLog) Run(flags *globals, host *spore.Host) error {
	args := []string{"--lines=" + strconv.FormatUint(uint64(v.Lines), 10)}
	if v.Follow {
		args = append(args, "--follow")
	}
	if flags.JSON {
		args = append(args, "--output=json")
	}
	return v.with(host, func(s service.Service) error {
		journal := s.Journal(args...)
		journal.Stdout, journal.Stderr = os.Stdout, os.Stderr
		if err := journal.Run(); err != nil {
			return fault.New(fault.ServiceFailed, "journalctl: %w", err)
		}
		return nil
	})
}

type serviceCrontab struct{}

func (serviceCrontab) Run(flags *globals, host *spore.Host) error {
	line, err := service.Crontab(host.Config)
	if err != nil {
		return err
	}
	warn(service.OnlyInShell(host.Config, service.Tick))
	return flags.outcome(map[string]string{"line": line}, "%s", line)
}
