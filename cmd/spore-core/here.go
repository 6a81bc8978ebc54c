package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("here", managing, "Open the spore for a project directory, and make it if there is none. In a pipe, print its name.", &hereVerb{})
}

type hereVerb struct {
	Dir        string `arg:"" optional:"" help:"The directory to lend. The default is the project that the current directory is in."`
	Model      string `placeholder:"PROVIDER/ID" help:"The model, in place of the default."`
	Sporangium string `placeholder:"NAME" help:"The template. The default is code."`
	Agent      string `placeholder:"NAME" help:"A third-party agent, such as codex."`
	Env        string `placeholder:"NAME" help:"The toolchain, such as node-22."`
	controlFlags
}

func (v *hereVerb) Run(flags *globals, host *spore.Host) error {
	if v.Dir == "" {
		v.Dir = lookup.ProjectRoot(host.Config, ".")
	}
	found, err := host.Here(v.Dir, spore.HereOptions{Model: v.Model, Sporangium: v.Sporangium, Agent: v.Agent, Environment: v.Env, Effort: v.Effort, Temperature: v.Temperature})
	if err != nil {
		return err
	}
	switch {
	case flags.JSON:
	case found.NotReady != nil:
		cli.Notef("spore: made %s, which is not ready to run: %s", found.Name, found.NotReady)
	case found.Made:
		cli.Notef("made %s, which works in %s", found.Name, found.Dir)
	}
	if screen, err := sibling.Path("spore-tui"); err == nil && !flags.JSON && cli.IsScreen() {
		argv := []string{screen, found.Name}
		if v.Model+v.Effort+v.Temperature == "" { // only without these flags, since the last conversation may have other settings
			argv = append(argv, "--continue")
		}
		return fault.From(syscall.Exec(screen, argv, os.Environ()), fault.NotInstalled)
	}
	return flags.outcome(found, "%s", found.Name)
}

func showGrants(page *sheet, details spore.Details) {
	def := details.Definition
	if def == nil {
		return
	}
	for _, grant := range def.Writes {
		page.field("writes", fmt.Sprintf("%s=%s, changes: %s", grant.Name, grant.Path, cmp.Or(def.Changes, definition.Accept)))
	}
	for _, grant := range def.Reads {
		page.field("reads", grant.Name+"="+grant.Path)
	}
	page.field("hide", strings.Join(def.Hide, ", "))
}

func showHidden(page *sheet, paths []string, unsearched error) {
	if unsearched != nil {
		page.field("hidden", "unknown: "+unsearched.Error())
	}
	for _, path := range paths {
		page.field("hidden", path)
	}
}
