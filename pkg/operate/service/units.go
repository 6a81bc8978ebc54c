// Package service writes the systemd units of spore's timer and servers, and drives them through systemctl.
// They are the user's own units or, for root, the system's.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// The services. Only Tick runs from a timer.
const (
	Tick     = "tick"
	API      = "api"
	Telegram = "telegram"
)

// Names lists the services. Each runs the binary spore-NAME.
func Names() []string { return []string{Tick, API, Telegram} }

const header = "# Written by spore service define, which replaces it. Put changes in a drop-in, with systemctl edit.\n"

// Service is one of Names, for this user.
type Service struct {
	Name string `json:"name"`
	// Dir holds its units.
	Dir    string `json:"dir"`
	System bool   `json:"system"`

	settings *config.Config
}

// Find returns a service, whether or not it is defined.
func Find(settings *config.Config, name string) (Service, error) {
	s := Service{Name: strings.TrimPrefix(name, "spore-"), System: os.Geteuid() == 0, settings: settings}
	if !slices.Contains(Names(), s.Name) {
		return s, fault.New(fault.Usage, "there is no service %.40q", name).Hint("%s", suggest.Hint(name, Names()))
	}
	if s.Dir = filepath.Join(filepath.Dir(settings.Dir), "systemd", "user"); s.System {
		s.Dir = "/etc/systemd/system"
	}
	first, _, _ := strings.Cut(os.Getenv("SYSTEMD_UNIT_PATH"), ":")
	s.Dir = cmp.Or(first, s.Dir)
	return s, nil
}

// Units names its units. The first is the one to enable and start.
func (s Service) Units() []string {
	if s.Name == Tick {
		return []string{"spore-tick.timer", "spore-tick.service"}
	}
	return []string{"spore-" + s.Name + ".service"}
}

// Defined reports whether its units are there.
func (s Service) Defined() bool {
	_, err := os.Stat(filepath.Join(s.Dir, s.Units()[0]))
	return err == nil
}

// environment returns the variables with which a service finds the same configuration and ledger as this process. It never
// includes keys.
func environment(settings *config.Config) []string {
	return []string{"HOME=" + os.Getenv("HOME"), "XDG_CONFIG_HOME=" + filepath.Dir(settings.Dir), "XDG_STATE_HOME=" + filepath.Dir(settings.StateDir)}
}

// Text gives the text of each of Units. The program gets args, once it has accepted them.
func (s Service) Text(args []string) ([]string, error) {
	program, err := sibling.Path("spore-" + s.Name)
	if err == nil && len(args) > 0 {
		args, err = checkArgs(program, args)
	}
	if err != nil {
		return nil, err
	}
	quote := func(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }
	run := "ExecStart=" + quote(program)
	if s.Name == Tick {
		run += " " + StayFlag
	}
	for _, arg := range args {
		run += " " + quote(strings.ReplaceAll(arg, "$", "$$"))
	}
	for _, variable := range environment(s.settings) {
		run += "\nEnvironment=" + quote(variable)
	}
	run += "\n# Turns outlive the process that starts them.\nKillMode=process"
	run += "\n# A command that runs out of memory must not stop the service.\nOOMPolicy=continue"
	if s.Name == Tick {
		return []string{header + timerUnit, header + fmt.Sprintf(tickUnit, run)}, nil
	}
	after, target := "", "default.target"
	if s.System {
		after, target = "Wants=network-online.target\nAfter=network-online.target\n", "multi-user.target"
	}
	return []string{header + fmt.Sprintf(serverUnit, s.Name, after, run, target)}, nil
}

const timerUnit = `[Unit]
Description=Run spore's schedules every minute

[Timer]
OnCalendar=minutely
AccuracySec=1s

[Install]
WantedBy=timers.target
`

const tickUnit = `[Unit]
Description=Run spore's schedules
PartOf=spore-tick.timer

[Service]
Type=exec
%s
# Keep what a tick says, and drop systemd's own two lines a minute.
SyslogLevel=notice
LogLevelMax=notice
`

const serverUnit = `[Unit]
Description=spore-%s
%s
[Service]
%s
Restart=on-failure
RestartSec=5

[Install]
WantedBy=%s
`

// Define writes the units, and returns their paths. It leaves alone one that somebody else wrote.
func (s Service) Define(args []string) (paths []string, err error) {
	texts, err := s.Text(args)
	if err == nil {
		paths, err = s.ownPaths()
	}
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return nil, textfile.OpenError(s.Dir, err)
	}
	for i, path := range paths {
		if err := atomicfile.Replace(path, []byte(texts[i]), 0o644); err != nil {
			return nil, err
		}
	}
	_, _ = s.systemctl("daemon-reload") // a manager that is not running reads them when it starts
	return paths, nil
}

func (s Service) ownPaths() (paths []string, err error) {
	for _, unit := range s.Units() {
		path := filepath.Join(s.Dir, unit)
		if text, err := os.ReadFile(path); err == nil && !strings.HasPrefix(string(text), header) {
			return nil, fault.New(fault.Exists, "%s was not written by spore", path).Hint("move it away first")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// Remove stops and disables the service, and deletes its units. Running turns go on.
func (s Service) Remove() error {
	paths, err := s.ownPaths()
	if err != nil {
		return err
	}
	if err := s.Control("disable", "--now"); err != nil && !fault.Is(err, fault.NoSystemd) {
		return err
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return textfile.OpenError(path, err)
		}
	}
	_, _ = s.systemctl("daemon-reload")
	return nil
}

// Crontab returns the crontab line that runs spore-tick, for a machine without systemd.
func Crontab(settings *config.Config) (string, error) {
	program, err := sibling.Path("spore-tick")
	quote := strings.NewReplacer(`'`, `'\''`, "%", `\%`)
	line := "* * * * * "
	for _, variable := range environment(settings) {
		name, value, _ := strings.Cut(variable, "=")
		line += name + "='" + quote.Replace(value) + "' "
	}
	return line + "'" + quote.Replace(program) + "' >/dev/null", err
}
