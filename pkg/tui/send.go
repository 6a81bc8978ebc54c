package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/fault"
)

// corrected is a message: the turn was stopped and the correction sent, or err says why not.
type corrected struct {
	shared []*ownCommand
	err    error
}

func (s *screen) submit() tea.Cmd {
	switch typed := s.input.area.Value(); {
	case isCommand(typed):
		return s.runCommand(s.input.message())
	case isOwnCommand(typed):
		return s.runOwn(s.input.message())
	case s.correction != "":
		s.outcome.text = "the turn is still stopping"
	case s.hasMessage():
		s.send()
	}
	return nil
}

func isOwnCommand(line string) bool { return strings.HasPrefix(line, "!") }

// hasMessage reports whether the line has a message for the agent.
func (s *screen) hasMessage() bool {
	typed := s.input.area.Value()
	return strings.TrimSpace(typed) != "" && !isCommand(typed) && !isOwnCommand(typed)
}

// send sends the line. It empties the line only once the message is on disk, so a refused message is not lost.
func (s *screen) send() {
	deliver := s.host.Send
	if len(s.approvals) > 0 {
		deliver = s.host.Redirect
	}
	composed, closeFiles, err := s.compose(s.input.message())
	defer closeFiles()
	if err == nil {
		_, err = deliver(s.name, composed)
	}
	s.feed.refresh()
	if err != nil {
		s.outcome = outcome{"not sent", err}
		return
	}
	s.unshared = nil
	s.clearLine()
}

func (s *screen) clearLine() {
	s.input.clear()
	s.resetChoice()
	s.scroll.held = false
}

// stopAndSend stops the turn, and then sends the line. In the other order, the stop would withdraw the message. The line is
// emptied at once, so that what is typed meanwhile is not added to the message.
func (s *screen) stopAndSend() tea.Cmd {
	if s.outcome.text = "stopping, to send your message"; s.correction != "" {
		return nil
	}
	composed, closeFiles, err := s.compose(s.input.message())
	if err != nil {
		closeFiles()
		s.outcome = outcome{"not sent", err}
		return nil
	}
	name, shared := s.name, s.unshared
	s.correction, s.unshared = composed.Text, nil
	s.clearLine()
	return func() tea.Msg {
		defer closeFiles()
		_, err := s.host.Stop(s.ctx, name)
		if err == nil || fault.Is(err, fault.NotRunning) {
			_, err = s.host.Send(name, composed)
		}
		return corrected{shared, err}
	}
}

// endCorrection puts a message that was not sent back on the line.
func (s *screen) endCorrection(m corrected) {
	if s.outcome = (outcome{}); m.err != nil {
		s.outcome, s.unshared = outcome{"not sent", m.err}, append(m.shared, s.unshared...)
		s.input.set(s.unsent())
	}
	s.correction = ""
	s.feed.refresh()
}

func (s *screen) unsent() string {
	if s.correction == "" {
		return s.input.message()
	}
	return strings.TrimSuffix(s.correction+"\n"+s.input.message(), "\n")
}
