// Package plugin installs plugins, and makes sure that spores run only what the owner has allowed.
//
//	store := plugin.Store{Config: settings}
//	usable, err := store.Use("browser")
//
// Allowing a plugin copies it. Turns run only that copy, so a change to the installed directory between the check and the use
// has no effect. The check exists only so that the owner learns of such a change.
package plugin

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// ManifestFile makes a directory a plugin.
const ManifestFile = "plugin.json"

//go:embed shipped
var shipped embed.FS

// Plugin is a directory with a manifest.
type Plugin struct {
	Name string `json:"name"`
	// Dir is empty for a plugin that ships with spore, whose programs are binaries beside spore's.
	Dir string `json:"dir,omitempty"`
	config.Manifest
	// Values are the settings that it was allowed with.
	Values map[string]string `json:"values,omitempty"`
}

// Store is a user's plugins.
type Store struct{ Config *config.Config }

func (s Store) installed(name string) string { return filepath.Join(s.Config.Dir, "plugins", name) }

func (s Store) copies(name string) string { return filepath.Join(s.Config.StateDir, "plugins", name) }

// Names lists the plugins that are shipped or installed.
func (s Store) Names() (found []string) {
	built, _ := shipped.ReadDir("shipped")
	own, _ := os.ReadDir(s.installed(""))
	for _, entry := range append(built, own...) {
		if !entry.Type().IsRegular() && names.Check(entry.Name()) == nil {
			found = append(found, entry.Name())
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// locate gives an installed plugin's directory, or nothing for a shipped one.
func (s Store) locate(name string) (dir string, err error) {
	if names.Check(name) == nil {
		if _, err := os.Lstat(s.installed(name)); err == nil {
			return s.installed(name), nil
		}
		if _, err := fs.Stat(shipped, "shipped/"+name); err == nil {
			return "", nil
		}
	}
	return "", fault.New(fault.UnknownPlugin, "no plugin is named %.80q", name).Hint("%s; spore plugin add DIR installs one", suggest.Hint(name, s.Names()))
}

// Open reads a plugin as it is installed, whether or not it is allowed.
func (s Store) Open(name string) (*Plugin, error) {
	dir, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	return inspect(name, dir)
}

// Use returns the allowed copy of a plugin. It refuses a plugin that is not allowed, or that has changed since.
func (s Store) Use(name string) (*Plugin, error) {
	dir, err := s.locate(name)
	if err != nil {
		return nil, err
	}
	allowed, err := s.Config.Allowances()
	if err != nil {
		return nil, err
	}
	allowance, isAllowed := allowed[name]
	const again = "read spore plugin show %[1]s, then run spore plugin allow %[1]s"
	if !isAllowed {
		return nil, fault.New(fault.PluginNotAllowed, "the plugin %s is not allowed on this machine", name).Hint(again, name)
	}
	if !unchanged(dir, allowance) {
		return nil, fault.New(fault.PluginChanged, "the plugin %s has changed since it was allowed", name).Hint(again, name)
	}
	if dir != "" {
		if dir, err = filepath.EvalSymlinks(filepath.Join(s.copies(name), allowance.Digest)); err != nil {
			return nil, fault.New(fault.PluginChanged, "the allowed copy of the plugin %s is gone", name).Hint(again, name)
		}
	}
	p, err := load(name, dir)
	if err == nil {
		p.Values = allowance.Settings
	}
	return p, err
}

// unchanged reads the content only if an inode has been touched.
func unchanged(dir string, allowance config.Allowance) bool {
	if dir == "" || allowance.Digest == "" {
		return dir == allowance.Digest
	}
	found, err := list(dir)
	if err != nil || found.stamp() == allowance.Stamp {
		return err == nil
	}
	digest, err := found.digest("")
	return err == nil && digest == allowance.Digest
}

func load(name, dir string) (*Plugin, error) {
	p := &Plugin{Name: name, Dir: dir}
	text, err := p.Read(ManifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.BadPlugin, "%s has no %s", dir, ManifestFile).Hint("see spore-plugins(7)")
	}
	if err == nil {
		p.Manifest, err = config.ParseManifest(filepath.Join(dir, ManifestFile), text)
	}
	return p, err
}

// Read returns one of the plugin's small files.
func (p *Plugin) Read(name string) ([]byte, error) {
	if p.Dir == "" {
		return shipped.ReadFile(path.Join("shipped", p.Name, name))
	}
	return textfile.ReadIn(p.Dir, name, frontmatter.MaxSize)
}

// PrecursorFiles lists the names of the files in its directory of precursors.
func (p *Plugin) PrecursorFiles() (names []string, err error) {
	if p.Precursors == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Join(p.Dir, p.Precursors))
	if err != nil {
		return nil, textfile.OpenError(filepath.Join(p.Dir, p.Precursors), err)
	}
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// inspect is load, with a check of all that the manifest points to.
func inspect(name, dir string) (*Plugin, error) {
	p, err := load(name, dir)
	if err != nil || dir == "" {
		return p, err
	}
	for _, file := range slices.Sorted(maps.Values(p.Programs)) {
		if err := p.checkProgram(file); err != nil {
			return nil, err
		}
	}
	if _, err := p.Variables(""); err != nil {
		return nil, err
	}
	if p.Reference != "" {
		if _, err := p.Read(p.Reference); err != nil {
			return nil, err
		}
	}
	files, err := p.PrecursorFiles()
	for i := 0; err == nil && i < len(files); i++ {
		file := filepath.Join(p.Precursors, files[i])
		var text []byte
		if text, err = p.Read(file); err == nil && strings.HasSuffix(file, ".cmk") {
			_, err = definition.ParsePrecursor(filepath.Join(dir, file), text)
		}
	}
	return p, err
}

func (p *Plugin) checkProgram(file string) error {
	path := filepath.Join(p.Dir, file)
	info, err := os.Stat(path)
	if err != nil {
		return textfile.OpenError(path, err).Hint("%s names it as a program", ManifestFile)
	}
	if !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
		return fault.New(fault.BadPlugin, "%s is not an executable file", path).Hint("chmod +x it")
	}
	return nil
}

// Variables gives the manifest's env for a workspace, as NAME=value. One that needs a setting with no value is left out.
func (p *Plugin) Variables(ws string) (env []string, err error) {
	const unset = "\x00"
	pairs := []string{"{name}", p.Name, "{dir}", p.Dir, "{ws}", ws, "{data}", filepath.Join(ws, workspace.Data)}
	for setting := range p.Settings {
		value, set := p.Values[setting]
		if !set {
			value = unset
		}
		pairs = append(pairs, "{settings."+setting+"}", value)
	}
	filler := strings.NewReplacer(pairs...)
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		for _, rest := range strings.Split(p.Env[name], "{settings.")[1:] {
			if setting, _, _ := strings.Cut(rest, "}"); p.Settings[setting] == "" {
				return nil, fault.New(fault.BadPlugin, "%s of the plugin %s uses the setting %.40q", name, p.Name, setting).Hint("list it under settings")
			}
		}
		if value := filler.Replace(p.Env[name]); !strings.Contains(value, unset) {
			env = append(env, name+"="+value)
		}
	}
	return env, nil
}
