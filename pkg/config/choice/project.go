package choice

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// LendProject adds root to a definition as the lent directory "here". It goes under reads if the definition says `project:
// read`, and under writes otherwise.
func LendProject(file string, text []byte, root string) ([]byte, error) {
	template, err := definition.Parse(file, text)
	if err != nil {
		return nil, err
	}
	key, others := "writes", template.Writes
	if template.ReadsProject {
		key, others = "reads", template.Reads
	}
	grants := []string{definition.Here + "=" + root}
	for _, grant := range others {
		if grant.Name != definition.Here {
			grants = append(grants, grant.Name+"="+grant.Path)
		}
	}
	if text, err = frontmatter.SetList(file, text, key, grants); err != nil {
		return nil, err
	}
	made, err := definition.Parse(file, text)
	if err == nil && !slices.Contains(made.All(), definition.Grant{Name: definition.Here, Path: root}) {
		err = fault.New(fault.BadGrant, "cannot lend %q: its name ends in a space", root).Hint("rename it")
	}
	return text, err
}

// lendToOtherDefinition lends root to a definition that is not the project's own.
func lendToOtherDefinition(file string, text []byte, root string) ([]byte, error) {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(file))
	target, _ := filepath.EvalSymlinks(file)
	for _, path := range []string{file, filepath.Join(parent, filepath.Base(file)), target} {
		within, _ := filepath.Rel(root, path)
		if sandbox.Within(path, root) && !strings.HasPrefix(within, ".spore/") && !strings.HasPrefix(within, ".spore.") {
			return nil, fault.New(fault.Denied, "the agent could rewrite %s, and with it its own limits", file).Hint("keep it in the project's .spore/, or outside the project")
		}
	}
	return LendProject(file, text, root)
}
