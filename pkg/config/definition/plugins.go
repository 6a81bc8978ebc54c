package definition

import (
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
)

func (d *Definition) pluginFields() []field {
	name := func(text string) (string, error) { return text, names.Check(text) }
	return []field{{key: "plugins", example: "[browser]", in: inSpore, set: frontmatter.Each(&d.Plugins, name)}}
}
