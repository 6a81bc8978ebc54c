package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/plain"
)

var keyHelp = [][2]string{
	{"enter", "send; a running turn reads it between rounds"},
	{"alt+enter, ctrl+j", "new line"},
	{"up, down", "earlier messages"},
	{"@", "name a file; an image or a PDF is attached"},
	{"ctrl+v", "paste an image"},
	{"!COMMAND", "run it yourself; with !!, the agent does not see it"},
	{"shift+tab", "switch mode"},
	{"ctrl+g", "write in $EDITOR"},
	{"esc", "stop the turn, and send what you have typed"},
	{"esc esc", "stop the turn"},
	{"ctrl+o, click", "unfold calls and reasoning"},
	{"pgup, pgdn, wheel", "scroll; esc returns to the end"},
	{"alt+c", "copy the last answer"},
	{"ctrl+p", "open another spore"},
	{"ctrl+c", "clear the line; twice, stop the turn or quit"},
	{"ctrl+d", "quit; a running turn continues"},
}

func (s *screen) press(key tea.KeyPressMsg) tea.Cmd {
	name, armed := key.String(), s.armed
	s.armed, s.outcome = "", outcome{}
	if cmd, taken := s.pressInMenu(key); taken {
		return cmd
	}
	if !s.local && (name == "ctrl+g" || name == "ctrl+z" || name == "ctrl+v") {
		s.outcome.text = name + " does nothing here"
		return nil
	}
	switch name {
	case "enter":
		return s.submit()
	case "alt+esc": // two quick presses of Esc arrive as this
		return s.interrupt("esc", "esc")
	case "esc", "ctrl+c":
		return s.interrupt(name, armed)
	case "ctrl+p":
		return s.pickSpore(nil)
	case "ctrl+o":
		s.unfoldAll()
	case "ctrl+g":
		return s.input.edit()
	case "ctrl+v":
		return s.readClipboard
	case "shift+tab":
		return s.nextMode()
	case "alt+c":
		return s.copyReply(nil)
	case "ctrl+l":
		return tea.ClearScreen
	case "ctrl+z":
		return tea.Suspend
	case "pgup":
		s.scrollBy(-max(s.rows()-2, 1))
	case "pgdown":
		s.scrollBy(max(s.rows()-2, 1))
	default:
		if name == "ctrl+d" && s.input.empty() {
			return tea.Quit
		}
		return s.write(key)
	}
	return nil
}

func (s *screen) write(key tea.KeyPressMsg) (cmd tea.Cmd) {
	name := key.String()
	if browsed := name == "up" && s.input.browse(1) || name == "down" && s.input.browse(-1); !browsed {
		s.input.area, cmd = s.input.area.Update(key)
	}
	if key.Text != "" {
		s.markTyped()
	}
	s.resetChoice()
	return cmd
}

func (s *screen) paste(text string) {
	// Terminals paste a newline as a carriage return.
	if text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text); s.picker != nil {
		s.picker.filter += plain.Line(text, 100)
	} else if dropped := s.droppedFiles(text); dropped != "" {
		for _, path := range mentionedIn(dropped) {
			delete(s.pastedMentions, path)
		}
		s.input.insertWord(dropped)
	} else {
		s.markPasted(text)
		s.input.insert(text)
	}
	s.resetChoice()
}

// interrupt handles Esc and Ctrl+C. Anything that cannot be undone needs the key twice.
func (s *screen) interrupt(key, armed string) tea.Cmd {
	switch again := key == armed; {
	case key == "ctrl+c" && !s.input.empty():
		s.input.clear()
		s.resetChoice()
	case s.own != nil:
		s.own.cancel()
	case key == "esc" && s.running() && s.hasMessage() && !s.scroll.held:
		return s.stopAndSend()
	case again && s.running():
		return s.stop(nil)
	case again && key == "ctrl+c":
		return tea.Quit
	case key == "esc" && s.scroll.held:
		s.scroll.held = false
	case s.running():
		s.armed, s.outcome.text = key, key+" again stops the turn"
	case key == "ctrl+c":
		s.armed, s.outcome.text = key, "ctrl+c again quits"
	}
	return nil
}
