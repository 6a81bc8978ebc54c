package scaffold

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Blueprint is everything that a new workspace is made from, already checked.
type Blueprint struct {
	template   *sporangium.Sporangium
	Definition []byte
	Model      string
	settings   []byte
	// original is the spore to copy, if it has a Dir.
	original workspace.Workspace
}

// create writes a workspace in dir, for a spore named after dir. It makes no record, and does not sync. If the options are
// refused, nothing is touched. If it fails after that, dir is removed.
func create(cfg *config.Config, dir string, options Options) error {
	seed, err := NewBlueprint(cfg, filepath.Base(dir), options)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.From(err, fault.Denied)
	}
	if err := seed.writeFiles(workspace.Workspace{Dir: dir}); err != nil {
		_ = sandbox.RemoveTree(dir)
		return fault.From(err, fault.Internal)
	}
	return nil
}

// NewBlueprint checks the options for a spore of that name. It writes no workspace.
func NewBlueprint(cfg *config.Config, name string, options Options) (s Blueprint, err error) {
	settings := workspace.Settings{Path: CallerPath(), Sporangium: options.Sporangium}
	if options.Like != "" {
		if options.Sporangium != "" {
			return s, fault.New(fault.Usage, "a spore is made from a sporangium or like another spore, not both")
		}
		if s.original, err = lookup.Workspace(cfg, options.Like); err != nil {
			return s, err
		}
		if err = choice.Follow(s.original); err != nil {
			return s, err
		}
		if settings, err = s.original.Settings(); err != nil {
			return s, err
		}
	}
	s.settings = EncodeSettings(settings.Path, settings.Sporangium)
	if settings.Budget = options.Budget; settings.Budget.Name != "" {
		s.settings, _ = json.Marshal(settings)
	}
	if s.template, err = sporangium.Open(cfg.Dir, settings.Sporangium); err != nil {
		return s, err
	}
	if options.Definition == nil && options.Like != "" {
		options.DefinitionName = s.original.Path(workspace.Definition)
		options.Definition, err = textfile.Read(options.DefinitionName, frontmatter.MaxSize)
	} else if options.Definition == nil {
		options.DefinitionName, options.Definition, err = s.template.Read(workspace.Definition)
	}
	if err == nil {
		s.Definition, s.Model, err = completeDefinition(cfg, name, options, func() (string, error) { return DefaultModel(cfg) })
	}
	return s, err
}

// writeFiles writes the workspace's files, highest precedence first, because no step replaces an existing file.
func (s Blueprint) writeFiles(ws workspace.Workspace) error {
	err := errors.Join(
		os.WriteFile(ws.Path(workspace.Definition), s.Definition, 0o644),
		os.WriteFile(ws.Path(workspace.SettingFile), s.settings, 0o600),
		ws.Prepare())
	if err == nil && s.original.Dir != "" {
		err = s.copyLike(ws)
	}
	if err != nil {
		return err
	}
	return s.template.Plant(ws.Dir)
}

// LayOutWithRecord fills an empty directory with the files and an empty record.
func (s Blueprint) LayOutWithRecord(ws workspace.Workspace) error {
	if err := s.writeFiles(ws); err != nil {
		return err
	}
	return record.Create(ws)
}

// copyLike copies a spore's precursors, its reference, and the schema and scripts that its definition names.
// An agent may have written them, so none is read through a link out of the workspace.
func (s Blueprint) copyLike(to workspace.Workspace) error {
	d, err := definition.Parse(workspace.Definition, s.Definition)
	if err != nil {
		return err
	}
	names := []string{workspace.Reference, d.Schema}
	for _, model := range d.AllModels() {
		if file, scripted := strings.CutPrefix(model, "script/"); scripted {
			names = append(names, file)
		}
	}
	precursors, _ := os.ReadDir(s.original.Path(workspace.Precursors))
	for _, entry := range precursors {
		if entry.Type().IsRegular() {
			names = append(names, filepath.Join(workspace.Precursors, entry.Name()))
		}
	}
	for _, name := range names {
		if !filepath.IsLocal(name) || sporangium.Runtime(filepath.Clean(name)) {
			continue
		}
		content, err := textfile.ReadIn(s.original.Shared().Dir, name, 4*frontmatter.MaxSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(to.Path(name)), 0o755), os.WriteFile(to.Path(name), content, 0o644))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CallerPath returns PATH without repeats or relative entries. In a sandbox, the agent could put its own programs in a
// relative entry.
func CallerPath() []string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	return dirs
}

// EncodeSettings gives the text of a workspace's settings file.
func EncodeSettings(path []string, sporangium string) []byte {
	text, _ := json.Marshal(workspace.Settings{Path: path, Sporangium: sporangium})
	return append(text, '\n')
}

// BlueprintFor returns the blueprint for remaking an existing spore. It replaces the definition only if that is missing. A
// broken one is left for the user to fix.
func BlueprintFor(cfg *config.Config, ws workspace.Workspace, sporangiumName string) (Blueprint, error) {
	if _, err := os.Lstat(ws.Path(workspace.Definition)); err != nil {
		return NewBlueprint(cfg, ws.Name, Options{Sporangium: sporangiumName})
	}
	template, err := sporangium.Open(cfg.Dir, sporangiumName)
	return Blueprint{template: template, settings: EncodeSettings(CallerPath(), sporangiumName)}, err
}
