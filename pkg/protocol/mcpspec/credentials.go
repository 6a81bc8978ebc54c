package mcpspec

import (
	"slices"
	"strings"
	"unicode"
)

// holdsCredential guesses from its shape whether a text contains a credential. A wrong yes costs only a question to the user.
func holdsCredential(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ';' })
	return assignsSecret(text) || slices.ContainsFunc(words, holdsLogin) || holdsToken(text)
}

func namesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "auth", "pass", "pwd", "cookie", "credential", "session", "sig"},
		func(word string) bool { return strings.Contains(name, word) })
}

// isSecretFlag reports whether a word is a flag that takes a secret as the next word.
func isSecretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && namesSecret(word)
}

// assignsSecret looks at every setting of a connection string, a query, a header, a JSON object or a command line.
func assignsSecret(text string) bool {
	const quotes = `"' `
	for i, r := range text {
		var named bool
		switch before := text[:i]; r {
		case '=':
			named = namesSecret(lastPart(before, "=;&?"))
		case ':':
			name := lastPart(strings.TrimRight(before, quotes), quotes+"=;&?:,{")
			named = namesSecret(name) && (!strings.ContainsAny(name, "./") || before != strings.TrimRight(before, quotes) || strings.HasPrefix(text[i:], ": ")) // so that host:port and image:tag do not count
		case ' ':
			named = isSecretFlag(lastPart(before, " "))
		}
		if named && isReal(strings.TrimLeft(text[i+1:], quotes)) {
			return true
		}
	}
	return false
}

// isReal reports whether a value could be a real credential. It is false for an empty value, and for a placeholder, which may
// follow a scheme such as Bearer.
func isReal(value string) bool {
	for _, scheme := range []string{"bearer ", "basic ", "token "} {
		value = strings.TrimPrefix(strings.ToLower(value), scheme)
	}
	return value != "" && !strings.HasPrefix(value, PlaceholderPrefix)
}

// holdsLogin finds scheme://login@host, user:password@host and Oracle's user/password@host.
func holdsLogin(word string) bool {
	login, host, found := strings.Cut(word, "@")
	if !found {
		return false
	}
	if _, inURL, isURL := strings.Cut(login, "://"); isURL {
		_, password, paired := strings.Cut(inURL, ":")
		return paired && isReal(password) && !strings.HasSuffix(password, "/") || !paired && isReal(inURL) && !strings.Contains(inURL, "/")
	}
	if isVersion(host) { // as in npm:name@1.2
		return false
	}
	if strings.Contains(login, ":") {
		return isReal(lastPart(login, ":/"))
	}
	user, password, _ := strings.Cut(login, "/")
	return lastPart(user, "=") != "" && !strings.Contains(user, ".") && !strings.Contains(password, "/") && isReal(password)
}

func isVersion(text string) bool {
	numbered := text != "" && strings.Trim(text, "v^~.0123456789") == "" && strings.Count(text, ".") < 3 // an IP address has three dots
	return numbered || text == "latest" || strings.HasPrefix(text, "sha256:")
}

func lastPart(text, separators string) string { return text[strings.LastIndexAny(text, separators)+1:] }

// holdsToken finds a run of characters that is too long, and too mixed, to be a word or a version.
func holdsToken(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
	return slices.ContainsFunc(words, func(word string) bool {
		mixed := strings.ContainsFunc(word, unicode.IsDigit) || word != strings.ToLower(word) && word != strings.ToUpper(word)
		return len(word) >= 16 && mixed && !strings.Contains(word, PlaceholderPrefix)
	})
}
