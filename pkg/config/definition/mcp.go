package definition

import "github.com/spore/spore/pkg/base/frontmatter"

func (d *Definition) mcpFields() []field {
	return []field{{key: "mcp", example: "[docs]", in: inSpore, set: frontmatter.Each(&d.MCP, frontmatter.Text)}}
}
