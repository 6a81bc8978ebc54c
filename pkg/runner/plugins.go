package runner

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// pluginDocs is the workspace's directory for what its plugins have given it. No agent can write there.
const pluginDocs = "plugins"

// withPlugins gives a spore what its plugins have. It comes before withSources.
func withPlugins(r *run) error {
	given := receipt{}
	if r.parent == nil { // it follows each plugin's own step
		defer func() { r.beforeBox = append(r.beforeBox, func() error { return r.takeBack(given) }) }()
	}
	if len(r.def.Plugins) == 0 {
		return nil
	}
	givenBy, lines := map[string]string{}, []string{"Your plugins:"}
	for _, name := range r.def.Plugins {
		p, err := plugin.Store{Config: r.turn.config}.Use(name)
		if err != nil {
			return err
		}
		for _, variables := range []map[string]string{p.Programs, p.Env} {
			for variable := range variables {
				if other, taken := givenBy[variable]; taken {
					return fault.New(config.BadPlugin, "%s is set by the plugin %s, and again by %s", variable, other, name).Hint("keep one of the two")
				}
				givenBy[variable] = name
			}
		}
		if err := errors.Join(r.plugIn(p, given), r.plugNetwork(p)); err != nil {
			return err
		}
		line := "- " + name + ": " + plain.Line(p.Description, 300)
		if p.Reference != "" {
			line += " Read " + filepath.Join(pluginDocs, name+".md") + " in your workspace first."
		}
		lines = append(lines, line)
	}
	r.grant(filepath.Join(r.dir, pluginDocs), sandbox.ReadOnly)
	r.system = append(r.system, strings.Join(lines, "\n"))
	return nil
}

func (r *run) plugIn(p *plugin.Plugin, given receipt) error {
	if p.Contain && r.policy.Mode != sandbox.Contained {
		return fault.New(fault.Denied, "the plugin %s needs a sandbox with namespaces", p.Name).Hint("run with contain on and without --unsafe")
	}
	env, err := p.Variables(r.dir)
	if err != nil {
		return err
	}
	for variable, file := range p.Programs {
		if p.Dir != "" {
			env = append(env, variable+"="+filepath.Join(p.Dir, file))
		} else if err := r.lend(strings.ToLower(strings.TrimPrefix(variable, "SPORE_")), file); err != nil {
			return err
		}
	}
	r.env = append(r.env, env...)
	r.beforeBox = append(r.beforeBox, func() error {
		if p.Dir != "" {
			held, err := p.Hold()
			if err != nil {
				return err
			}
			r.onEnd = append(r.onEnd, func(*record.Ending) { _ = held.Close() })
			r.grant(p.Dir, sandbox.ReadOnly)
		}
		return r.receive(p, given)
	})
	return nil
}

func (r *run) plugNetwork(p *plugin.Plugin) error {
	n := &r.network
	for _, given := range p.Sources {
		if slices.ContainsFunc(n.plugged, func(s source.Source) bool { return s.Name == given.Name }) {
			return fault.New(config.BadPlugin, "two plugins have a source named %s", given.Name).Hint("keep one of the two")
		}
		filled, err := r.turn.config.PluginSource(given)
		if err != nil {
			return err
		}
		n.plugged = append(n.plugged, filled)
	}
	for _, port := range p.Ports() {
		rule, err := netrule.Parse("localhost:" + port)
		if err != nil {
			return err
		}
		n.ports = append(n.ports, rule)
	}
	return nil
}

// receive brings the workspace's copies of a plugin's reference and precursors up to date.
// A precursor that is not as the plugin last gave it is the spore's own, and stays.
func (r *run) receive(p *plugin.Plugin, given receipt) error {
	root, err := r.openRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	if p.Reference != "" {
		text, err := p.Read(p.Reference)
		if err == nil {
			err = r.give(root, given, filepath.Join(pluginDocs, p.Name+".md"), text)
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
		kept := filepath.Join(pluginDocs, p.Name, file)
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

// renew writes only what differs, and never through a link at the name.
func (r *run) renew(root *os.Root, name string, text []byte) error {
	if current, err := textfile.ReadIn(r.dir, name, frontmatter.MaxSize); err == nil && bytes.Equal(current, text) {
		return nil
	}
	return createBeneath(root, name, string(text))
}
