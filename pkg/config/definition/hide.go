package definition

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/fault"
)

// hidePattern refuses syntax that works in a shell or a regular expression, but would match nothing in a .gitignore.
func hidePattern(item string) (string, error) {
	refuse := func(why, hint string) (string, error) {
		return "", fault.New(fault.BadDefinition, "the pattern %.200q would hide nothing, since %s", item, why).Hint("%s", hint)
	}
	pattern := strings.TrimPrefix(item, "!")
	bare := strings.NewReplacer(`\\`, "", `\{`, "", `\}`, "", `\$`, "", `\|`, "", `\^`, "").Replace(pattern)
	names := strings.Split(strings.Trim(strings.TrimPrefix(pattern, "./"), "/"), "/")
	_, malformed := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), "")
	_, escaped, _ := strings.Cut(bare, `\`)
	switch {
	case strings.ContainsAny(bare, "{}") && !strings.Contains(bare, "${"):
		return refuse("braces are not expanded", "list each form, as in [*.db, *.sqlite]; write \\{ for a brace in a name")
	case strings.Contains(bare, "$") && !strings.HasSuffix(bare, "$"):
		return refuse("variables are not expanded", "write the path out, or begin it with ~/; write \\$ for a dollar sign in a name")
	case strings.HasSuffix(bare, "$") || strings.HasPrefix(bare, "^") || strings.Contains(bare, "|"):
		return refuse("it is not read as a regular expression", "write it as in .gitignore, such as *.pem")
	case escaped != "" && unicode.IsLetter(rune(escaped[0])):
		return refuse("a backslash does not separate directories", "write / instead")
	case strings.HasPrefix(pattern, "#"):
		return refuse("# begins a comment", "write \\# instead")
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || name == "." || name == ".." }):
		return refuse("a part of its path is empty, . or ..", "write the path from the top of the grant")
	case malformed != nil:
		return refuse("a bracket is not closed, or it ends in a backslash", "write it as in .gitignore")
	}
	return item, nil
}
