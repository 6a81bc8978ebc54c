package main

import "github.com/spore/spore/pkg/spore"

func init() { register(spore.LauncherVerb, hidden, "", &launcherCmd{}) }

type launcherCmd struct {
	Home  string   `arg:""`
	Files []string `arg:"" optional:""`
}

func (c *launcherCmd) Run() error { return spore.ServeLauncher(c.Home, c.Files) }
