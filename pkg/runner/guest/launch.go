package guest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/protocol"
)

// What an agent is told of a model whose limits are not known. An agent reserves the output limit in its window, so that limit is
// at most a quarter of the window.
const assumedWindow, assumedOutput = 128_000, 32_000

// Values are what a template's variables stand for in one run.
type Values struct {
	// Origin is the broker's address inside the sandbox, and Key is the placeholder that the broker accepts.
	Origin, Key string
	Route       protocol.Route
	// State is the agent's own directory.
	State string
	// Identity is the definition's body with spore's own paragraphs, and IdentityFile holds it.
	Identity, IdentityFile string
}

// Launch is a template with its variables filled in.
type Launch struct {
	Command, Resume, Env []string
	// Config is a path within State, or empty, and Text is what to put there.
	Config, Text string
}

func (v Values) variables(api string) map[string]string {
	window := cmp.Or(v.Route.Price.Window, assumedWindow)
	return map[string]string{
		"origin": v.Origin, "url": v.Origin + "/v1", "key": v.Key, "model": v.Route.ID, "api": api, "state": v.State,
		// Anthropic's own clients add /v1 themselves.
		"base":     v.Origin + map[bool]string{false: "/v1"}[v.Route.API == protocol.Messages],
		"window":   strconv.FormatInt(window, 10),
		"output":   strconv.FormatInt(cmp.Or(v.Route.Price.MaxOutput, min(assumedOutput, window/4)), 10),
		"input":    map[bool]string{false: "image", true: "text"}[v.Route.Price.NoImages],
		"identity": v.Identity, "identity-file": v.IdentityFile,
	}
}

// checkVariables refuses a $(word) that names no variable. A $(...) with a space in it is a shell's command, and is left alone.
func checkVariables(texts ...string) error {
	known := slices.Sorted(maps.Keys(Values{}.variables("")))
	for _, rest := range strings.Split(strings.Join(texts, " "), "$(")[1:] {
		if name, _, closed := strings.Cut(rest, ")"); closed && !strings.Contains(name, " ") && !slices.Contains(known, name) {
			return fmt.Errorf("there is no variable $(%.40s); %s", name, suggest.Hint(name, known))
		}
	}
	return nil
}

// Fill replaces each $(variable), once. In the file, a value is escaped to stand within a JSON, TOML or YAML string.
func (t *Template) Fill(v Values) Launch {
	var bare, escaped []string
	for name, value := range v.variables(t.apiNames[v.Route.API]) {
		quoted, _ := json.Marshal(value)
		bare = append(bare, "$("+name+")", value)
		escaped = append(escaped, "$("+name+")", strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "\x7f", `\u007f`))
	}
	replacer := strings.NewReplacer(bare...)
	each := func(words []string) (filled []string) {
		for _, word := range words {
			filled = append(filled, replacer.Replace(word))
		}
		return filled
	}
	return Launch{each(t.command), each(t.resume), each(t.env), t.config, strings.NewReplacer(escaped...).Replace(t.body) + "\n"}
}

// TakesIdentity reports whether the template has a place for the system prompt. If not, the system prompt has to go in the
// message.
func (t *Template) TakesIdentity() bool {
	return slices.ContainsFunc(slices.Concat(t.command, t.env, []string{t.body}), func(text string) bool { return strings.Contains(text, "$(identity") })
}
