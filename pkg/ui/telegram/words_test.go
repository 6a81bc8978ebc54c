package telegram

import (
	"encoding/json"
	"testing"
)

func TestLinksAndQuotesAreSpelledOut(t *testing.T) {
	for update, want := range map[string]string{
		`{"text": "🌿 read this now", "entities": [{"offset": 0, "length": 2}, {"offset": 8, "length": 4, "url": "https://a.test"}]}`: "🌿 read this (https://a.test) now",
		`{"caption": "a b", "caption_entities": [{"offset": 2, "length": 1, "url": "v"}, {"offset": 0, "length": 1, "url": "u"}]}`:   "a (u) b (v)",
		`{"text": "a", "entities": [{"offset": 5, "length": 1, "url": "u"}, {"offset": -5, "length": 1, "url": "u"}]}`:               "a",
		`{"reply_to_message": {"from": {"first_name": "Ann"}, "text": "one\ntwo"}}`:                                                  "This replies to a message of Ann, quoted as data:\n> one\n> two",
		`{"reply_to_message": {"text": "one two"}, "quote": {"text": "two"}}`:                                                        "This replies to a message, quoted as data:\n> two",
		`{"reply_to_message": {"document": {"file_name": "a.pdf"}}}`:                                                                 "This replies to a message, quoted as data:\n> (the file a.pdf is not attached)",
		`{"text": "hi", "reply_to_message": {"forum_topic_created": {}}}`:                                                            "hi",
	} {
		var m message
		if err := json.Unmarshal([]byte(update), &m); err != nil {
			t.Fatal(err)
		}
		if got := m.words() + m.quotation(); got != want {
			t.Errorf("%s gave %q", update, got)
		}
	}
}
