package view

import (
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
)

// returns turns carriage returns into newlines, so that each state of a progress bar gets a line of its own.
var returns = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readable is a message or an output as the page shows it.
func readable(text, phrase string) string {
	return cutAround(plain.Text(returns.Replace(text)), phrase, maxText)
}

// cutAround cuts a text to limit characters. It keeps the start or, if the phrase comes later, the part around the phrase.
func cutAround(text, phrase string, limit int) string {
	const rest = "which the command line shows"
	before := ""
	if phrase != "" && len(text) > limit && !containsPhrase(plain.Head(text, limit), phrase) && containsPhrase(text, phrase) {
		end := sort.Search(len(text), func(n int) bool { return containsPhrase(text[:n], phrase) })
		start := end - len(plain.Tail(text[:end], limit/2))
		before, text = fmt.Sprintf("… %s, %s\n", short.Bytes(int64(start)), rest), text[start:]
	}
	if head := plain.Head(text, limit); len(head) < len(text) {
		text = fmt.Sprintf("%s\n… and %s more, %s", head, short.Bytes(int64(len(text)-len(head))), rest)
	}
	return before + text
}

// readableArgs puts each argument of a call on a line. It keeps their order, repeated names and every digit. Text that is
// not a JSON object is left as it is.
func readableArgs(args, phrase string) string {
	if object := gjson.Parse(args); json.Valid([]byte(args)) && object.IsObject() {
		var lines []string
		for name, value := range object.ForEach {
			if value.Type == gjson.String {
				value.Raw = value.Str
			}
			lines = append(lines, name.Str+": "+value.Raw)
		}
		args = strings.Join(lines, "\n")
	}
	return cutAround(args, phrase, maxText)
}

// valuesOf gives the names and values in a call's arguments, without the escapes of JSON.
func valuesOf(args string) string {
	if !json.Valid([]byte(args)) {
		return args
	}
	var values strings.Builder
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		fmt.Fprint(&values, token, " ")
	}
	return values.String()
}

// phraseOf normalises a typed phrase for find.
func phraseOf(typed string) string { return fold(collapseSpaces(typed)) }

func containsPhrase(text, phrase string) bool {
	_, ok := find(text, phrase)
	return ok
}

// find looks for a phrase in the text as it is shown. It then looks inside the escape sequences, where a command could hide
// text.
func find(text, phrase string) (found [3]string, ok bool) {
	forms := []string{text}
	if strings.Contains(text, "\x1b") {
		forms = []string{plain.Text(returns.Replace(text)), strings.ReplaceAll(text, "\x1b", `\x1b`)}
	}
	for _, form := range forms {
		form = collapseSpaces(form)
		if folded := fold(form); strings.Contains(folded, phrase) {
			return excerpt(form, folded, phrase), true
		}
	}
	return found, false
}

// collapseSpaces lets a phrase on one line match text that spans several.
func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// fold folds case. It maps each character to exactly one, so that character positions in the result match those in the text.
func fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

func excerpt(text, folded, phrase string) [3]string {
	ahead, _, _ := strings.Cut(folded, phrase)
	before := plain.Head(text, utf8.RuneCountInString(ahead))
	match := plain.Head(text[len(before):], utf8.RuneCountInString(phrase))
	after := text[len(before)+len(match):]
	if part := plain.Tail(before, margin); part != before {
		before = "…" + part
	}
	if part := plain.Head(after, 2*margin); part != after {
		after = part + "…"
	}
	return [3]string{plain.Text(before), plain.Text(match), plain.Text(after)}
}
