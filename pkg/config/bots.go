package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// TelegramAPI is where a bot's requests go unless its file says otherwise.
const TelegramAPI = "https://api.telegram.org"

// Bot is telegram/NAME.json.
type Bot struct {
	Name string `json:"name"`
	// Variable holds the token. Token is empty if that is not set.
	Variable string `json:"variable"`
	Token    string `json:"-"`
	API      string `json:"api"`
	// Chats binds each chat to a spore.
	Chats map[int64]string `json:"chats"`
}

// BotFile is the name of a bot's file, for ServerFile.
func BotFile(name string) string { return strings.Replace(BotFiles, "*", name, 1) }

func botName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".json") }

func botVariable(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_BOT_TOKEN"
}

// BotNames lists the bots that have a file.
func (c *Config) BotNames() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, filepath.Dir(BotFiles)))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			names = append(names, botName(name))
		}
	}
	return names
}

// ReadBot reads a bot through a ServerFile function. A bot with no file has no chats.
func ReadBot(read func(string) (ServerFile, error), name string) (Bot, error) {
	if name == "" || !textfile.IsVariable(botVariable(name)) {
		// The name is not quoted, because it may be the token.
		return Bot{}, fault.New(fault.BadConfig, "that is not a name for a bot").Hint("use a letter, then letters, digits, - or _")
	}
	file, err := read(BotFile(name))
	if err != nil {
		return Bot{}, err
	}
	return file.bot()
}

func (f ServerFile) bot() (Bot, error) {
	name := botName(f.Path)
	bot := Bot{Name: name, Variable: botVariable(name), API: TelegramAPI, Chats: map[int64]string{}}
	members, err := parseFile(f.Path, f.Text)
	if err != nil {
		return bot, err
	}
	for _, m := range members {
		switch m.key {
		case "token":
			bot.Variable = strings.TrimSuffix(strings.TrimPrefix(m.text(), "${"), "}")
			if m.text() != "${"+bot.Variable+"}" || !textfile.IsVariable(bot.Variable) {
				err = fault.New(fault.BadConfig, "it names a variable, and is never the token itself").Hint(`write "${%s}", and set that in the environment file`, botVariable(name))
			}
		case "api":
			bot.API, err = BotAPI(m.text())
		case "chats":
			err = bot.readChats(m.value)
		default:
			err = fault.New(fault.BadConfig, "unknown key").Hint("%s", suggest.Hint(m.key, []string{"token", "chats", "api"}))
		}
		if failure := fault.From(err, fault.BadConfig); failure != nil {
			return Bot{}, fault.New(fault.BadConfig, "%s:%d: %.20s: %s", f.Path, m.line, m.key, failure.Message).Hint("%s", failure.Next)
		}
	}
	bot.Token = f.Env(bot.Variable)
	return bot, nil
}

func (b *Bot) readChats(value json.RawMessage) error {
	chats, err := parseObject(value)
	for _, chat := range chats {
		id, notNumber := strconv.ParseInt(strings.TrimSpace(chat.key), 10, 64)
		switch {
		case notNumber != nil || id == 0:
			return fault.New(fault.BadConfig, "%.20q is not a chat's number", chat.key).Fix("`spore telegram add %s SPORE` finds it", b.Name)
		case b.Chats[id] != "":
			return fault.New(fault.BadConfig, "the chat %d is there twice", id).Hint("keep one of the two")
		case chat.value[0] != '"' || chat.text() == "" || chat.text() == ".":
			return fault.New(fault.BadConfig, "the chat %d needs the name of one spore", id).Hint(`write "%d": "NAME"`, id)
		}
		b.Chats[id] = chat.text()
	}
	return err
}

// BotAPI checks the address of a Bot API server. The token is in every URL, so TLS is required unless the server is on this
// machine.
func BotAPI(text string) (string, error) {
	address, err := url.Parse(text)
	if err == nil && address.Host != "" && address.User == nil && address.RawQuery == "" {
		if address.Scheme == "https" || address.Scheme == "http" && onThisMachine(address) {
			return strings.TrimRight(text, "/"), nil
		}
	}
	return "", fault.New(fault.BadConfig, "that is not the address of a Bot API server").Hint("write https://HOST, or http://127.0.0.1:PORT for one on this machine")
}

// BindChat writes a chat into a bot's file, and makes the file if needed. An empty spore removes the chat.
func (c *Config) BindChat(bot Bot, chat int64, spore string) error {
	path := filepath.Join(c.Dir, BotFile(bot.Name))
	return textfile.Update(path, MaxSize, func(before []byte) ([]byte, error) {
		members, err := parseFile(path, before)
		set := func(value json.RawMessage, keys ...string) {
			if err == nil {
				members, err = members.with(keys, value)
			}
		}
		set(literal("${"+bot.Variable+"}"), "token")
		if _, written := members.find("api"); written || cmp.Or(bot.API, TelegramAPI) != TelegramAPI {
			set(literal(bot.API), "api")
		}
		var value json.RawMessage
		if spore != "" {
			value = literal(spore)
		}
		if set(value, "chats", strconv.FormatInt(chat, 10)); err != nil {
			return nil, err
		}
		after, err := json.MarshalIndent(members.encode(), "", "  ")
		_, invalid := ServerFile{Path: path, Text: after}.bot()
		return append(after, '\n'), errors.Join(err, invalid)
	})
}
