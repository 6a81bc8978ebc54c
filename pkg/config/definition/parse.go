package definition

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/memsize"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
)

// The defaults of a definition.
const (
	DefaultProcesses = 512
	DefaultRAM       = 4 * units.GB
	DefaultHistory   = 256_000
)

// kind is a set of the kinds of file.
type kind int

const (
	inSpore kind = 1 << iota
	inPrecursor
	inBoth = inSpore | inPrecursor
)

// field is one key of the frontmatter.
type field struct {
	key string
	// example is a good value, shown in errors. The key takes a list if it starts with [.
	example      string
	in, required kind
	mayBeEmpty   bool
	set          func(values []string) error
	// check, if set, runs after every field has been read. It runs only if the file has this field.
	check func() error
}

// fields lists every key. Each feature lists its keys in its own file, and adds one line here.
func (d *Definition) fields(document *frontmatter.Document) []field {
	return slices.Concat(
		d.coreFields(),
		d.limitFields(),
		d.grantFields(),
		d.mcpFields(),
		d.pluginFields(),
		d.projectFields(),
		d.scheduleFields(),
		d.jobFields(),
		d.approvalFields(),
		d.cellFields(),
		d.reachFields(document),
		d.agentFields(document),
		d.memoryFields(document),
		d.enzymeFields(document),
	)
}

// Load reads a spore.cmk.
func Load(path string) (*Definition, error) {
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	d, err := Parse(path, text)
	if err == nil {
		d.Text = string(text)
	}
	return d, err
}

// Parse reads the text of a spore.cmk. The name is the file's, for errors.
func Parse(name string, text []byte) (*Definition, error) {
	return parse(name, text, inSpore)
}

// ParsePrecursor reads a sub-agent's definition, whose name field must match its file's name. Fields that only a spore may set
// keep their defaults.
func ParsePrecursor(name string, text []byte) (*Definition, error) {
	return parse(name, text, inPrecursor)
}

// ParseTemplate is Parse for a spore.cmk whose name and model may still have to be filled in.
func ParseTemplate(name string, text []byte) (*Definition, error) {
	return parse(name, text, inSpore, "name", "model")
}

func parse(name string, text []byte, as kind, optional ...string) (*Definition, error) {
	document, err := frontmatter.Parse(name, text)
	if err != nil {
		return nil, err
	}
	d := &Definition{Body: document.Body, Tools: []string{}, Processes: DefaultProcesses, History: DefaultHistory}
	d.Keep.Bytes = DefaultKeep
	if as == inPrecursor {
		d.Processes = 0 // Beneath sets this and RAM
	}
	fields := d.fields(document)
	var rules []frontmatter.Rule
	for _, f := range fields {
		if f.in&as != 0 {
			required := f.required&as != 0 && !slices.Contains(optional, f.key)
			rules = append(rules, frontmatter.Rule{Key: f.key, Example: f.example, Required: required, MayBeEmpty: f.mayBeEmpty, Set: f.set})
		}
	}
	if err := refuseMisplaced(document, fields, rules, as); err != nil {
		return nil, err
	}
	if err := document.Apply(rules); err != nil {
		return nil, err
	}
	if as == inSpore && d.RAM == 0 {
		d.fitRAM(memsize.Total())
	}
	for _, f := range fields {
		if written, ok := document.Field(f.key); ok && f.in&as != 0 && f.check != nil {
			if err := f.check(); err != nil {
				return nil, document.Errorf(written.Line, "%s: %v", f.key, err)
			}
		}
	}
	if file := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)); as == inPrecursor && d.Name != file {
		return nil, document.Errorf(document.Line("name"), "the name %.80q is not the file's", d.Name).Hint("write name: %s", file)
	}
	if d.Body == "" {
		return nil, document.Errorf(document.Line(""), "nothing follows the fields").
			Hint("say who the agent is after this line, as in: You are a careful assistant")
	}
	return d, nil
}

// refuseMisplaced explains a key that is real, but belongs to the other kind of file.
func refuseMisplaced(document *frontmatter.Document, fields []field, rules []frontmatter.Rule, as kind) error {
	other := "a precursor"
	if as == inPrecursor {
		other = "a spore"
	}
	for _, f := range fields {
		written, ok := document.Field(f.key)
		if ok && !slices.ContainsFunc(rules, func(rule frontmatter.Rule) bool { return rule.Key == f.key }) {
			return document.Errorf(written.Line, "only %s has %s", other, f.key).Hint("remove the line")
		}
	}
	return nil
}
