package config

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/source"
)

// The kinds of a plugin's setting.
const (
	TextSetting = "text"
	// PortSetting also lets the spore reach that port of this machine.
	PortSetting = "port"
)

// Manifest is a plugin.json.
type Manifest struct {
	Description string `json:"description"`
	Version     string `json:"version,omitempty"`
	// Programs maps a variable to a file of the plugin, and Env to a text with placeholders.
	Programs map[string]string `json:"programs,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	// Settings maps a name to its kind.
	Settings map[string]string `json:"settings,omitempty"`
	Sources  []PluginSource    `json:"sources,omitempty"`
	// Network is added to the rules of each spore that has the plugin.
	Network netrule.List `json:"network,omitempty"`
	// Reference is a file of the plugin, and Precursors a directory.
	Reference  string `json:"reference,omitempty"`
	Precursors string `json:"precursors,omitempty"`
	// Contain says that the plugin is safe only in a sandbox with namespaces.
	Contain bool `json:"contain,omitempty"`
}

// PluginSource is a source as a manifest has it, with no variable filled in.
type PluginSource struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// Keys names the variables whose values are sent to the source.
	Keys []string `json:"keys,omitempty"`

	entry member
}

// ParseManifest parses a plugin.json. It makes every check that needs no other file.
func ParseManifest(path string, text []byte) (m Manifest, err error) {
	members, err := parseFile(path, text)
	if failure := fault.From(err, fault.BadPlugin); failure != nil {
		return m, fault.New(fault.BadPlugin, "%s", failure.Message).Hint("%s", failure.Next)
	}
	for _, field := range members {
		if failure := fault.From(m.set(field), fault.BadPlugin); failure != nil {
			return m, fault.New(fault.BadPlugin, "%s:%d: %.40s: %s", path, field.line, field.key, failure.Message).Hint("%s", failure.Next)
		}
	}
	if m.Description == "" {
		return m, fault.New(fault.BadPlugin, "%s has no description", path).Hint(`add "description": "what it does, in a line"`)
	}
	return m, nil
}

func (m *Manifest) set(field member) (err error) {
	if string(field.value) == "null" {
		return nil
	}
	switch field.key {
	case "description":
		m.Description, err = field.scalar()
	case "version":
		m.Version = strings.TrimSpace(strings.Trim(string(field.value), `"`)) // as a number, 1.10 would lose its zero
	case "reference":
		m.Reference, err = field.localPath()
	case "precursors":
		m.Precursors, err = field.localPath()
	case "contain":
		if m.Contain = field.text() == "true"; !m.Contain && field.text() != "false" {
			err = fault.New(fault.BadPlugin, "it is neither true nor false")
		}
	case "programs":
		m.Programs, err = field.table(checkPluginVariable, member.localPath)
	case "env":
		m.Env, err = field.table(checkPluginVariable, member.scalar)
	case "settings":
		m.Settings, err = field.table(names.Check, settingKind)
	case "sources":
		m.Sources, err = pluginSources(field)
	case "network":
		var rules []string
		if json.Unmarshal(field.value, &rules) != nil {
			return fault.New(fault.BadPlugin, "it is not a list of rules").Hint(`write it like ["api.example.com GET"]`)
		}
		m.Network, err = netrule.ParseList(rules)
	case "$schema":
	default:
		known := []string{"description", "version", "programs", "env", "settings", "sources", "network", "reference", "precursors", "contain"}
		err = fault.New(fault.BadPlugin, "unknown key").Hint("%s", suggest.Hint(field.key, known))
	}
	return err
}

func (m member) scalar() (string, error) {
	if strings.ContainsAny(string(m.value[:1]), "{[n") || strings.Contains(m.text(), "\x00") {
		return "", fault.New(fault.BadPlugin, "%.40s is not a string", string(m.value))
	}
	return m.text(), nil
}

func (m member) localPath() (string, error) {
	path, err := m.scalar()
	if err == nil && !filepath.IsLocal(path) {
		err = fault.New(fault.BadPlugin, "%.200q is not a path within the plugin", path).Hint("put the file in the plugin's directory")
	}
	return filepath.Clean(path), err
}

func (m member) table(checkKey func(string) error, read func(member) (string, error)) (map[string]string, error) {
	members, err := parseObject(m.value)
	values := map[string]string{}
	for i := 0; err == nil && i < len(members); i++ {
		if err = checkKey(members[i].key); err == nil {
			values[members[i].key], err = read(members[i])
		}
	}
	return values, err
}

func checkPluginVariable(name string) error {
	if !textfile.IsVariable(name) {
		return fault.New(fault.BadPlugin, "%.80q is not the name of a variable", name).Hint("use letters, digits and _")
	}
	if slices.Contains([]string{"PATH", "HOME", "TMPDIR"}, name) || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
		return fault.New(fault.BadPlugin, "the sandbox sets %s itself", name).Hint("choose another variable")
	}
	return nil
}

func settingKind(m member) (string, error) {
	kind := strings.ToLower(m.text())
	if kind != TextSetting && kind != PortSetting {
		return "", fault.New(fault.BadPlugin, "%s has the kind %.40q", m.key, kind).Hint(`write "text" or "port"`)
	}
	return kind, nil
}

// pluginSources reads each source with dummy values for its keys, which need not be set yet.
func pluginSources(field member) (sources []PluginSource, err error) {
	members, err := parseObject(field.value)
	if err != nil {
		return nil, err
	}
	for _, entry := range members {
		found := PluginSource{Name: entry.key, entry: entry}
		var parsed source.Source
		blank := &Config{lookup: func(name string) string {
			if !slices.Contains(found.Keys, name) {
				found.Keys = append(found.Keys, name)
			}
			return "key"
		}}
		if err = names.Check(entry.key); err == nil {
			err = blank.readSource(entry, &parsed)
		}
		if failure := fault.From(err, fault.BadPlugin); failure != nil {
			return nil, fault.New(fault.BadPlugin, "%.80s: %s", entry.key, failure.Message).Hint("%s", failure.Next)
		}
		found.Host = (&url.URL{Scheme: parsed.URL.Scheme, Host: parsed.URL.Host}).String()
		sources = append(sources, found)
	}
	return sources, nil
}

// PluginSource fills in the variables of a plugin's source. A source of the same name in sources.json overrides it.
func (c *Config) PluginSource(given PluginSource) (filled source.Source, err error) {
	members, err := readObject(c.SourcesPath())
	if err != nil {
		return filled, err
	}
	if _, own := members.find(given.Name); own {
		sources, err := c.Sources([]string{given.Name})
		if err != nil {
			return filled, err
		}
		return sources[0], nil
	}
	if failure := fault.From(c.readSource(given.entry, &filled), fault.BadConfig); failure != nil {
		return filled, fault.New(failure.Type, "source %s: %s", given.Name, failure.Message).Hint("%s", failure.Next)
	}
	return filled, nil
}
