package main

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/catalog"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("plugin", machine, "Install plugins, and say which of them spores may use.", &pluginVerb{})
}

type pluginVerb struct {
	Ls       pluginLs       `cmd:"" default:"1" help:"List the plugins, and what is wrong with each."`
	Show     pluginShow     `cmd:"" help:"Show what a plugin provides."`
	Add      pluginAdd      `cmd:"" help:"Install a copy of a directory. It is not yet allowed."`
	Allow    pluginAllow    `cmd:"" help:"Allow the installed version of a plugin, for the spores that name it."`
	Disallow pluginDisallow `cmd:"" help:"Stop new turns from using a plugin."`
	Rm       pluginRm       `cmd:"" help:"Disallow an installed plugin, and delete it."`
}

type pluginName struct {
	Plugin string `arg:"" help:"The plugin."`
}

type (
	pluginLs       struct{}
	pluginShow     pluginName
	pluginDisallow pluginName
	pluginRm       pluginName
)

func (pluginLs) Run(flags *globals, host *spore.Host) error {
	var all []catalog.PluginStatus
	table := uncutTable("PLUGIN", "STATE", "ABOUT")
	for _, name := range (plugin.Store{Config: host.Config}).Names() {
		status, err := catalog.Plugin(host.Config, name)
		if err != nil {
			return err
		}
		about := status.Description
		if all = append(all, status); status.Problem != nil {
			about = status.Problem.Error()
		}
		table.Add(name, string(status.State), plain.Line(about, 400))
	}
	if flags.JSON {
		return cli.JSON(all)
	}
	return table.Print(os.Stdout)
}

func (v *pluginShow) Run(flags *globals, host *spore.Host) error {
	return showPlugin(flags, host, v.Plugin)
}

func showPlugin(flags *globals, host *spore.Host, name string) error {
	p, err := catalog.Plugin(host.Config, name)
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(p)
	}
	row := func(label, text string) {
		if text != "" {
			printLine("%-11s%s", label, plain.Line(text, 1000))
		}
	}
	row("plugin", p.Name+" "+p.Version)
	row("state", string(p.State))
	if p.Problem != nil {
		row("problem", p.Problem.Error())
	}
	if p.State == catalog.PluginBroken {
		return nil
	}
	row("about", p.Description)
	row("from", cmp.Or(p.Dir, "built in"))
	for _, variable := range slices.Sorted(maps.Keys(p.Programs)) {
		row("program", "$"+variable+" is "+p.Programs[variable])
	}
	for _, variable := range slices.Sorted(maps.Keys(p.Env)) {
		row("variable", variable+"="+p.Env[variable])
	}
	for _, rule := range p.Network {
		row("network", "its spores can reach "+rule.String())
	}
	for _, source := range p.Sources {
		text := source.Name + " calls " + source.Host
		if len(source.Keys) > 0 {
			text += ", and sends it $" + strings.Join(source.Keys, ", $")
		}
		row("source", text)
	}
	for _, setting := range slices.Sorted(maps.Keys(p.Settings)) {
		switch value := p.Values[setting]; {
		case value == "":
			row("setting", setting+" ("+p.Settings[setting]+") is not set")
		case p.Settings[setting] == config.PortSetting:
			row("setting", setting+"="+value+": its spores can use whatever listens on localhost:"+value+", which no sandbox or network rule confines")
		default:
			row("setting", setting+"="+value)
		}
	}
	precursors, err := p.PrecursorFiles()
	row("precursors", strings.Join(precursors, " "))
	row("reference", p.Reference)
	return err
}

type pluginAdd struct {
	Dir     string `arg:"" help:"A directory with a plugin.json."`
	As      string `placeholder:"PLUGIN" help:"Its name, in place of the directory's."`
	Replace bool   `help:"Replace an installed plugin of that name."`
}

func (v *pluginAdd) Run(flags *globals, host *spore.Host) error {
	added, err := (plugin.Store{Config: host.Config}).Add(v.Dir, v.As, v.Replace)
	if err != nil {
		return err
	}
	if !flags.JSON {
		defer cli.Notef("spore plugin allow %s lets spores use it", added.Name)
	}
	return showPlugin(flags, host, added.Name)
}

type pluginAllow struct {
	Plugin   string   `arg:"" help:"The plugin."`
	Settings []string `arg:"" optional:"" sep:"none" name:"setting=value" help:"Settings to change. An empty value removes the setting."`
}

func (v *pluginAllow) Run(flags *globals, host *spore.Host) error {
	settings := map[string]string{}
	for _, word := range v.Settings {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return fault.New(fault.Usage, "%.80q is not SETTING=VALUE", word).Hint("spore plugin show %s lists its settings", v.Plugin)
		}
		settings[name] = value
	}
	if _, err := (plugin.Store{Config: host.Config}).Allow(v.Plugin, settings); err != nil {
		return err
	}
	return showPlugin(flags, host, v.Plugin)
}

func (v *pluginDisallow) Run(flags *globals, host *spore.Host) error {
	if err := (plugin.Store{Config: host.Config}).Disallow(v.Plugin); err != nil {
		return err
	}
	return flags.outcome(map[string]string{"disallowed": v.Plugin}, "disallowed %s", v.Plugin)
}

func (v *pluginRm) Run(flags *globals, host *spore.Host) error {
	if err := (plugin.Store{Config: host.Config}).Remove(v.Plugin); err != nil {
		return err
	}
	return flags.removed(v.Plugin)
}
