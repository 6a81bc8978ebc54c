package definition

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

const (
	// OwnAgent is the agent field's name for the built-in loop.
	OwnAgent = "spore"
	// SpensOff makes spore ignore a project's .spens.config.json.
	SpensOff = "off"
)

// agentFields needs the document to tell a missing tools field from an empty one.
func (d *Definition) agentFields(document *frontmatter.Document) []field {
	return []field{
		{key: "agent", example: "codex", in: inSpore, mayBeEmpty: true, set: frontmatter.One(&d.Agent, PlainName), check: func() error {
			if d.Agent == OwnAgent {
				d.Agent, d.OwnLoop = "", true
			}
			if _, written := document.Field("tools"); d.Agent != "" && !written {
				d.Tools = slices.Clone(toolspec.Names)
			}
			if d.Agent != "" && !d.RunsCommands() {
				return errors.New("a third-party agent runs commands, so tools must have exec, to read, or wsexec, to write too")
			}
			return nil
		}},
		{key: "environment", example: "node-22", in: inSpore, mayBeEmpty: true, set: frontmatter.One(&d.Environment, PlainName)},
		{key: "spens", example: SpensOff, in: inSpore, set: frontmatter.One(&d.Spens, func(path string) (string, error) {
			if path != SpensOff && !filepath.IsAbs(path) {
				return "", errors.New("it is off, or the absolute path of a .spens.config.json")
			}
			return path, nil
		})},
	}
}

// CheckVariable refuses what an env field cannot list.
func CheckVariable(name string) error {
	_, err := variable(name)
	return err
}

// PlainName parses the name of an agent or a toolchain. The name must also be valid as a file's name.
func PlainName(name string) (string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || strings.Trim(name, letters+"._-") != "" || !strings.Contains(letters, name[:1]) {
		return "", fmt.Errorf("%.80q is not a name: write letters, digits, dots and dashes, such as node-22", name)
	}
	return name, nil
}
