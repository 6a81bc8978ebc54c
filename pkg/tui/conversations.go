package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
)

// sporeOf gives the SPORE of SPORE@NAME.
func sporeOf(name string) string {
	lead, _, _ := strings.Cut(name, "@")
	return lead
}

// newConversation starts a conversation with the model and the effort of the current one.
func (s *screen) newConversation(args []string) tea.Cmd {
	var options spore.ConversationOptions
	if lead, err := s.host.Models(sporeOf(s.name)); err == nil && lead.Model != s.Model {
		options.Model = s.Model
	}
	if usual, _ := lookup.Efforts(s.host.Config, sporeOf(s.name)); s.effort != usual || s.name == sporeOf(s.name) && usual != definition.Default {
		options.Effort = s.effort
	}
	var opened spore.Conversation
	if len(args) > 0 {
		opened, s.outcome.err = s.host.OpenConversation(s.name, args[0], options)
	} else {
		opened, s.outcome.err = s.host.NewConversation(s.name, options)
	}
	switch {
	case s.outcome.err != nil:
		return nil
	case !opened.Made:
		s.outcome.text = "that conversation was there already"
	case s.running():
		s.outcome.text = "the other conversation's turn runs on; /resume returns to it"
	}
	return s.switchTo(opened.Name)
}

// resume switches conversation. Its menu lists the open one last, so that Enter alone returns to the previous one.
func (s *screen) resume(args []string) tea.Cmd {
	if len(args) > 0 {
		name := args[0]
		if !strings.Contains(name, "@") && name != sporeOf(s.name) {
			name = sporeOf(s.name) + "@" + name
		}
		return s.pickSpore([]string{name})
	}
	all, err := s.host.Conversations(s.name)
	if s.outcome.err = err; err != nil {
		return nil
	}
	var items, open []item
	for _, status := range all {
		state := ""
		if status.State != spore.StateIdle {
			state = string(status.State)
		}
		_, name, _ := strings.Cut(status.Name, "@")
		about := dotted(state, short.Ago(status.ActiveAt()), short.Plural(status.Turns, "turn"), cmp.Or(name, "main"))
		row := item{cmp.Or(status.Title, status.Name), about, func() tea.Cmd { return s.switchTo(status.Name) }}
		if status.Name == s.name {
			row.detail = dotted("open", about)
			open = append(open, row)
		} else {
			items = append(items, row)
		}
	}
	if len(items) == 0 {
		s.outcome.text = "there is no other conversation; /new starts one"
		return nil
	}
	s.pick("resume", slices.Concat(items, open))
	return nil
}

func (s *screen) compact(focus []string) tea.Cmd {
	return s.act("", func(name string) error {
		_, err := s.host.Send(name, spore.CompactMessage(strings.Join(focus, " ")))
		return err
	})
}
