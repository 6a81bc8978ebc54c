package runner

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/plan"
)

// installPlugins keeps the plugins' copies from being pruned during the run, and brings their files in the workspace up to date.
func (r *run) installPlugins() error {
	if len(r.plan.Plugins) > 0 && r.parent == nil {
		duty, err := r.turn.ws.Shared().Take(workspace.Installing, true)
		if err != nil {
			return err
		}
		defer duty.Close()
	}
	given := receipt{}
	for _, p := range r.plan.Plugins {
		if p.Dir != "" {
			held, err := p.Hold()
			if err != nil {
				return err
			}
			r.pluginLocks = append(r.pluginLocks, held)
		}
		if err := r.receive(p, given); err != nil {
			return err
		}
	}
	if !r.isTurn() {
		return nil
	}
	return r.removeStalePluginFiles(given)
}

// receive brings the workspace's copies of a plugin's reference and precursors up to date. A precursor that has been edited since
// the plugin last gave it is left alone.
func (r *run) receive(p *plugin.Plugin, given receipt) error {
	root, err := r.openRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	if p.Reference != "" {
		text, err := p.Read(p.Reference)
		if err == nil {
			err = r.give(root, given, filepath.Join(plan.PluginDocs, p.Name+".md"), text)
		}
		if err != nil {
			return err
		}
	}
	files, err := p.PrecursorFiles()
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := p.Read(filepath.Join(p.Precursors, file))
		if err != nil {
			return err
		}
		kept := filepath.Join(plan.PluginDocs, p.Name, file)
		last, _ := textfile.ReadIn(r.dir, kept, frontmatter.MaxSize)
		current, err := textfile.ReadIn(filepath.Join(r.dir, workspace.Precursors), file, frontmatter.MaxSize)
		if errors.Is(err, fs.ErrNotExist) || err == nil && last != nil && bytes.Equal(current, last) {
			if err := r.give(root, given, filepath.Join(workspace.Precursors, file), text); err != nil {
				return err
			}
		}
		if err := r.give(root, given, kept, text); err != nil {
			return err
		}
	}
	return nil
}

// renew writes a file if its content differs. It never writes through a link at that name.
func (r *run) renew(root *os.Root, name string, text []byte) error {
	if current, err := textfile.ReadIn(r.dir, name, frontmatter.MaxSize); err == nil && bytes.Equal(current, text) {
		return nil
	}
	return createBeneath(root, name, string(text))
}
