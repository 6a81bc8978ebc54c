package credential

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/scrub"
)

// longestValue has room for a key in base64.
const longestValue = 16 << 10

// setting is a name and its value, in any of the usual formats.
type setting struct {
	name, value string
	quoted      bool
	// text runs from the name to the end of the value.
	text []byte
}

// Settings returns the values that a text gives to names such as password. In a program only quoted values count.
func Settings(text []byte, program bool) (found []string) {
	isKubernetesSecret := !program && bytes.Contains(text, []byte("kind: Secret\n"))
	isCookieJar := !program && bytes.Contains(text, []byte(`"cookies"`))
	if !program {
		found = commandPasswords(text)
	}
	for s := range settings(text) {
		if program && !s.quoted || strings.Contains(s.value, " ") || !isDistinct(s.value) {
			continue
		}
		name := letters(s.name)
		mayBeToken := isTokenName(name) || isKubernetesSecret && name != "uid" || isCookieJar && name == "value" || strings.HasPrefix(s.name, "BUNDLE_")
		if endsInAny(name, secretNames) || isKeyVariable(s.name) || s.isPass() || mayBeToken && scrub.LooksRandom(s.value) {
			found = append(found, s.value)
		}
	}
	return found
}

// Values returns every value to hide from a model, in a file that is known to be secret. It leaves out values that also appear
// in ordinary text, such as "production" or a port.
func Values(text []byte) []string {
	found := append(Tokens(text), commandPasswords(text)...)
	if word := Lone(text); word != "" {
		found = append(found, word)
	}
	for s := range settings(text) {
		name := letters(s.name)
		secret := containsAny(name, secretNames) || isKeyVariable(s.name) || s.isPass() || isTokenName(name)
		switch {
		case endsInAny(name, publicNames) || endsInAny(name, choiceNames) && !scrub.LooksRandom(s.value) || isPlaceholder(s.value):
		case secret && isDistinct(s.value), scrub.LooksRandom(s.value) && (s.name == strings.ToUpper(s.name) || name == "value" || name == "result"):
			found = append(found, s.value)
		case secret && len(s.value) >= 4 && bytes.Contains(s.text, []byte(s.name+"="+s.value)):
			found = append(found, string(s.text)) // a common word is a secret only beside its name
		}
	}
	return found
}

// Lone returns a text that is a single word, if that word could be a password.
func Lone(text []byte) string {
	word := string(bytes.TrimSpace(text[:min(len(text), longestValue)]))
	if strings.ContainsAny(word, " \t\n{(\"") || strings.Contains(strings.TrimRight(word, "="), "=") || strings.Contains(word, "://") || !isDistinct(word) {
		return ""
	}
	return word
}

var (
	secretNames = []string{
		"password", "passwd", "passphrase", "dbpass", "secret", "secretkey", "secretkeybase", "apikey", "accesskey", "privatekey", "keydata", "presharedkey",
		"accountkey", "masterkey", "encryptionkey", "signingkey", "licensekey", "authtoken", "accesstoken", "refreshtoken", "apitoken", "sessiontoken",
	}
	publicNames = []string{"file", "path", "dir", "name", "url", "uri", "type", "length", "ttl", "header", "publickey", "sha", "commit", "version"}
	// choiceNames are those of settings that say how secrets are handled, as SECRETS_REGION does.
	choiceNames = []string{"region", "algorithm", "cipher", "backend", "provider", "mode", "policy", "expiry", "timeout"}
)

// isPass recognises names such as ansible_ssh_pass. "pass" may also mean a step or a result, so the value has to look like a
// password.
func (s setting) isPass() bool {
	name := "_" + strings.ToLower(s.name)
	return (endsInAny(name, []string{"_pass", ".pass", "-pass"}) || strings.HasSuffix(s.name, "Pass")) &&
		len(s.value) >= 8 && strings.ContainsAny(s.value, "0123456789") && !strings.ContainsAny(s.value, ":/")
}

// isKeyVariable recognises names such as STRIPE_KEY. In lower case, such a name is just as often the key of a cache or a
// column.
func isKeyVariable(name string) bool {
	return endsInAny(name, []string{"_KEY", "_TOKEN", "_PASS", "_PWD", "_SALT", "_PAT"}) && !containsAny(name, []string{"PUBLIC", "PUBLISHABLE", "CACHE"})
}

func isTokenName(name string) bool {
	return name == "auth" || name == "authorization" || name == "bearer" || name == "jwt" || name == "cookie" || name == "pass" || strings.HasSuffix(name, "token") && !containsAny(name, []string{"page", "next", "csrf", "continuation", "public", "sync"})
}

// isDistinct reports whether a value is unlikely to appear in other text by chance, as a word or a number would.
func isDistinct(value string) bool {
	if len(value) < scrub.Shortest || isPlaceholder(value) {
		return false
	}
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	switch lower := strings.ToLower(value); {
	case strings.Trim(lower, "0123456789.-:^~") == "":
		return len(value) >= 12
	case strings.Trim(lower, alphabet+"_-. ") == "":
		return len(value) >= 12 && !slices.Contains([]string{"administrator", "authorization", "authentication"}, lower)
	}
	return strings.ContainsAny(strings.ToLower(value), alphabet) && strings.ContainsFunc(value, func(r rune) bool { return r < 'A' || r > 'z' && r < 0x80 })
}

// isPlaceholder reports whether a value only says where the real one is, or that there is none yet.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	return containsAny(lower, []string{"${", "$(", "{{", "xxxx", "****", "your_", "your-", "changeme", "change_me", "change-me", "placeholder", "redacted", "process.env", "-----", "->", "(?"}) ||
		strings.HasSuffix(value, "(") ||
		slices.ContainsFunc([]string{"<", "%", "{", "[", "~/", "./", "../", "var.", "local.", "op://", "env(", "enc["}, func(start string) bool { return strings.HasPrefix(lower, start) }) ||
		strings.HasPrefix(value, "$") && value == strings.ToUpper(value) || strings.HasPrefix(value, "/") && !scrub.LooksRandom(value)
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r |= 0x20; 'a' <= r && r <= 'z' {
			return r
		}
		return -1
	}, name)
}

func endsInAny(text string, ends []string) bool {
	return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(text, end) })
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// settings reads NAME=value, "name": "value", name => 'value', <name>value, define('NAME', 'value') and key="name" value="value".
func settings(text []byte) iter.Seq[setting] {
	return func(yield func(setting) bool) {
		for at, b := range text {
			if b != '=' && b != ':' && b != '>' && b != ',' {
				continue
			}
			before := bytes.TrimRight(bytes.TrimSuffix(text[max(0, at-100):at], []byte(`" value`)), " \t\"']")
			from := len(before)
			for from > 0 && inName(before[from-1]) {
				from--
			}
			if len(before)-from < 2 || b == ',' && !bytes.HasSuffix(bytes.TrimRight(before[:from], `"' `), []byte("(")) {
				continue
			}
			s := setting{name: string(before[from:])}
			end := at + 1 + s.readValue(text[at+1:min(len(text), at+longestValue)])
			if s.text = text[max(0, at-100)+from : end]; s.value != "" && !yield(s) {
				return
			}
		}
	}
}

func inName(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}

// readValue returns where the value ends.
func (s *setting) readValue(text []byte) int {
	rest := bytes.TrimLeft(text, "=> \t")
	if len(rest) == 0 || rest[0] == '{' || rest[0] == '[' {
		return 0
	}
	stops := " \t\r\n<\","
	if s.quoted = rest[0] == '"' || rest[0] == '\''; s.quoted {
		stops, rest = string(rest[:1])+"\r\n", rest[1:]
	}
	rest = bytes.TrimPrefix(bytes.TrimPrefix(rest, []byte("Bearer ")), []byte("Basic "))
	length := bytes.IndexAny(rest, stops)
	if length < 0 {
		length = len(rest)
	}
	s.value = strings.TrimSuffix(string(rest[:length]), ";")
	return len(text) - len(rest) + length
}
