package main

import (
	"os"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/backup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("backup", managing, "Pack a spore's workspace and record into a .tar.gz, even while it runs.", &backupVerb{})
}

type backupVerb struct {
	Name  string `arg:"" help:"The spore."`
	File  string `arg:"" optional:"" help:"The archive; - is stdout. The default is NAME-DATE-TIME.tar.gz."`
	Force bool   `help:"Replace the file if it exists."`
}

func (v *backupVerb) Run(flags *globals, host *spore.Host) error {
	done, err := v.write(flags, host)
	if err != nil {
		return err
	}
	if v.File != "-" {
		err = flags.outcome(done, "%s", done.Path)
	}
	for _, omitted := range done.Omitted {
		cli.Notef("spore: not copied as it is: %q: %s", omitted.Path, omitted.Why)
		if omitted.Lost {
			err = cli.Failed
		}
	}
	return err
}

func (v *backupVerb) write(flags *globals, host *spore.Host) (backup.Result, error) {
	switch v.File {
	case "":
		ws, err := host.Workspace(v.Name)
		if err != nil {
			return backup.Result{}, err
		}
		v.File = ws.Name + time.Now().Format("-20060102-150405") + ".tar.gz"
	case "-":
		if flags.JSON || cli.IsTerminal(os.Stdout) {
			return backup.Result{}, fault.New(fault.Usage, "an archive cannot go to a terminal, or share stdout with --json").Hint("name a file")
		}
		return backup.Write(host.Config, v.Name, os.Stdout)
	}
	return backup.WriteFile(host.Config, v.Name, v.File, v.Force)
}
