package tui

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

const (
	spinnerPace = 120 * time.Millisecond
	// maxPatched is how many of the latest calls in one update have their diffs read.
	maxPatched = 8
)

// screen is the Bubble Tea model.
type screen struct {
	ctx  context.Context
	host *spore.Host
	post func(tea.Msg)
	mode spore.Mode
	// local is set on the process's own terminal.
	local bool

	name string
	// dir is where paths and the user's own commands start: the spore's project, or else the current directory.
	dir       string
	isProject bool
	feed      *feed
	state
	transcript *transcript
	// tail is shown after the transcript and the draft. It has what is waiting, and any problems.
	tail []*block
	// lost is why the spore can no longer be followed.
	lost error

	width, height int
	scroll        scroll
	input         *input
	completion    completion
	// pastedMentions are the paths that followed an @ in text that the user did not type. images are those pasted from the
	// clipboard.
	pastedMentions map[string]bool
	images         [][]byte
	// own is the user's ! command that is running. unshared are the finished ones, whose output goes with the next message.
	own      *ownCommand
	unshared []*ownCommand
	owned    sync.WaitGroup
	// correction is the message that waits for the turn to stop.
	correction string
	// picker, if set, receives the keys. choice is the selected row of the current menu.
	picker *picker
	choice int
	// outcome is the result of the last action. It is shown until the next key.
	outcome outcome
	// armed is the key that acts if it is pressed again.
	armed string
	// unseen are the announcements from other spores, the latest last.
	unseen   []announcement
	spinning bool
	// away is set while another window has the focus.
	away bool
}

type announcement struct{ spore, text string }

// The screen's own messages.
type (
	outcome struct {
		text string
		err  error
	}
	spun    struct{}
	patched struct {
		call  *call
		patch string
	}
)

// open switches the screen to a spore. A broken spore opens too, and the screen says what is wrong.
func (s *screen) open(name string) error {
	now, err := readState(s.host, name)
	if err != nil {
		return err
	}
	page, err := s.host.PageBefore(name, 0, pageLines)
	if err != nil && now.Problem == nil {
		return err
	}
	if s.feed != nil {
		s.feed.stop()
	}
	s.name, s.transcript, s.feed, s.lost, s.scroll = name, newTranscript(page), newFeed(s.ctx, s.host, name, page), nil, scroll{open: s.scroll.open}
	project, _ := s.host.ProjectOf(name) // the state reports a broken definition
	if s.dir, s.isProject = project.Dir, project.Dir != ""; !s.isProject && s.local {
		s.dir, _ = os.Getwd()
	}
	s.completion, s.unshared = completion{}, nil
	s.input.setHistory(s.transcript.typed)
	s.markPasted(strings.Join(s.transcript.typed, "\n"))
	s.forget(name)
	s.setState(now)
	return nil
}

func (s *screen) switchTo(name string) tea.Cmd {
	if s.outcome.err = s.open(name); s.outcome.err != nil {
		return nil
	}
	return s.follow()
}

func (s *screen) follow() tea.Cmd {
	name := s.name
	return tea.Batch(s.feed.follow(s.post), func() tea.Msg {
		_ = rememberOpened(s.host, name) // this is only a convenience, so a failure is ignored
		return nil
	})
}

func (s *screen) forget(name string) {
	s.unseen = slices.DeleteFunc(s.unseen, func(a announcement) bool { return a.spore == name })
}

func (s *screen) running() bool { return s.State == spore.StateRunning }

// Init implements tea.Model.
func (s *screen) Init() tea.Cmd { return tea.Batch(s.follow(), listenToAll(s.ctx, s.host, s.post)) }

// Update implements tea.Model.
func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch m := message.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = max(m.Width, 1), max(m.Height, 1)
	case tea.KeyPressMsg:
		cmd = s.press(m)
	case tea.PasteMsg:
		s.paste(m.Content)
	case tea.MouseMsg:
		s.point(m)
	case tea.BlurMsg:
		s.away = true
	case tea.FocusMsg:
		s.away = false
		s.feed.refresh()
	case feedUpdate:
		cmd = s.applyUpdate(m)
	case anySporeEvent:
		text := m.announcement()
		if text != "" && m.Spore == s.name && s.away {
			cmd = tea.Raw("\a")
		}
		if text != "" && m.Spore != s.name {
			s.forget(m.Spore)
			s.unseen = append(s.unseen, announcement{m.Spore, text})
		}
	case outcome:
		s.outcome = m
		s.feed.refresh()
	case edited:
		typed := mentionedIn(s.input.message())
		for _, path := range mentionedIn(m.text) {
			s.pastedMentions[path] = s.pastedMentions[path] || !slices.Contains(typed, path)
		}
		s.input.set(m.text)
		s.outcome.err = m.err
	case patched:
		m.call.patch = m.patch
		m.call.block.changed()
	case shown:
		s.show(m)
	case corrected:
		s.endCorrection(m)
	case filesListed:
		if m.dir == s.dir {
			s.completion.files = m.files
			s.offerFiles()
		}
	case pastedImage:
		s.images = append(s.images, m)
		s.input.insertWord(imageLabel(len(s.images)) + " ")
	case ownCommandEnded:
		s.endOwn(m)
	case spun:
		if s.spinning = false; s.own != nil {
			s.own.block.changed()
		}
	}
	cmd = tea.Batch(cmd, s.followMention())
	if _, pasted := message.(tea.PasteMsg); pasted { // or Enter would complete the last word of the paste
		s.completion.closed = true
	}
	s.input.resize(s.width, s.height)
	if (s.running() || s.own != nil) && !s.spinning {
		s.spinning = true
		cmd = tea.Batch(cmd, tea.Tick(spinnerPace, func(time.Time) tea.Msg { return spun{} }))
	}
	return s, cmd
}

func (s *screen) applyUpdate(n feedUpdate) tea.Cmd {
	switch {
	case n.from != s.feed:
		return nil
	case n.replaced:
		return s.switchTo(s.name)
	case n.err != nil:
		s.lost, s.State = n.err, spore.StateBroken
		s.setState(state{Details: s.Details})
		return s.feed.retry()
	}
	s.transcript.append(n.page)
	for _, e := range n.events {
		s.transcript.observe(e)
	}
	if n.state != nil {
		s.setState(*n.state)
	}
	var reads []tea.Cmd
	for _, c := range s.transcript.unpatched[max(len(s.transcript.unpatched)-maxPatched, 0):] {
		name, query := s.name, spore.ChangeQuery{Turn: c.turnNo, Call: c.no}
		reads = append(reads, func() tea.Msg {
			patch, _ := readPatch(s.host, name, query) // without it, the call lists its files
			return patched{c, patch}
		})
	}
	s.transcript.unpatched = nil
	return tea.Batch(reads...)
}

func (s *screen) setState(now state) {
	// A row that was selected for one request must not stay selected for the next.
	if first := func(all []spore.Approval) []spore.Approval { return all[:min(len(all), 1)] }; s.picker == nil && s.input.empty() &&
		!slices.Equal(first(s.approvals), first(now.approvals)) {
		s.choice = noChoice
	}
	s.state, s.tail = now, nil
	add := func(draw drawing) { s.tail = append(s.tail, &block{draw: draw}) }
	if len(s.transcript.blocks) == 0 && len(s.Unread) == 0 {
		add(drawWelcome(s.Details))
	}
	for _, message := range s.Unread {
		add(drawWaiting(message.Text))
	}
	for _, obstacle := range obstacles(s.Details) {
		add(drawNote(red, "!", obstacle.Error()))
	}
	if s.lost != nil && s.Problem == nil {
		add(drawNote(red, "!", s.lost.Error()))
	}
	for _, c := range s.transcript.unanswered {
		if asking := len(s.approvals) > 0 && s.approvals[0].CallNo == c.no; asking != c.asking {
			c.asking = asking
			c.block.changed()
		}
	}
	for _, p := range s.Proposals {
		add(drawProposal(p))
	}
	if len(s.approvals) > 0 {
		add(drawApproval(s.approvals[0]))
	}
}

// obstacles returns what blocks the spore, except what the conversation already shows.
func obstacles(details spore.Details) []spore.Obstacle {
	return slices.DeleteFunc(slices.Clone(details.Silent), func(obstacle spore.Obstacle) bool {
		switch obstacle.Type {
		case fault.AwaitsAnswer, fault.AwaitsApproval, fault.HardLimit:
			return true
		}
		return details.Last != nil && details.Last.Detail != "" && strings.Contains(obstacle.Message, "failed: "+details.Last.Detail)
	})
}
