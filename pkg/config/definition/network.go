package definition

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// Reach is what an agent may use outside its sandbox.
type Reach struct {
	// Network is nil where there is no such field.
	Network netrule.List `json:"network,omitzero"`
	Secrets []string     `json:"secrets,omitempty"`
	Sources []string     `json:"sources,omitempty"`
	// Sockets are the Unix sockets in lent directories that the agent may connect to. Each path is absolute, or starts with ~.
	Sockets []string `json:"sockets,omitempty"`
	// Ports are the ports on which the user can connect to a server that the agent starts.
	Ports []uint16 `json:"ports,omitempty"`
	// Capture lists the hosts whose requests and replies are recorded in full.
	Capture []netrule.Pattern `json:"capture,omitempty"`
	// Pinned maps source.parameter to the only values that it may have.
	Pinned map[string][]string `json:"pinned,omitempty"`
}

// Rules returns the network rules in force. With no network field, a sandbox reaches nothing. Without namespaces, nothing can
// be blocked.
func (r Reach) Rules(contained bool) netrule.List {
	if r.Network == nil && !contained {
		return netrule.Open()
	}
	return r.Network
}

// parsePort leaves out the ports below 1024, which belong to the machine's own services.
func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port < 1024 {
		return 0, fault.New(fault.BadDefinition, "%.40q is not a number from 1024 to 65535", text)
	}
	return uint16(port), nil
}

// reachFields needs the document, since each source that it lists brings keys of its own.
func (d *Definition) reachFields(document *frontmatter.Document) []field {
	r := &d.Reach
	fields := []field{
		{key: "network", example: "[github.com, *.example.org GET HEAD, db.lan:5432]", in: inBoth, set: func(items []string) (err error) {
			r.Network, err = netrule.ParseList(items)
			return err
		}},
		{key: "sockets", example: "[~/src/app/tmp/dev.sock]", in: inSpore, set: frontmatter.Each(&r.Sockets, frontmatter.Text)},
		{key: "ports", example: "[3000, 5173]", in: inSpore, set: frontmatter.Each(&r.Ports, parsePort)},
		{key: "capture", example: "[api.example.com]", in: inSpore, set: frontmatter.Each(&r.Capture, netrule.ParsePattern)},
		{key: "secrets", example: "[github]", in: inBoth, set: frontmatter.Each(&r.Secrets, frontmatter.Text)},
		{key: "sources", example: "[search]", in: inBoth, set: frontmatter.Each(&r.Sources, frontmatter.Text)},
	}
	sources, _ := document.Field("sources")
	for _, written := range document.Fields {
		if source, parameter, _ := strings.Cut(written.Key, "."); parameter != "" && slices.Contains(sources.Values, source) {
			fields = append(fields, field{key: written.Key, example: "[one, another]", in: inBoth, set: func(values []string) error {
				if r.Pinned == nil {
					r.Pinned = map[string][]string{}
				}
				r.Pinned[written.Key] = values
				return nil
			}})
		}
	}
	return fields
}

// Within returns a sub-agent's reach. It fails if the sub-agent lists a secret, a source or a value that its spore does not.
// The spore's pinned values apply to the sub-agent too. Network is checked elsewhere, by netrule.Policy.Narrow.
func (r Reach) Within(spore Reach) (Reach, error) {
	subset := func(key string, wanted, given []string) error {
		for _, item := range wanted {
			if !slices.Contains(given, item) {
				return fault.New(fault.Denied, "the precursor has %.80q in %s, and its spore does not", item, key).
					Hint("a precursor cannot have more than its spore has")
			}
		}
		return nil
	}
	err := cmp.Or(subset("secrets", r.Secrets, spore.Secrets), subset("sources", r.Sources, spore.Sources))
	pinned := map[string][]string{}
	for key, given := range spore.Pinned {
		pinned[key], err = given, cmp.Or(err, subset(key, r.Pinned[key], given))
	}
	maps.Copy(pinned, r.Pinned)
	r.Pinned, r.Capture = pinned, spore.Capture
	return r, err
}

// PinnedFor maps each pinned parameter of a source to its values.
func (r Reach) PinnedFor(source string) map[string][]string {
	pinned := map[string][]string{}
	for key, values := range r.Pinned {
		if parameter, ok := strings.CutPrefix(key, source+"."); ok {
			pinned[parameter] = values
		}
	}
	return pinned
}
