package runner

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner/guest"
)

const (
	// guestRoom is how many tokens of messages a third-party agent gets in one turn. Codex takes a million characters.
	guestRoom = 250_000
	// maxLateNotes bounds the search for what spore has noted since the agent last spoke.
	maxLateNotes = 16
)

// session returns the mark of a context whose conversation the agent keeps itself.
func (g *guestRun) session() string { return "agent " + g.agent.Name + " in " + g.plan.WorkDir }

func (g *guestRun) canResume() (can bool) {
	_ = g.turn.rec.Read(func(tx record.Tx) { can = tx.Context(g.CellNo).Prompt == g.session() })
	home, err := os.OpenRoot(g.policy.Home)
	if err != nil {
		return false
	}
	defer home.Close()
	_, err = home.Stat(g.state)
	return can && err == nil && len(g.launch.Resume) > 0 && !g.forgets()
}

// forgets reports whether each turn starts with nothing of the earlier ones.
func (g *guestRun) forgets() bool {
	return slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(g.turn.config.Env("SPENS_HISTORY"))))
}

// markSession records that the agent has a session to resume.
func (g *guestRun) markSession(tx record.Tx) {
	if state := tx.Context(g.CellNo); state.Prompt != g.session() {
		state.Prompt = g.session()
		tx.SetContext(g.CellNo, state)
	}
}

// noteSession records that the agent has a session to resume, and an answer that could not be decoded.
func (g *guestRun) noteSession(output string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.commit(func(tx record.Tx) {
		g.markSession(tx)
		if g.last == nil || g.last.Reply.Text != output || g.last.Failure != nil {
			tx.Say(g.Run, g.budget.round(), record.MessageEntry, message.Message{Role: message.Assistant, Text: output})
			if g.last != nil && g.last.Reply.Text != "" {
				tx.Emit(g.Run, event.Retry{Model: g.def.Model, Why: "the reply could not be decoded; the agent's own output follows"})
			}
			tx.Emit(g.Run, event.Stream{Kind: message.MessageDelta, Text: output})
		}
	})
}

// takeMessages returns the turn's messages as one prompt. The prompt starts with a note, so that the agent takes no message for
// one of its /commands.
func (g *guestRun) takeMessages() (string, error) {
	in, err := g.nextInput()
	if err != nil || g.ended() {
		return "", err
	}
	var parts []string
	g.commit(func(tx record.Tx) {
		for _, line := range slices.Backward(tx.Lines(max(0, tx.LastEntry()-maxLateNotes), g.TurnNo)) {
			if line.Kind != record.NoteEntry {
				break
			}
			parts = slices.Insert(parts, 0, line.Text)
		}
		g.addInput(tx, in)
	})
	for _, message := range g.talk.unsent {
		parts = append(parts, message.Text)
	}
	return strings.Join(parts, "\n\n"), nil
}

// preface is what a new session must be told first.
func (g *guestRun) preface() (text string) {
	if !g.agent.TakesIdentity() {
		text = notePrefix + "Your instructions:\n" + g.identity + "\n\n"
	}
	if history := g.history(false); history != "" {
		text += notePrefix + "The conversation so far:\n\n" + history + "\n\n" + notePrefix + "Now it goes on.\n\n"
	}
	return text
}

// reminder is what a resumed session may lack, since an agent that is killed may not have saved its last turn.
func (g *guestRun) reminder() string {
	history := g.history(true)
	if history == "" {
		return ""
	}
	return notePrefix + "In case you lack it, this was cut short:\n\n" + history + "\n\n"
}

// history retells the earlier turns, or only those since the last answer, within the bounds that spens's variables set.
func (g *guestRun) history(sinceAnswer bool) string {
	setting := func(name string, usual int) int {
		if number, err := strconv.Atoi(g.turn.config.Env(name)); err == nil && number >= 0 {
			return number
		}
		return usual
	}
	if g.forgets() {
		return ""
	}
	var turns []guest.Turn
	earlier := 0
	_ = g.turn.rec.Read(func(tx record.Tx) {
		for _, turn := range tx.Turns(g.TurnNo-1, setting("SPENS_HISTORY_MAX_TURNS", guest.ReplayTurns)) {
			if !sinceAnswer {
				earlier = int(turn.TurnNo) - 1
			} else if turn.Output != "" {
				break
			}
			var asked []string
			for no := turn.InboxFrom; no < turn.InboxTo; no++ {
				message, _ := tx.MessageAfter(no)
				asked = append(asked, message.Text)
			}
			if len(asked) > 0 || turn.Output != "" {
				answer := cmp.Or(turn.Output, "[no answer; the turn ended as "+string(turn.StopReason)+"]")
				turns = append(turns, guest.Turn{Asked: strings.Join(asked, "\n\n"), Answer: answer})
			}
		}
	})
	return guest.Replay(turns, earlier, setting("SPENS_HISTORY_MAX_CHARS", guest.ReplayChars))
}
