package main

import (
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

func init() { register(sibling.RunnerVerb, hidden, "", &runnerCmd{}) }

type runnerCmd struct {
	Name string `arg:""`
	Dir  string `arg:""`
	Home string `arg:""`
}

func (c *runnerCmd) Run() error { return runner.Main(workspace.Workspace(*c)) }
