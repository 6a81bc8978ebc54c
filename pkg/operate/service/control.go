package service

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

func (s Service) command(program string, args ...string) *exec.Cmd {
	if !s.System {
		args = append([]string{"--user"}, args...)
	}
	command := exec.Command(program, args...)
	// sudo and su start no session, so XDG_RUNTIME_DIR is unset or is their caller's. systemctl needs it to find the user's
	// manager.
	if own := "/run/user/" + strconv.Itoa(os.Geteuid()); !s.System && !isOwn(os.Getenv("XDG_RUNTIME_DIR")) && isOwn(own) {
		command.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+own, "DBUS_SESSION_BUS_ADDRESS=unix:path="+own+"/bus")
	}
	return command
}

func isOwn(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

func (s Service) systemctl(args ...string) (string, error) {
	out, err := s.command("systemctl", args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(cmp.Or(plain.Line(string(failed.Stderr), 300), failed.Error()))
	}
	return string(out), err
}

// Reachable returns an error unless systemd answers.
func (s Service) Reachable() error {
	if _, err := s.systemctl("show", "--property=Version"); err != nil {
		instead := "run spore-" + s.Name + " yourself, or under your init system"
		if s.Name == Tick {
			instead = "spore service crontab prints a line for cron"
		}
		return fault.New(fault.NoSystemd, "systemd does not answer: %w", err).
			Hint("log in as this user, or have root run loginctl enable-linger with its name; on a host without systemd, %s", instead)
	}
	return nil
}

// Control runs a systemctl command, such as start, on the service. Flags may follow the command.
func (s Service) Control(verb ...string) error {
	if !s.Defined() {
		return fault.New(fault.NotFound, "the service %s is not defined", s.Name).Hint("spore service define %s writes its units", s.Name)
	}
	if err := s.Reachable(); err != nil {
		return err
	}
	if _, err := s.systemctl(slices.Concat(verb, s.Units()[:1])...); err != nil {
		return fault.New(fault.ServiceFailed, "systemctl %s: %w", verb[0], err).Hint("see spore service log %s", s.Name)
	}
	return nil
}

// Status is a service's state, in systemd's words. Those are empty if systemd does not answer.
type Status struct {
	Service
	Defined bool   `json:"defined"`
	Enabled string `json:"enabled,omitempty"`
	Active  string `json:"active,omitempty"`
	// Result is how its program last ended.
	Result string `json:"result,omitempty"`
}

// Status asks systemd.
func (s Service) Status() Status {
	status := Status{Service: s, Defined: s.Defined()}
	property := func(unit, name string) string {
		value, _ := s.systemctl("show", "--value", "--property="+name, unit)
		return strings.TrimSpace(value)
	}
	if units := s.Units(); status.Defined {
		status.Enabled, status.Active = property(units[0], "UnitFileState"), property(units[0], "ActiveState")
		status.Result = property(units[len(units)-1], "Result")
	}
	return status
}

// Journal is the command that prints the service's log, with more flags of journalctl.
func (s Service) Journal(flags ...string) *exec.Cmd {
	return s.command("journalctl", append([]string{"--no-pager", "--unit=spore-" + s.Name + ".service"}, flags...)...)
}

// Lingers returns an error if the service would stop when the user logs out.
func (s Service) Lingers() *fault.Error {
	if s.System {
		return nil
	}
	said, _ := exec.Command("loginctl", "show-user", strconv.Itoa(os.Geteuid()), "--value", "--property=Linger").Output()
	if string(bytes.TrimSpace(said)) == "yes" {
		return nil
	}
	return fault.New(fault.NotLingering, "your services stop when you log out, and do not start at boot").Hint("run loginctl enable-linger, as root with your name if it is refused")
}
