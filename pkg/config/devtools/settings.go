package devtools

import (
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/textfile"
)

// CopyMark is in the first line of a copy. A file without it is the agent's own, and is left alone.
const CopyMark = "spore copies this from the user's settings at each turn. Delete this line to keep your changes."

const maxSettings = 1 << 20

var (
	userInURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(https?://)[^/\s"']*@|(://[^/\s"':@]*):[^/\s"']*(@)`)
	})
	credential = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(token|passw(or)?d|passphrase|secret|credentials?|api[-_]?key|_auth)["']?\s*=|://\S*\?`)
	})
)

// WithoutCredentials takes the user and the password out of each URL in a value. The value is not safe if it assigns a credential,
// or if a URL has a query.
func WithoutCredentials(value string) (_ string, safe bool) {
	if strings.Contains(value, "@") {
		value = userInURL().ReplaceAllString(value, "$1$2$3")
	}
	return value, !strings.Contains(value, "=") || !credential().MatchString(value)
}

// copy returns the text for the spore's home, and adds all the file's settings to values.
func (f settingsFile) copy(from string, values map[string]string) (string, error) {
	text, err := textfile.Read(from, maxSettings)
	if err != nil {
		return "", err
	}
	whole, keys := strings.TrimPrefix(string(text), "\ufeff"), strings.Fields(f.keys)
	if path.Ext(from) != ".xml" {
		return "# " + CopyMark + "\n" + keepLines(statements(whole, path.Ext(from)), keys, values), nil
	}
	kept, err := keepElements(whole, keys, values)
	if err != nil {
		return "", err
	}
	return "<!-- " + CopyMark + " -->\n" + kept, nil
}

// keepLines filters INI, TOML, YAML or properties. In each, a setting is a line that begins with its key, and its continuation.
func keepLines(statements, keys []string, values map[string]string) string {
	var kept strings.Builder
	var section, header string
	for _, statement := range statements {
		if strings.HasPrefix(statement, "[") {
			name, _, _ := strings.Cut(statement, "]")
			section, header = unquoted.Replace(strings.Trim(name, "[ "))+".", statement[:strings.LastIndexByte(statement, ']')+1]+"\n"
			continue
		}
		key, value := cutKey(statement)
		values[section+key] = value
		statement, safe := WithoutCredentials(statement)
		if safe && slices.ContainsFunc(keys, func(pattern string) bool {
			matches, _ := path.Match(pattern, section+key)
			return matches
		}) {
			kept.WriteString(header + statement + "\n")
			header = ""
		}
	}
	return kept.String()
}

var unquoted = strings.NewReplacer(`"`, "", "'", "")

func cutKey(statement string) (key, value string) {
	end := strings.IndexAny(statement, "= \t\n")
	if end < 0 {
		end = len(statement)
	}
	return strings.TrimSuffix(unquoted.Replace(statement[:end]), ":"), unquoted.Replace(strings.TrimLeft(statement[end:], "= \t"))
}

// statements splits a file into settings. It leaves out comments, which often contain old credentials. A line continues the
// previous one inside brackets. For pip and in YAML, it also does so if it is indented further.
func statements(text, extension string) (all []string) {
	depth, margin := 0, 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		bare := strings.TrimLeft(line, " \t")
		if bare == "" || bare[0] == '#' || bare[0] == ';' {
			continue
		}
		indent := len(line) - len(bare)
		continues := depth > 0 && extension == ".toml" || len(all) > 0 && (extension == ".conf" || extension == ".yml") && indent > margin && all[len(all)-1][0] != '['
		if bare, depth = withoutComment(bare, depth); continues {
			all[len(all)-1] += "\n" + line[:indent] + bare
		} else {
			all, margin = append(all, bare), indent
		}
	}
	return all
}

// withoutComment also counts the brackets that stay open.
func withoutComment(line string, depth int) (string, int) {
	var quote rune
	for i, r := range line {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth = max(depth-1, 0)
		case (r == '#' || r == ';') && i > 0 && (line[i-1] == ' ' || line[i-1] == '\t'):
			return strings.TrimRight(line[:i], " \t"), depth
		}
	}
	return line, depth
}

// keepElements filters XML. A key is the path of an element from below the top one.
func keepElements(text string, keys []string, values map[string]string) (string, error) {
	var kept strings.Builder
	var open []string
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // ids and URLs are ASCII
	at := func() string { return strings.Join(open[min(1, len(open)):], ".") }
	within := func(key string) bool { return strings.HasPrefix(at()+".", key+".") }
	leadsTo := func(key string) bool { return len(open) == 1 || within(key) || strings.HasPrefix(key, at()+".") }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return kept.String() + "\n", nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if open = append(open, token.Name.Local); slices.ContainsFunc(keys, leadsTo) {
				kept.WriteString("<" + token.Name.Local + ">")
			}
		case xml.EndElement:
			if slices.ContainsFunc(keys, leadsTo) {
				kept.WriteString("</" + token.Name.Local + ">")
			}
			open = open[:len(open)-1]
		case xml.CharData:
			values[at()] = strings.Replace(strings.TrimSpace(string(token)), "${user.home}", "~", 1)
			if value, safe := WithoutCredentials(string(token)); safe && slices.ContainsFunc(keys, within) {
				_ = xml.EscapeText(&kept, []byte(strings.TrimSpace(value)))
			}
		}
	}
}
