// Package secrecy finds the secrets in files that are about to be shared, as in a repository or a backup.
package secrecy

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/inspect/credential"
)

// Mask is the text that replaces a secret.
const Mask = "REDACTED"

// Finder knows this machine's own secrets.
type Finder struct{ known []string }

// NewFinder reads the secrets from the configuration.
func NewFinder(cfg *config.Config) Finder { return Finder{cfg.SecretValues()} }

// Known returns those of this machine's secrets that occur in a text.
func (f Finder) Known(text []byte) []string {
	return slices.DeleteFunc(slices.Clone(f.known), func(secret string) bool { return !bytes.Contains(text, []byte(secret)) })
}

// In is like Known, and also returns anything that looks like a service's token.
func (f Finder) In(text []byte) []string { return append(f.Known(text), credential.Tokens(text)...) }

var authorization = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:Bearer|Basic) +([^\s"$]{8,})"`) })

// InSettings is like In, and also returns the values of settings with names such as password.
func (f Finder) InSettings(text []byte) []string {
	found := append(f.In(text), credential.Values(text)...)
	for _, match := range authorization().FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

// InURL returns the parts of a URL that look like a token. Whoever has such a URL can post to it.
func InURL(address string) []string {
	const shortest = 16
	_, rest, isURL := strings.Cut(address, "://")
	if _, rest, _ = strings.Cut(rest, "/"); !isURL {
		return nil
	}
	parts := strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortest || !scrub.LooksRandom(part) })
}

// SecretURLs returns the URLs in a text for which InURL finds a token.
func SecretURLs(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',[]", r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(InURL(word)) == 0 })
}

// InURLs is InURL for every URL in a text.
func InURLs(text string) (tokens []string) {
	for _, url := range SecretURLs(text) {
		tokens = append(tokens, InURL(url)...)
	}
	return tokens
}

// Hide replaces the secrets with Mask. It takes the longest first, because one may contain another.
func Hide(text []byte, secrets []string) []byte {
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		text = bytes.ReplaceAll(text, []byte(secret), []byte(Mask))
	}
	return text
}
