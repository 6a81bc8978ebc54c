package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/operate/catalog"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("sporangium", managing, "List the templates that spores are made from, or show one.", &sporangiumVerb{})
	register("skills", managing, "List a spore's skills.", &skillsVerb{})
	register("libraries", managing, "Test which interpreters, tools and libraries work in a spore's sandbox.", &librariesVerb{})
}

type sporangiumVerb struct {
	Ls   sporangiumLs   `cmd:"" default:"1" help:"List them."`
	Show sporangiumShow `cmd:"" help:"Print a template's files, where each comes from, and its spore.cmk."`
}

type sporangiumLs struct{}

func (sporangiumLs) Run(flags *globals, host *spore.Host) error {
	var all []catalog.Sporangium
	table := uncutTable("SPORANGIUM", "NETWORK", "ABOUT")
	for _, name := range catalog.Sporangia(host.Config) {
		s, err := catalog.OpenSporangium(host.Config, name)
		if err != nil {
			return err
		}
		if all = append(all, s); s.Problem != nil {
			table.Add(name, "", s.Problem.Error())
			continue
		}
		network := "listed hosts"
		if rules := s.Definition.Network; slices.ContainsFunc(rules, func(rule netrule.Rule) bool { return rule.Host == "*" }) {
			network = "public"
		} else if len(rules) == 0 {
			network = "none"
		}
		table.Add(name, network, s.Definition.Description)
	}
	if flags.JSON {
		return cli.JSON(all)
	}
	return table.Print(os.Stdout)
}

type sporangiumShow struct {
	Sporangium string `arg:"" help:"The sporangium."`
}

func (v *sporangiumShow) Run(flags *globals, host *spore.Host) error {
	s, err := catalog.OpenSporangium(host.Config, v.Sporangium)
	switch {
	case err != nil:
		return err
	case s.Problem != nil:
		return s.Problem
	case flags.JSON:
		return cli.JSON(s)
	}
	table := uncutTable("FILE", "FROM")
	for _, file := range s.Files {
		table.Add(file.Name, file.Origin)
	}
	err = table.Print(os.Stdout)
	printLine("\n%s", strings.TrimSpace(s.Text))
	return err
}

type skillsVerb struct {
	Name string `arg:"" help:"The spore."`
}

func (v *skillsVerb) Run(flags *globals, host *spore.Host) error {
	skills, err := catalog.Skills(host.Config, v.Name)
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(append([]inspection.Skill{}, skills...))
	}
	for _, s := range skills {
		if s.Problem != "" {
			cli.Notef("spore: %s: %s", plain.Line(s.Path, 4096), s.Problem)
			err = cli.Failed
			continue
		}
		printLine("%s  %s\n  %s", s.Name, plain.Line(s.Path, 4096), s.Description)
	}
	return err
}

type librariesVerb struct {
	Name string `arg:"" help:"The spore."`
}

func (v *librariesVerb) Run(flags *globals, host *spore.Host) error {
	list, err := catalog.Libraries(context.Background(), host.Config, v.Name)
	if err != nil {
		return err
	}
	_, body, _ := strings.Cut(strings.TrimSpace(list), "\n")
	return flags.outcome(map[string]string{"text": body}, "%s", body)
}
