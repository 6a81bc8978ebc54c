package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/pause"
	"github.com/spore/spore/pkg/spore"
)

// command is a line that begins with a slash. In args, what is optional is in brackets, and ... takes any number.
type command struct {
	name, args, help string
	run              func(s *screen, args []string) tea.Cmd
}

// commands lists the slash commands. A harmless one comes first, because Enter on a lone slash runs it.
func commands() []command {
	return []command{
		{"help", "", "list the keys and the commands", (*screen).help},
		{"status", "", "show the limits, and any problems", (*screen).status},
		{"new", "[NAME]", "start a new conversation", (*screen).newConversation},
		{"resume", "[NAME]", "return to another conversation", (*screen).resume},
		{"compact", "[FOCUS...]", "replace the history by a summary", (*screen).compact},
		{"spores", "[NAME]", "open another spore", (*screen).pickSpore},
		{"model", "[MODEL]", "switch model, from the next turn", (*screen).pickModel},
		{"effort", "[LEVEL]", "say how hard the model thinks", (*screen).pickEffort},
		{"mode", "[MODE]", "say what turns may do without asking", (*screen).pickMode},
		{"diff", "[TURN]", "show what it changed", (*screen).diff},
		{"undo", "[TURN]", "undo a turn's changes", undoCommand((*spore.Host).Undo)},
		{"redo", "[TURN]", "redo the changes that were undone", undoCommand((*spore.Host).Redo)},
		{"accept", "", "keep the pending changes", (*screen).accept},
		{"reject", "", "undo the pending changes", undoCommand((*spore.Host).Reject)},
		{"approve", "ID", "run a proposed action on the host", decideCommand(true)},
		{"deny", "ID [WHY...]", "refuse a proposed action", decideCommand(false)},
		{"wrap", "[GRACE]", "have the turn answer with what it has", (*screen).wrapUp},
		{"extend", "LIMIT AMOUNT", "give the turn more: wall 30m, cost 0.50, rounds 10", (*screen).extend},
		{"stop", "", "end the turn now", (*screen).stop},
		{"copy", "", "copy the last answer", (*screen).copyReply},
		{"pause", "[WHY...]", "stop every spore, and let none start", (*screen).pause},
		{"unpause", "", "let turns start again", (*screen).unpause},
		{"quit", "", "quit; a running turn continues", func(*screen, []string) tea.Cmd { return tea.Quit }},
	}
}

// otherNames are what other agents call the same commands.
var otherNames = map[string]string{"/clear": "/new", "/exit": "/quit", "/cost": "/status"}

func (c command) usage() string { return strings.TrimSpace("/" + c.name + " " + c.args) }

func (c command) takes(count int) bool {
	most := len(strings.Fields(c.args))
	return count >= most-strings.Count(c.args, "[") && (count <= most || strings.Contains(c.args, "..."))
}

// isCommand is false for a message that begins with a path such as /etc/hosts.
func isCommand(line string) bool {
	return strings.HasPrefix(line, "/") && !strings.ContainsAny(strings.Fields(line)[0][1:], "/.")
}

// complete runs a command chosen from the menu, or waits for its arguments.
func (s *screen) complete(chosen command) tea.Cmd {
	if s.input.set("/" + chosen.name); chosen.takes(0) {
		return s.submit()
	}
	s.input.insert(" ")
	s.outcome.text = chosen.usage() + ": " + chosen.help
	return nil
}

func (s *screen) runCommand(line string) tea.Cmd {
	words := strings.Fields(line)
	words[0] = cmp.Or(otherNames[words[0]], words[0])
	var names []string
	for _, c := range commands() {
		if names = append(names, "/"+c.name); "/"+c.name != words[0] {
			continue
		}
		if !c.takes(len(words) - 1) {
			s.outcome.err = fault.New(fault.Usage, "usage: %s", c.usage()).Hint("%s", c.help)
			return nil
		}
		s.input.clear()
		s.resetChoice()
		return c.run(s, words[1:])
	}
	s.outcome.err = fault.New(fault.Usage, "there is no command %.40s (a space before it sends it as a message)", words[0]).Hint("%s", suggest.Hint(words[0], names))
	return nil
}

// act runs do on the open spore in the background, so that the screen keeps responding. On success it shows done.
func (s *screen) act(done string, do func(name string) error) tea.Cmd {
	name := s.name
	return func() tea.Msg {
		if err := do(name); err != nil {
			return outcome{err: err}
		}
		return outcome{text: done}
	}
}

func (s *screen) stop([]string) tea.Cmd {
	s.outcome.text = "stopping"
	return s.act("", func(name string) error {
		_, err := s.host.Stop(s.ctx, name)
		return err
	})
}

func (s *screen) wrapUp(args []string) tea.Cmd {
	return s.act("told to wrap up", func(name string) (err error) {
		var grace time.Duration
		if len(args) > 0 {
			if grace, err = units.ParseDuration(args[0]); err != nil {
				return err
			}
		}
		return s.host.Wrap(name, grace)
	})
}

func (s *screen) extend(args []string) tea.Cmd {
	return s.act("extended", func(name string) error { return s.host.Extend(name, event.Dimension(args[0]), args[1]) })
}

func (s *screen) pause(why []string) tea.Cmd {
	return s.act("", func(string) error {
		_, err := pause.All(s.ctx, s.host, strings.Join(why, " "))
		return err
	})
}

func (s *screen) unpause([]string) tea.Cmd {
	return s.act("turns may start again", func(string) error {
		_, err := pause.Lift(s.host)
		return err
	})
}

func (s *screen) copyReply([]string) tea.Cmd {
	if s.transcript.lastReply == "" {
		s.outcome.text = "there is no answer to copy"
		return nil
	}
	s.outcome.text = "the last answer went to the terminal's clipboard"
	return tea.SetClipboard(plain.Text(s.transcript.lastReply))
}

func (s *screen) help([]string) tea.Cmd {
	rows := append(slices.Clone(keyHelp), [2]string{})
	for _, c := range commands() {
		rows = append(rows, [2]string{c.usage(), c.help})
	}
	s.show(shown{s.transcript, drawRows(rows)})
	return nil
}

func (s *screen) status([]string) tea.Cmd {
	rows := [][2]string{{"spore", s.name}, {"directory", s.Dir}, {"model", dotted(s.Model, s.effort)}, {"state", dotted(string(s.State), short.Plural(s.Turns, "turn"))}}
	if tokens := s.transcript.contextTokens; tokens > 0 {
		rows = append(rows, [2]string{"context", short.Count(tokens) + " tokens at the last call; /compact shortens it"})
	}
	rows = append(rows, [2]string{"today", short.Money(s.SpentToday) + " spent"})
	for _, g := range s.Limits {
		amount := func(value float64) string { return eventtext.Amount(g.Dimension, value) }
		rows = append(rows, [2]string{string(g.Dimension), fmt.Sprintf("%s used; wraps up at %s, stops at %s", amount(g.Used), amount(g.Soft), amount(g.Hard))})
	}
	for _, obstacle := range s.Silent {
		rows = append(rows, [2]string{"silent", obstacle.Error()})
	}
	s.show(shown{s.transcript, drawRows(rows)})
	return nil
}

func drawRows(rows [][2]string) drawing {
	column := 0
	for _, row := range rows {
		column = max(column, len(row[0])+2)
	}
	return func(width int, _ bool) (lines []string) {
		for _, row := range rows {
			lines = append(lines, hangingIndent(paint(accent, fmt.Sprintf("%-*s", column, row[0])), strings.Repeat(" ", column), wrap(normal, row[1], width-column-2))...)
		}
		return indent(lines)
	}
}
