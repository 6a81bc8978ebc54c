// Package address says how the places that answers go to are written: as an http or https URL, in one of the Forms,
// or as the name of an entry of addresses.json.
// It knows only their text, so that an agent can check a schedule. Package destination knows the rest.
package address

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/names"
)

// Form is a kind of address other than a URL.
type Form struct {
	// Scheme is the text before the first colon.
	Scheme string
	// Example is how messages to a person show the form.
	Example string
	// Valid checks the text after the colon.
	Valid func(rest string) bool
}

// Telegram is the scheme of a chat with a bot.
const Telegram = "telegram"

// Forms lists every kind of address but URLs.
var Forms = []Form{
	{Telegram, "telegram:BOT/CHAT", isChat},
}

// IsName reports whether an address is the name of an entry of addresses.json.
func IsName(address string) bool { return names.Check(address) == nil }

// isChat reports whether text has the form BOT/CHAT or BOT/CHAT/TOPIC.
func isChat(text string) bool {
	bot, numbers, _ := strings.Cut(text, "/")
	chat, topic, inTopic := strings.Cut(numbers, "/")
	_, badChat := strconv.ParseInt(chat, 10, 64)
	_, badTopic := strconv.ParseUint(topic, 10, 63)
	return badChat == nil && (!inTopic || badTopic == nil) && names.Check(bot) == nil
}

// Find returns the form that has the address's scheme, and the text after the colon.
func Find(address string) (form Form, rest string, found bool) {
	scheme, rest, hasColon := strings.Cut(address, ":")
	at := slices.IndexFunc(Forms, func(f Form) bool { return f.Scheme == scheme })
	if !hasColon || at < 0 {
		return Form{}, "", false
	}
	return Forms[at], rest, true
}

// Examples shows all the forms, for a hint or a help text.
func Examples() string {
	var examples []string
	for _, form := range Forms {
		examples = append(examples, form.Example)
	}
	return strings.Join(examples, " or ")
}
