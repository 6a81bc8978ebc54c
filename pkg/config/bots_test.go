package config

import (
	"maps"
	"strings"
	"testing"
)

func TestBotFiles(t *testing.T) {
	read := func(text string) (Bot, error) {
		return ServerFile{Path: "telegram/my-bot.json", Text: []byte(text), Stored: map[string]string{"MY_BOT_BOT_TOKEN": "1:a"}}.bot()
	}
	bot, err := read("\ufeff{\r\n\"chats\": {\" -100 \": \"q3 \", \"7\": \"q4\"}}\r\n")
	if err != nil || bot.Token != "1:a" || bot.API != TelegramAPI || !maps.Equal(bot.Chats, map[int64]string{-100: "q3", 7: "q4"}) {
		t.Errorf("read %+v, %v", bot, err)
	}
	for text, want := range map[string]string{
		`{"token": "12:SECRET"}`:            "never the token itself",
		`{"chat": {}}`:                      "did you mean chats",
		`{"chats": {"@me": "q"}}`:           "not a chat's number",
		`{"chats": {"7": "a", "07": "b"}}`:  "there twice",
		`{"chats": {"7": ["a"]}}`:           "the name of one spore",
		`{"chats": [7]}`:                    "not an object",
		`{"api": "http://bots.example:81"}`: "write https://",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v, and not %q", text, err, want)
		}
	}
}
