package main

import "github.com/spore/spore/pkg/base/version"

func init() { register("version", machine, "Print the version.", &versionVerb{}) }

type versionVerb struct{}

func (*versionVerb) Run(flags *globals) error {
	return flags.outcome(map[string]string{"version": version.String()}, "%s", version.String())
}
