package main

import (
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/operate/backup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("restore", managing, "Restore one spore, or all of them, from a backup.", &restoreVerb{})
}

type restoreVerb struct {
	File string `arg:"" help:"The archive; - is stdin."`
	As   string `arg:"" optional:"" name:"new-name" help:"The name to give it, in place of the one that it had."`
}

func (v *restoreVerb) Run(flags *globals, host *spore.Host) error {
	file, err := openArgument(v.File)
	if err != nil {
		return err
	}
	defer file.Close()
	restored, err := backup.Restore(host.Config, file, v.As)
	if err != nil {
		return err
	}
	switch {
	case flags.JSON:
		err = cli.JSON(restored)
	case restored.Machine:
		printLine("restored %s in %s", short.Plural(len(restored.Spores), "spore"), host.Config.Home)
	default:
		err = reportDefined(flags, host, *restored.Defined)
		for _, name := range restored.Hooks {
			printLine("it receives the hook %s", name)
		}
	}
	warn(restored.Skipped...)
	warn(restored.Missing...)
	if err == nil && len(restored.Skipped) > 0 {
		return cli.Failed
	}
	return err
}
