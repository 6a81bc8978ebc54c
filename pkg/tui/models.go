package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
)

// pickModel switches the model. Its menu has the spore's own models first. On a local terminal, it also offers models of the
// providers that have a key, and accepts any such model that is typed.
func (s *screen) pickModel(args []string) tea.Cmd {
	if len(args) > 0 {
		return s.useModel(args[0])
	}
	own, err := lookup.ModelsOffered(s.host.Config, s.name)
	if s.outcome.err = err; err != nil {
		return nil
	}
	models := append([]string{own.Model}, own.Models...)
	if s.local {
		models = append(models, slices.DeleteFunc(s.host.Config.ReadyModels(), func(model string) bool { return slices.Contains(models, model) })...)
	}
	var items []item
	for _, model := range models {
		detail := ""
		if price, err := s.host.Config.Price(model); err == nil && !price.Unpriced {
			detail = fmt.Sprintf("%s in, %s out", short.Money(price.Input), short.Money(price.Output))
		}
		if model == own.Model {
			detail = dotted("in use", detail)
		}
		items = append(items, item{model, detail, func() tea.Cmd { return s.useModel(model) }})
	}
	s.pick("model", items)
	s.picker.other = func(typed string) tea.Cmd { return s.useModel(strings.TrimSpace(typed)) }
	return nil
}

func (s *screen) useModel(model string) tea.Cmd {
	name := s.name
	return func() tea.Msg {
		done := "the next turn runs on " + model
		defined, err := s.host.SetModel(name, model)
		if ws, missing := s.host.Workspace(name); missing == nil && s.local && fault.Is(err, fault.ModelNotOffered) {
			if err = scaffold.OfferModel(s.host.Config, ws, model); err == nil {
				defined, err = s.host.SetModel(name, model)
			}
		}
		switch {
		case err != nil:
			return outcome{err: err}
		case defined.NotReady != nil:
			return outcome{done + ", which is not ready", defined.NotReady}
		case defined.Unpriced:
			done += ", whose price spore does not know, so check its name"
		}
		return outcome{text: done}
	}
}

func (s *screen) pickEffort(args []string) tea.Cmd {
	current, levels := lookup.Efforts(s.host.Config, s.name)
	if len(levels) == 0 {
		s.outcome.err = fault.New(fault.Usage, "%s has no levels of effort", s.Model)
		return nil
	}
	if len(args) > 0 {
		name := s.name
		return func() tea.Msg {
			if err := s.host.SetEffort(name, args[0]); err != nil {
				return outcome{err: err}
			}
			nearest, _ := lookup.Efforts(s.host.Config, name) // the model may lack the level that was asked for
			return outcome{text: "from the next turn, the effort is " + nearest}
		}
	}
	var items []item
	for _, level := range levels {
		items = append(items, item{label: level, choose: func() tea.Cmd { return s.pickEffort([]string{level}) }})
	}
	s.pick("effort", items)
	if at := slices.Index(levels, current); at >= 0 {
		s.choice, items[at].detail = at, "in use"
	}
	return nil
}
