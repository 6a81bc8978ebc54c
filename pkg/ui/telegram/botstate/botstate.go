// Package botstate is what the processes that deal with one Telegram bot share on disk. It links no network code.
package botstate

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

const maxSize = 1 << 20

// State is what a bot's poller saves across restarts.
type State struct {
	// Handled has the keys of the latest updates that were dealt with and left no message in an inbox.
	Handled []string `json:"handled,omitempty"`
	// Problem is why the last poll failed, if it did.
	Problem *fault.Error `json:"problem,omitempty"`
	Pairing Pairing      `json:"pairing,omitzero"`
	// Moved maps the number of a group that has become a supergroup to its new one.
	Moved map[int64]int64 `json:"moved,omitempty"`
}

// Pairing is a code that `spore telegram add` waits for. The poller fills in the chat that sends it.
type Pairing struct {
	Code  string    `json:"code"`
	Until time.Time `json:"until"`
	Chat  int64     `json:"chat,omitempty"`
	Who   string    `json:"who,omitempty"`
}

// Dir is a bot's directory. The bot's poller holds a lock in it.
type Dir struct{ workspace.Workspace }

// Root holds every bot's directory.
func Root(stateDir string) string { return filepath.Join(stateDir, "telegram") }

// Of names a bot's directory, which may not exist yet.
func Of(stateDir, bot string) Dir {
	return Dir{workspace.Workspace{Name: bot, Dir: filepath.Join(Root(stateDir), bot)}}
}

// Read gives the zero State if there is none.
func (d Dir) Read() (State, error) {
	text, err := textfile.Read(d.file(), maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return State{}, err
	}
	return d.decode(text)
}

// Update changes the state durably, one caller at a time.
func (d Dir) Update(change func(*State)) error {
	return textfile.Update(d.file(), maxSize, func(before []byte) ([]byte, error) {
		state, err := d.decode(before)
		if err != nil {
			return nil, err
		}
		change(&state)
		return json.Marshal(state)
	})
}

func (d Dir) file() string { return d.Path("state.json") }

func (d Dir) decode(text []byte) (state State, err error) {
	if len(text) > 0 && json.Unmarshal(text, &state) != nil {
		err = fault.New(fault.Usage, "%s is damaged", d.file()).Hint("remove it")
	}
	return state, err
}

// Trouble returns why the bot is not receiving messages, or nil.
func (d Dir) Trouble() *fault.Error {
	state, err := d.Read()
	_, served := d.Holder()
	switch {
	case err != nil:
		return fault.From(err, fault.Usage)
	case served:
		return state.Problem
	case state.Problem != nil:
		return fault.New(fault.BotNotServed, "nothing serves the bot %s; its last poll failed: %v", d.Name, state.Problem).Hint("then start spore-telegram")
	}
	return fault.New(fault.BotNotServed, "nothing serves the bot %s", d.Name).Hint("run spore-telegram, or spore service enable --now telegram")
}

// Moved returns an error if Telegram has given one of the bot's chats another number.
func (d Dir) Moved(bot config.Bot, chat int64) *fault.Error {
	state, _ := d.Read() // Trouble reports a failure
	to := state.Moved[chat]
	if to == 0 {
		return nil
	}
	old := config.ChatAddress(bot.Name, chat)
	next := "run spore telegram rm " + old + ", and change any schedule or hook that sends to it"
	if bot.Chats[to] == "" {
		next = "pair it with spore telegram add " + bot.Name + " " + bot.Chats[chat] + "; then " + next
	}
	return fault.New(fault.ChatMoved, "the group %s has become %s", old, config.ChatAddress(bot.Name, to)).Hint("%s", next)
}

// Make creates the directory.
func (d Dir) Make() error { return os.MkdirAll(d.Dir, 0o700) }
