package definition

import "github.com/spore/spore/pkg/base/frontmatter"

func (d *Definition) projectFields() []field {
	return []field{{key: "project", example: "read", in: inSpore, set: func(values []string) error {
		access, err := frontmatter.OneOf[string]("read", "write")(values[0])
		d.ReadsProject = access == "read"
		return err
	}}}
}
