package spore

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
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// seed is all that a new workspace is made from, already checked.
type seed struct {
	template   *sporangium.Sporangium
	definition []byte
	model      string
	settings   []byte
	// like is the spore to copy, if it has a Dir.
	like workspace.Workspace
}

// plant lays out a workspace in dir, for a spore named after it. It makes no record and waits for no disk.
// If the options are refused it has touched nothing, and if it fails after that, dir is gone.
func (h *Host) plant(dir string, options DefineOptions) error {
	seed, err := h.seed(filepath.Base(dir), options)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.From(err, fault.Denied)
	}
	if err := seed.layOut(workspace.Workspace{Dir: dir}); err != nil {
		_ = removeTree(dir)
		return fault.From(err, fault.Internal)
	}
	return nil
}

func (h *Host) seed(name string, options DefineOptions) (s seed, err error) {
	settings := workspace.Settings{Path: callerPath(), Sporangium: options.Sporangium}
	if options.Like != "" {
		if options.Sporangium != "" {
			return s, fault.New(fault.Usage, "a spore is made from a sporangium or like another spore, not both")
		}
		if s.like, err = h.Workspace(options.Like); err != nil {
			return s, err
		}
		if err = thread.Follow(s.like); err != nil {
			return s, err
		}
		if settings, err = s.like.Settings(); err != nil {
			return s, err
		}
	}
	s.settings = encodeSettings(settings.Path, settings.Sporangium)
	if settings.Budget = options.budget; settings.Budget.Name != "" {
		s.settings, _ = json.Marshal(settings)
	}
	if s.template, err = sporangium.Open(h.Config.Dir, settings.Sporangium); err != nil {
		return s, err
	}
	if options.Definition == nil && options.Like != "" {
		options.DefinitionName = s.like.Path(workspace.Definition)
		options.Definition, err = textfile.Read(options.DefinitionName, frontmatter.MaxSize)
	} else if options.Definition == nil {
		options.DefinitionName, options.Definition, err = s.template.Read(workspace.Definition)
	}
	if err == nil {
		s.definition, s.model, err = h.complete(name, options, h.DefaultModel)
	}
	return s, err
}

// layOut writes in order of precedence, since nothing replaces a file that is there.
func (s seed) layOut(ws workspace.Workspace) error {
	err := errors.Join(
		os.WriteFile(ws.Path(workspace.Definition), s.definition, 0o644),
		os.WriteFile(ws.Path(workspace.SettingFile), s.settings, 0o600),
		ws.Prepare())
	if err == nil && s.like.Dir != "" {
		err = s.copyLike(ws)
	}
	if err != nil {
		return err
	}
	return s.template.Plant(ws.Dir)
}

func (s seed) layOutWithRecord(ws workspace.Workspace) error {
	if err := s.layOut(ws); err != nil {
		return err
	}
	return record.Create(ws)
}

// copyLike copies a spore's precursors, its reference, and the schema and scripts that its definition names.
// An agent may have written them, so none is read through a link out of the workspace.
func (s seed) copyLike(to workspace.Workspace) error {
	d, err := definition.Parse(workspace.Definition, s.definition)
	if err != nil {
		return err
	}
	names := []string{workspace.Reference, d.Schema}
	for _, model := range d.AllModels() {
		if file, scripted := strings.CutPrefix(model, "script/"); scripted {
			names = append(names, file)
		}
	}
	precursors, _ := os.ReadDir(s.like.Path(workspace.Precursors))
	for _, entry := range precursors {
		if entry.Type().IsRegular() {
			names = append(names, filepath.Join(workspace.Precursors, entry.Name()))
		}
	}
	for _, name := range names {
		if !filepath.IsLocal(name) || sporangium.Runtime(filepath.Clean(name)) {
			continue
		}
		content, err := textfile.ReadIn(s.like.Dir, name, 4*frontmatter.MaxSize)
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

// callerPath is PATH without repeats or relative entries, which inside would be the agent's to fill.
func callerPath() []string {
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

func encodeSettings(path []string, sporangium string) []byte {
	text, _ := json.Marshal(workspace.Settings{Path: path, Sporangium: sporangium})
	return append(text, '\n')
}
