package plugin

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// Add installs a copy of a directory, completely or not at all. It does not allow the plugin. The default name is the
// directory's, without any "spore-plugin-" prefix.
func (s Store) Add(dir, name string, replace bool) (*Plugin, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, textfile.OpenError(dir, err)
	} else if !info.IsDir() {
		return nil, fault.New(fault.Usage, "%s is not a directory", dir).Hint("name the one that holds %s", ManifestFile)
	}
	if name == "" {
		name = strings.TrimPrefix(filepath.Base(dir), "spore-plugin-")
	}
	if err := names.Check(name); err != nil {
		return nil, fault.From(err, fault.Usage).Hint("choose one with --as")
	}
	if _, err := inspect(name, dir); err != nil {
		return nil, err
	}
	staged, _, err := stage(dir, s.installed(""))
	defer func() { _ = os.RemoveAll(staged) }()
	if err != nil {
		return nil, err
	}
	err = atomicfile.Move(staged, s.installed(name), atomicfile.Refuse)
	if errors.Is(err, fs.ErrExist) {
		if !replace {
			return nil, fault.New(fault.Exists, "the plugin %s is already installed", name).Hint("--replace puts this one in its place")
		}
		err = atomicfile.Move(staged, s.installed(name), atomicfile.Exchange)
	}
	if err != nil {
		return nil, textfile.OpenError(s.installed(name), err)
	}
	return s.Open(name)
}

// stage copies a plugin into a new directory under parent, which the caller moves or removes.
func stage(dir, parent string) (staged string, pin config.Allowance, err error) {
	found, err := list(dir)
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err == nil {
		staged, err = os.MkdirTemp(parent, ".staging-")
	}
	if err == nil {
		pin.Stamp = found.stamp()
		pin.Digest, err = found.digest(staged)
	}
	if err == nil {
		err = atomicfile.SyncTree(staged)
	}
	return staged, pin, err
}

// Allow lets spores use a plugin in its present state. The settings are added to its earlier ones, and an empty value removes a
// setting.
func (s Store) Allow(name string, settings map[string]string) (p *Plugin, err error) {
	var allowance config.Allowance
	err = s.Config.UpdateAllowances(func(allowed map[string]config.Allowance) error {
		if p, err = s.Open(name); err != nil {
			return err
		}
		if p.Dir != "" {
			if p, allowance, err = s.keepCopy(p); err != nil {
				return err
			}
		}
		if allowance.Settings, err = p.mergeSettings(allowed[name].Settings, settings); err != nil {
			return err
		}
		for _, source := range p.Sources {
			allowance.Keys = append(allowance.Keys, source.Keys...)
		}
		p.Values, allowed[name] = allowance.Settings, allowance
		return nil
	})
	s.prune(name)
	return p, err
}

// keepCopy makes the allowed copy, and returns the plugin as read from that copy. Only the copy is used from now on.
func (s Store) keepCopy(p *Plugin) (*Plugin, config.Allowance, error) {
	staged, pin, err := stage(p.Dir, s.copies(p.Name))
	defer func() { _ = os.RemoveAll(staged) }()
	if err != nil {
		return nil, pin, err
	}
	kept := filepath.Join(s.copies(p.Name), pin.Digest)
	if err := atomicfile.Move(staged, kept, atomicfile.Overwrite); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, pin, err
	}
	p, err = inspect(p.Name, kept)
	return p, pin, err
}

func (p *Plugin) mergeSettings(before, given map[string]string) (map[string]string, error) {
	values := map[string]string{}
	maps.Copy(values, before)
	maps.DeleteFunc(values, func(name, _ string) bool { return p.Settings[name] == "" })
	maps.Copy(values, given)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch kind := p.Settings[name]; {
		case len(p.Settings) == 0:
			return nil, fault.New(fault.Usage, "the plugin %s has no settings", p.Name)
		case kind == "":
			return nil, fault.New(fault.Usage, "the plugin %s has no setting %.40q", p.Name, name).Hint("%s", suggest.Hint(name, slices.Sorted(maps.Keys(p.Settings))))
		case values[name] == "":
			delete(values, name)
		case kind == config.PortSetting:
			port, err := strconv.ParseUint(values[name], 10, 16)
			if err != nil || port == 0 {
				return nil, fault.New(fault.Usage, "%s=%.40s is not a port", name, values[name]).Hint("give a number from 1 to 65535")
			}
			values[name] = strconv.FormatUint(port, 10)
		}
	}
	return values, nil
}

// Ports lists the ports of this machine that its settings open.
func (p *Plugin) Ports() (ports []string) {
	for name, value := range p.Values {
		if p.Settings[name] == config.PortSetting {
			ports = append(ports, value)
		}
	}
	slices.Sort(ports)
	return ports
}

// Disallow stops spores from using a plugin, and forgets its settings. A running turn keeps the plugin until it ends.
func (s Store) Disallow(name string) error {
	err := s.Config.UpdateAllowances(func(allowed map[string]config.Allowance) error {
		if _, was := allowed[name]; !was {
			_, err := s.locate(name)
			return err
		}
		delete(allowed, name)
		return nil
	})
	s.prune(name)
	return err
}

// Remove disallows an installed plugin and deletes it.
func (s Store) Remove(name string) error {
	dir, err := s.locate(name)
	if err == nil && dir == "" {
		err = fault.New(fault.Usage, "the plugin %s ships with spore", name).Hint("spore plugin disallow %s turns it off", name)
	}
	if err == nil {
		err = s.Disallow(name)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// Hold keeps an allowed copy from being pruned until the file is closed.
func (p *Plugin) Hold() (*os.File, error) {
	held, err := os.Open(p.Dir)
	if err == nil {
		if _, err = filelock.Whole().Shared().Try(held); err == nil {
			// prune moves a copy away before it deletes the files. Any other lock belongs to a command, and also blocks prune.
			if _, err = os.Stat(p.Dir); err == nil {
				return held, nil
			}
		}
		_ = held.Close()
	}
	return nil, fault.New(fault.PluginChanged, "the plugin %s was allowed again while the turn was starting", p.Name).Hint("send again")
}

// prune removes the copies that are no longer allowed, and that no turn holds.
func (s Store) prune(name string) {
	if names.Check(name) != nil {
		return
	}
	_ = s.Config.UpdateAllowances(func(allowed map[string]config.Allowance) error {
		entries, _ := os.ReadDir(s.copies(name))
		for _, entry := range entries {
			path := filepath.Join(s.copies(name), entry.Name())
			if entry.Name() == allowed[name].Digest {
				continue
			}
			if held, err := os.Open(path); err == nil {
				if free, _ := filelock.Whole().Try(held); free && atomicfile.Move(path, path+".old", atomicfile.Overwrite) == nil {
					_ = os.RemoveAll(path + ".old")
				}
				_ = held.Close()
			}
		}
		return nil
	})
}
