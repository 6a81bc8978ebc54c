package main

import (
	"github.com/spore/spore/pkg/operate/backup"
	"github.com/spore/spore/pkg/spore"
)

func init() { register("restore", managing, "Make a spore from a backup.", &restoreVerb{}) }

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
	return reportDefined(flags, host, restored)
}
