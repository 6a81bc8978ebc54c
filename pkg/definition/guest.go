package definition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/frontmatter"
	"github.com/spore/spore/pkg/toolspec"
)

// guestFields needs the document to tell a missing tools field from an empty one.
func (d *Definition) guestFields(document *frontmatter.Document) []field {
	return []field{
		{key: "agent", example: "codex", in: inSpore, mayBeEmpty: true, set: frontmatter.One(&d.Agent, PlainName), check: func() error {
			if _, written := document.Field("tools"); d.Agent != "" && !written {
				d.Tools = slices.Clone(toolspec.Names)
			}
			if d.Agent != "" && !slices.Contains(d.Tools, toolspec.Exec) && !slices.Contains(d.Tools, toolspec.WsExec) {
				return errors.New("a third-party agent runs commands, so tools must have exec, to read, or wsexec, to write too")
			}
			return nil
		}},
		{key: "environment", example: "node-22", in: inSpore, mayBeEmpty: true, set: frontmatter.One(&d.Environment, PlainName)},
	}
}

// PlainName is the parser of the name of an agent or an environment, which is also the name of a file.
func PlainName(name string) (string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || strings.Trim(name, letters+"._-") != "" || !strings.Contains(letters, name[:1]) {
		return "", fmt.Errorf("%.80q is not a name: write letters, digits, dots and dashes, such as node-22", name)
	}
	return name, nil
}
