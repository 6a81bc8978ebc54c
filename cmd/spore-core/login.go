package main

import (
	"os"
	"syscall"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

type providerLogin struct {
	Provider string `arg:"" help:"The provider. Only chatgpt permits a sign-in."`
}

func (v *providerLogin) Run(flags *globals) error { return v.handOver(flags) }

type providerLogout struct {
	Provider string `arg:"" help:"chatgpt."`
}

func (v *providerLogout) Run(flags *globals) error {
	return (*providerLogin)(v).handOver(flags, "--out")
}

func (v *providerLogin) handOver(flags *globals, args ...string) error {
	if v.Provider != config.PlanProvider {
		return fault.New(fault.Usage, "there is no sign-in for %.40q, only for chatgpt", v.Provider).Hint("give it an API key; spore-agents(7) says why")
	}
	return execSibling("spore-login", flags, args...)
}

// execSibling replaces this process with another of spore's programs, such as one that links HTTP.
func execSibling(program string, flags *globals, args ...string) error {
	path, err := sibling.Path(program)
	if err != nil {
		return err
	}
	if flags.JSON {
		args = append(args, "--json")
	}
	return fault.From(syscall.Exec(path, append([]string{path}, args...), os.Environ()), fault.NotInstalled)
}
