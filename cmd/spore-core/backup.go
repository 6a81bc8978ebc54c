package main

import (
	"cmp"
	"os"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/backup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("backup", managing, "Back up one spore, or all of them, to a .tar.gz. Turns can keep running.", &backupVerb{})
}

type backupVerb struct {
	Name  string `arg:"" optional:"" help:"The spore. With --all, give only the file."`
	File  string `arg:"" optional:"" help:"The archive; - is stdout. The default is NAME-DATE-TIME.tar.gz."`
	All   bool   `help:"Back up every spore and the configuration, without the keys."`
	Force bool   `help:"Replace the file if it exists."`
}

func (v *backupVerb) Run(flags *globals, host *spore.Host) error {
	switch _, unknown := host.Workspace(v.Name); {
	case v.All && (v.File != "" || unknown == nil):
		return fault.New(fault.Usage, "--all backs up every spore, and takes only a file").Hint("spore backup --all FILE")
	case v.All:
		v.Name, v.File = "", v.Name
	case v.Name == "":
		return fault.New(fault.Usage, "there is nothing to back up").Hint("name a spore, or give --all")
	}
	done, err := v.write(flags, host)
	if err != nil {
		return err
	}
	if v.File != "-" {
		err = flags.outcome(done, "%s", done.Path)
	}
	for _, omitted := range done.Omitted {
		cli.Notef("spore: not copied exactly: %q: %s", omitted.Path, omitted.Why)
		if omitted.Lost {
			err = cli.Failed
		}
	}
	return err
}

func (v *backupVerb) write(flags *globals, host *spore.Host) (backup.Result, error) {
	stem := "spore-all"
	if !v.All {
		ws, err := host.Workspace(v.Name)
		if err != nil {
			return backup.Result{}, err
		}
		stem = ws.Name
	}
	switch v.File = cmp.Or(v.File, stem+time.Now().Format("-20060102-150405")+".tar.gz"); {
	case v.File != "-" && v.All:
		return backup.WriteAllFile(host.Config, v.File, v.Force)
	case v.File != "-":
		return backup.WriteFile(host.Config, v.Name, v.File, v.Force)
	case flags.JSON || cli.IsTerminal(os.Stdout):
		return backup.Result{}, fault.New(fault.Usage, "an archive cannot go to a terminal, or share stdout with --json").Hint("name a file")
	case v.All:
		return backup.WriteAll(host.Config, os.Stdout)
	}
	return backup.Write(host.Config, v.Name, os.Stdout)
}
