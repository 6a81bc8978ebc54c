// Package credential finds credentials in the content of a file.
//
//	found := credential.Tokens(content)
//
// Tokens are recognised by their form, wherever they appear. Settings are recognised by their name. No pattern is compiled
// until a text needs it, so linking the package adds no start-up time.
package credential

//go:generate go run ./gen rules.go

import (
	"bytes"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
)

// rule is one of gitleaks's rules. Its pattern is tried only near one of its keywords, which are listed one to a line.
type rule struct {
	name, pattern string
	group         int
	entropy       float64
	keywords      string
}

var compiled [len(rules)]struct {
	sync.Once
	*regexp.Regexp
}

type keyword struct {
	text string
	rule int
}

// keywords are filed under their first two bytes.
var keywords = sync.OnceValue(func() *[1 << 10][]keyword {
	var filed [1 << 10][]keyword
	for i := range rules {
		for text := range strings.SplitSeq(rules[i].keywords, "\n") {
			filed[drawer(text[0], text[1])] = append(filed[drawer(text[0], text[1])], keyword{text, i})
		}
	}
	return &filed
})

func drawer(first, second byte) int { return int(first&31)<<5 | int(second&31) }

// Tokens returns the providers' tokens, the lines of private keys and the passwords of URLs in a text.
func Tokens(text []byte) []string {
	const lead = 60
	found := slices.Concat(privateKeys(text), urlPasswords(text))
	// Only a long word with a digit or a capital in it is worth a look.
	for from, to := range longWords(text) {
		if slices.ContainsFunc(text[from:to], func(b byte) bool { return '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' }) {
			start := max(0, from-lead)
			start += bytes.LastIndexByte(text[start:from], '\n') + 1
			found = append(found, matchRules(text[start:min(to, from+longestValue)])...)
		}
	}
	return found
}

// longWords yields the start and the end of each word that is long enough to be a token.
// It looks backwards from where such a word would end, and so skips most bytes of ordinary text.
func longWords(text []byte) iter.Seq2[int, int] {
	const shortest = 16
	return func(yield func(from, to int) bool) {
		for from := 0; from+shortest <= len(text); {
			gap := from + shortest - 1
			for gap >= from && inToken[text[gap]] {
				gap--
			}
			if gap < from {
				for gap = from + shortest; gap < len(text) && inToken[text[gap]]; {
					gap++
				}
				if !yield(from, gap) {
					return
				}
			}
			from = gap + 1
		}
	}
}

var inToken = func() (table [256]bool) {
	for b := byte('!'); b <= '~'; b++ {
		table[b] = strings.IndexByte("\"'`,;\\<>()", b) < 0
	}
	return table
}()

func matchRules(text []byte) (found []string) {
	var tried [len(rules)]bool
	lower, filed := bytes.ToLower(text), keywords()
	for at := 0; at+1 < len(lower); at++ {
		for _, word := range filed[drawer(lower[at], lower[at+1])] {
			if end := at + len(word.text); tried[word.rule] || end > len(lower) || string(lower[at:end]) != word.text {
				continue
			}
			tried[word.rule] = true
			found = append(found, matchRule(word.rule, text)...)
		}
	}
	return found
}

func matchRule(index int, text []byte) (found []string) {
	r, pattern := &rules[index], &compiled[index]
	pattern.Do(func() { pattern.Regexp = regexp.MustCompile(r.pattern) })
	for _, groups := range pattern.FindAllSubmatch(text, -1) {
		value := groups[r.group]
		if r.group == 0 && len(groups) > 1 && len(groups[1]) >= 12 { // a shorter group is only a part of the token
			value = groups[1]
		}
		// Vault's old tokens begin with "s.", and so do many expressions in code.
		generated := scrub.LooksRandom(string(value)) || bytes.ContainsAny(value, "0123456789") && !bytes.HasPrefix(value, []byte("s."))
		if generated && entropy(value) > r.entropy && !isPlaceholder(string(value)) {
			found = append(found, string(value))
		}
	}
	return found
}

// entropy is Shannon's, in bits a byte.
func entropy(value []byte) (bits float64) {
	var counts [256]int
	for _, b := range value {
		counts[b]++
	}
	for _, count := range counts {
		if share := float64(count) / float64(len(value)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// privateKeys returns the lines of base64 that follow the opening of a private key, also within a JSON string.
func privateKeys(text []byte) (lines []string) {
	for _, opening := range []string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: ", "Static key V1-----"} {
		parts := bytes.Split(text, []byte(opening))
		for _, part := range parts[1:] {
			body, _, _ := bytes.Cut(part, []byte("-----"))
			if bytes.HasPrefix(part[len(body):], []byte("-----BEGIN")) || len(body) == len(part) && opening[len(opening)-1] == '-' {
				continue // that was the end of a key, or only a mention
			}
			for line := range strings.FieldsSeq(strings.NewReplacer(`\n`, " ", `\r`, " ", `"`, " ").Replace(string(body))) {
				if len(line) >= 20 && strings.Trim(line, base64Digits) == "" {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

func urlPasswords(text []byte) (found []string) {
	for {
		var more bool
		if _, text, more = bytes.Cut(text, []byte("://")); !more {
			return found
		}
		authority := text
		if end := bytes.IndexAny(text, "/ \t\r\n\"'"); end >= 0 {
			authority = text[:end]
		}
		login := authority[:max(0, bytes.LastIndexByte(authority, '@'))]
		if _, password, _ := strings.Cut(string(login), ":"); isDistinct(password) {
			found = append(found, password)
		}
	}
}
