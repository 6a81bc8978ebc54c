package tui

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/spore"
)

const (
	maxOutcomeRows = 4
	// nearLimit is the share of a soft limit from which its gauge stands out.
	nearLimit = 0.8
)

// View implements tea.Model.
func (s *screen) View() tea.View {
	below, cursor := s.below()
	rows := s.height - len(below)
	held := s.scroll.held
	lines := s.conversation(max(rows, 0))
	if held != s.scroll.held {
		below, _ = s.below()
	}
	lines = append(lines, below[max(-rows, 0):]...)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, "")
	}
	if cursor != nil {
		cursor.Y = max(cursor.Y+rows, 0)
	}
	return tea.View{
		Content: strings.Join(lines, "\n"), Cursor: cursor, WindowTitle: "spore " + oneLine(s.name, 64),
		AltScreen: true, ReportFocus: true, MouseMode: tea.MouseModeCellMotion,
	}
}

// below returns the lines under the conversation, and the cursor's position in them.
func (s *screen) below() (lines []string, cursor *tea.Cursor) {
	lines = append(s.drawMenu(), s.drawOutcome()...)
	if s.running() && len(s.approvals) == 0 {
		lines = append([]string{s.drawActivity()}, lines...)
	}
	if len(s.approvals) > 0 && s.hasMessage() {
		lines = append(lines, paint(yellow, "  enter denies the request, and sends this instead"))
	}
	lines = append(lines, s.drawRule(s.announcement()))
	typed := len(lines)
	if s.picker != nil {
		line := paint(strong, s.picker.title+" › ") + s.picker.filter
		lines, cursor = append(lines, line), tea.NewCursor(ansi.StringWidth(line), 0)
	} else {
		s.input.area.Placeholder = s.placeholder()
		lines, cursor = append(lines, strings.Split(s.input.area.View(), "\n")...), s.input.area.Cursor()
	}
	if cursor != nil {
		cursor.Y += typed
	}
	return append(lines, s.drawRule(""), s.drawStatus()), cursor
}

func (s *screen) placeholder() string {
	switch {
	case len(s.approvals) > 0:
		return "Choose with ↑ ↓ and Enter, or type what to do instead"
	case s.running():
		return "Add to the running turn"
	case s.State == spore.StateWaiting:
		return "Answer its question"
	default:
		return "Send a message · / commands · @ files · ! shell"
	}
}

func (s *screen) announcement() string {
	if len(s.unseen) == 0 {
		if s.scroll.held {
			return paint(accent, "↓ more below (esc)")
		}
		return ""
	}
	latest := s.unseen[len(s.unseen)-1]
	text := latest.spore + " " + latest.text
	if len(s.unseen) > 1 {
		text += fmt.Sprintf(", and %d more", len(s.unseen)-1)
	}
	return paint(yellow, oneLine(text+" (ctrl+p)", s.width-6))
}

func (s *screen) drawRule(label string) string {
	if label != "" {
		label = " " + label + paint(dim, " ──")
	}
	return paint(dim, strings.Repeat("─", max(s.width-ansi.StringWidth(label), 0))) + label
}

func (s *screen) drawActivity() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := frames[time.Now().UnixMilli()/spinnerPace.Milliseconds()%int64(len(frames))]
	activity := s.transcript.activity
	if activity == "" {
		activity = "starting"
	}
	keys := " · esc esc stops"
	if s.hasMessage() {
		keys = " · enter adds this · esc stops and sends it"
	}
	return paint(accent, string(frame)+" "+oneLine(activity, max(s.width-ansi.StringWidth(keys)-3, 12))) + paint(dim, keys)
}

func (s *screen) drawOutcome() []string {
	text, style := s.outcome.text, accent
	if s.outcome.err != nil {
		text, style = strings.TrimPrefix(text+": ", ": ")+s.outcome.err.Error(), red
	}
	if text == "" {
		return nil
	}
	lines := indent(wrap(style, text, s.width-3))
	return lines[:min(len(lines), maxOutcomeRows)]
}

// drawStatus draws the status line. If it is too long, the provider and then the model's name are cut before any gauge.
func (s *screen) drawStatus() string {
	style := green
	switch s.State {
	case spore.StateIdle:
	case spore.StateRunning:
		style = accent
	case spore.StateWaiting, spore.StateWrapped, spore.StateCancelled:
		style = yellow
	default:
		style = red
	}
	left := " " + paint(bold, oneLine(s.name, s.width/3)) + " " + paint(style, string(s.State))
	if s.mode != "" {
		left += paint(dim, " · ") + paint(yellow, string(s.mode))
	}
	var gauges []string
	for _, gauge := range s.Limits {
		gauges = append(gauges, s.drawGauge(gauge))
	}
	right := strings.Join(gauges, paint(dim, " · ")) + " "
	room := s.width - ansi.StringWidth(left+right)
	if room < 1 {
		return left
	}
	model := oneLine(s.Model, s.width)
	if ansi.StringWidth(model) > room-5 {
		model = cut(model[strings.LastIndex(model, "/")+1:], room-5)
	}
	if with := model + " " + s.effort; s.effort != "" && s.effort != definition.Default && ansi.StringWidth(with) <= room-5 {
		model = with
	}
	if model != "" {
		left += paint(dim, " · "+model)
	}
	return spread(left, right, s.width)
}

func (s *screen) drawGauge(gauge spore.Gauge) string {
	amount := func(value float64) string { return eventtext.Amount(gauge.Dimension, value) }
	text := amount(gauge.Used) + "/" + amount(gauge.Soft)
	switch gauge.Dimension {
	case event.Rounds:
		text += " rounds"
	case event.Wall:
		if s.running() && s.Last != nil && s.Last.Open() {
			gauge.Used = float64(time.Since(s.Last.StartedAt).Milliseconds())
		}
		if text = amount(gauge.Used); gauge.Used < 60_000 {
			text = fmt.Sprintf("%ds", int(gauge.Used/1000))
		}
		text += "/" + amount(gauge.Soft)
	}
	switch {
	case gauge.Used >= gauge.Soft:
		return paint(red, text)
	case gauge.Used >= nearLimit*gauge.Soft:
		return paint(yellow, text)
	default:
		return paint(dim, text)
	}
}
