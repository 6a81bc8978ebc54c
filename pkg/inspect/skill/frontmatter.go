package skill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spore/spore/pkg/base/plain"
)

// opensField matches a line that ends the field before it: a key, or a comment.
var opensField = regexp.MustCompile(`^(#|["']?[\w.-]+["']?[ \t]*:(\s|$))`)

// parse reads the frontmatter. A skill with no name keeps its folder's.
func (s *entry) parse(head string) error {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(head), "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if first < 0 || !isFence(lines[first]) {
		return errors.New("it does not open with a --- line")
	}
	length := slices.IndexFunc(lines[first+1:], isFence)
	if length < 0 {
		return fmt.Errorf("no --- line closes its frontmatter within %d KB", maxHead>>10)
	}
	lines[first], lines = "", lines[:first+1+length] // errors keep the file's line numbers
	name, badName := field(lines, "name")
	description, err := field(lines, "description")
	if err := cmp.Or(badName, err); err != nil {
		return err
	}
	if s.Description = plain.Line(description, maxDescription); s.Description == "" {
		return errors.New("its frontmatter has no description")
	}
	s.Name = cmp.Or(plain.Line(name, maxName), s.Name)
	return nil
}

// field reads one value, whatever is wrong with the others. Much frontmatter only looks like YAML,
// so a value that is not properly quoted or a block is taken as it is written.
func field(lines []string, key string) (string, error) {
	opens := func(line string) bool { return strings.HasPrefix(line, key+":") }
	value := scalar(lines, key)
	start := slices.IndexFunc(lines, opens)
	if start < 0 {
		return textOf(value), nil
	}
	rest := lines[start+1:]
	if again := slices.IndexFunc(rest, opens); again >= 0 {
		return "", fmt.Errorf("line %d: it has a second %s", start+again+2, key)
	}
	own := lines[start:]
	if length := slices.IndexFunc(rest, opensField.MatchString); length >= 0 {
		own = own[:1+length]
	}
	// In prose, what YAML would drop as a comment, a tag or an anchor is part of the sentence.
	const delimited = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	if value = cmp.Or(value, scalar(own, key)); value != nil && (key == "name" || value.Style&delimited != 0 || value.Alias != nil || textOf(value) == "") {
		return textOf(value), nil
	}
	return strings.Join(own, " ")[len(key)+1:], nil
}

// scalar finds a key's text in the syntax tree, if the lines are YAML. It avoids decoding, which compares every pair of keys
// and keeps an error for each duplicate. That can take gigabytes for one small file.
func scalar(lines []string, key string) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if pair[0].Value == key && cmp.Or(pair[1].Alias, pair[1]).Kind == yaml.ScalarNode {
			return pair[1]
		}
	}
	return nil
}

func textOf(value *yaml.Node) string {
	if value == nil || value.ShortTag() == "!!null" {
		return ""
	}
	return cmp.Or(value.Alias, value).Value
}
