package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/maintain"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("edit", managing, "Open a spore's spore.cmk in your editor, and save it once it parses.", &editVerb{})
}

type editVerb struct {
	Name string `arg:"" default:"." help:"The spore."`
}

func (v *editVerb) Run(flags *globals, host *spore.Host) error {
	began, err := maintain.DefinitionText(host, v.Name)
	if err != nil {
		return err
	}
	if os.Getenv("VISUAL")+os.Getenv("EDITOR") == "" && !cli.IsTerminal(os.Stdin) {
		return fault.New(fault.Usage, "there is no terminal for an editor").
			Hint("set EDITOR to a command that needs none, or run spore define %s --definition FILE", v.Name)
	}
	dir, err := os.MkdirTemp("", "spore-edit-")
	if err != nil {
		return err
	}
	draft := filepath.Join(dir, workspace.Definition)
	if err := os.WriteFile(draft, began, 0o600); err != nil {
		return err
	}
	edited, err := v.editUntilValid(host, began, draft)
	if text, _ := os.ReadFile(draft); err != nil && string(text) != string(began) {
		cli.Notef("spore: nothing was saved; your draft is kept, and you can install it with spore define %s --definition %s", v.Name, draft)
		return err
	}
	_ = os.RemoveAll(dir)
	if err != nil {
		return err
	}
	return reportDefined(flags, host, edited)
}

func (v *editVerb) editUntilValid(host *spore.Host, began []byte, draft string) (spore.Defined, error) {
	for {
		if err := runEditor(draft); err != nil {
			return spore.Defined{}, err
		}
		edited, err := maintain.Edit(host, v.Name, began, draft)
		if err == nil || fault.Is(err, fault.EditConflict) || !cli.IsTerminal(os.Stdin) {
			return edited, err
		}
		cli.Notef("%s", err)
		if answer, ended := (cli.Asker{}).Ask("Edit it again?", "yes"); ended != nil || !strings.HasPrefix(strings.ToLower(answer), "y") {
			return edited, err
		}
	}
}

func runEditor(path string) error {
	command := cli.Editor(path)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Leave Ctrl-C to the editor.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	if err := command.Run(); err != nil {
		return fault.New(fault.Usage, "the editor %q failed: %w", cli.EditorName(), err).Hint("set VISUAL or EDITOR to use another editor")
	}
	return nil
}
