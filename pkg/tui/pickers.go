package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/spore"
)

// pickSpore opens another spore. Its menu has those with something new first and the open one last, so that Enter alone goes
// somewhere useful.
func (s *screen) pickSpore(args []string) tea.Cmd {
	if len(args) > 0 {
		name, err := choose(s.host, Options{Spore: args[0]})
		if s.outcome.err = err; err != nil {
			return nil
		}
		return s.switchTo(name)
	}
	all, err := byActivity(s.host)
	if s.outcome.err = err; err != nil {
		return nil
	}
	rank := func(status spore.Status) int {
		if status.Name == sporeOf(s.name) && !slices.ContainsFunc(s.unseen, func(a announcement) bool { return sporeOf(a.spore) == status.Name }) {
			return -2
		}
		return slices.IndexFunc(s.unseen, func(a announcement) bool { return sporeOf(a.spore) == status.Name })
	}
	slices.SortStableFunc(all, func(a, b spore.Status) int { return cmp.Compare(rank(b), rank(a)) })
	var items []item
	for _, status := range all {
		state, active, news := string(status.State), "", ""
		if i := rank(status); i >= 0 {
			state, news = s.unseen[i].text, s.unseen[i].spore
		}
		if status.Turns > 0 {
			active = short.Ago(status.ActiveAt())
		}
		items = append(items, item{status.Name, dotted(state, active, status.Description), func() tea.Cmd { return s.switchTo(cmp.Or(news, lastConversation(s.host, status.Name))) }})
	}
	s.pick("open", items)
	return nil
}

func (s *screen) pickMode(args []string) tea.Cmd {
	if len(args) > 0 {
		if s.outcome.err = spore.CheckMode(spore.Mode(args[0])); s.outcome.err == nil {
			s.mode, s.outcome.text = spore.Mode(args[0]), "from the next turn, the mode is "+args[0]
		}
		return nil
	}
	offer := func(mode spore.Mode, help string) item {
		return item{string(mode), help, func() tea.Cmd { return s.pickMode([]string{string(mode)}) }}
	}
	s.pick("mode", []item{
		offer(spore.AskFirst, "ask before each edit, and each command that can write"),
		offer(spore.ReadOnly, "change nothing"),
		offer(spore.WriteMode, "change files without asking"),
	})
	return nil
}

// nextMode cycles through write, ask and read-only.
func (s *screen) nextMode() tea.Cmd {
	next := map[spore.Mode]spore.Mode{spore.AskFirst: spore.ReadOnly, spore.ReadOnly: spore.WriteMode}[s.mode]
	return s.pickMode([]string{string(cmp.Or(next, spore.AskFirst))})
}
