package main

import "github.com/spore/spore/pkg/spore"

func init() { register("rm", managing, "Remove a spore.", &rmVerb{}) }

type rmVerb struct {
	Name string `arg:"" help:"The spore."`
	Yes  bool   `short:"y" help:"Remove it even if it has turns or data."`
}

func (v *rmVerb) Run(flags *globals, host *spore.Host) error {
	ws, err := host.Remove(v.Name, v.Yes)
	if err != nil {
		return err
	}
	return flags.outcome(map[string]string{"removed": ws.Name, "dir": ws.Dir}, "removed %s", ws.Name)
}
