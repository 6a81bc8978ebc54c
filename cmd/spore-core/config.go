package main

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/settings"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("config", machine, "Read and change the settings of all your spores.", &configVerb{})
}

type configVerb struct {
	Get  configGet  `cmd:"" default:"withargs" help:"Print one setting, or all of them."`
	Set  configSet  `cmd:"" help:"Change a setting: home, model, contain, turns, largestFile, freeFloor, spendPerDay, spendPerMonth or ledger."`
	Rm   configRm   `cmd:"" help:"Put a setting back to its default."`
	Path configPath `cmd:"" help:"Print where config.json is."`
}

type configGet struct {
	Key string `arg:"" optional:"" help:"The setting. Exits 1 if it is unset."`
}

func (v *configGet) Run(flags *globals, host *spore.Host) error {
	keys := settings.Keys(host.Config)
	if v.Key != "" {
		keys = []string{v.Key}
	}
	values := map[string]any{}
	for _, key := range keys {
		value, err := settings.Get(host.Config, key)
		if err != nil {
			return err
		}
		switch values[key] = value; {
		case flags.JSON:
		case v.Key == "" && value == nil:
			printLine("%-14s (unset)", key)
		case v.Key == "":
			printLine("%-14s %v", key, value)
		case value == nil:
			return cli.Failed
		default:
			printLine("%v", value)
		}
	}
	if flags.JSON {
		return cli.JSON(values)
	}
	return nil
}

type configSet struct {
	Key   string `arg:"" help:"The setting."`
	Value string `arg:"" help:"Its new value."`
}

func (v *configSet) Run(flags *globals) error {
	return changeConfig(flags, v.Key, func(host *spore.Host) error { return settings.Set(host.Config, v.Key, v.Value) })
}

type configRm struct {
	Key string `arg:"" help:"The setting."`
}

func (v *configRm) Run(flags *globals) error {
	return changeConfig(flags, v.Key, func(host *spore.Host) error { return settings.Remove(host.Config, v.Key) })
}

// changeConfig changes a setting. It works even when config.json is invalid, because the change may be the fix.
func changeConfig(flags *globals, key string, change func(*spore.Host) error) error {
	cfg, err := config.Load()
	if err != nil {
		if cfg, err = config.Locate(); err != nil {
			return err
		}
	}
	host := &spore.Host{Config: cfg}
	if err := change(host); err != nil || !flags.JSON {
		return err
	}
	value, _ := settings.Get(host.Config, key)
	return cli.JSON(map[string]any{key: value})
}

type configPath struct{}

func (configPath) Run(flags *globals) error {
	settings, err := config.Locate()
	if err != nil {
		return err
	}
	paths := map[string]string{"path": settings.Path(), "environment": settings.EnvironmentPath(), "state": settings.StateDir}
	return flags.outcome(paths, "%s", settings.Path())
}
