package definition

import (
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/record/workspace"
)

func (d *Definition) pluginFields() []field {
	name := func(text string) (string, error) { return text, workspace.CheckName(text) }
	return []field{{key: "plugins", example: "[browser]", in: inSpore, set: frontmatter.Each(&d.Plugins, name)}}
}
