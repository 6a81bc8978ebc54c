// Package toolchain is the environments that a definition can name: installation prefixes, whose bin goes first on PATH.
//
// One that the user has added is a symbolic link in the configuration's environments directory.
// A name such as node-22 or python-3.12 is also looked for where version managers put things.
package toolchain

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// Environment is a toolchain. Dir is empty if it is missing.
type Environment struct {
	Name string `json:"name"`
	Dir  string `json:"dir,omitempty"`
	// Added says that the user named Dir, so a sandbox may read all of it.
	Added bool `json:"added"`
}

// Bin is the directory of its programs.
func (e Environment) Bin() string { return filepath.Join(e.Dir, "bin") }

func directory(settings *config.Config) string { return filepath.Join(settings.Dir, "environments") }

// Add registers a prefix under a name, and replaces any earlier one of that name.
func Add(settings *config.Config, name, dir string) (Environment, error) {
	if _, err := definition.PlainName(name); err != nil {
		return Environment{}, fault.From(err, fault.Usage)
	}
	dir, err := config.ExpandHome(dir)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if filepath.Base(dir) == "bin" && !isDir(filepath.Join(dir, "bin")) {
		dir = filepath.Dir(dir)
	}
	e := Environment{Name: name, Dir: dir, Added: true}
	if err = cmp.Or(err, e.check(settings), os.MkdirAll(directory(settings), 0o700)); err != nil {
		return Environment{}, err
	}
	parent, err := os.Open(directory(settings))
	if err != nil {
		return Environment{}, err
	}
	defer parent.Close()
	return e, atomicfile.SymlinkAt(int(parent.Fd()), name, dir, atomicfile.Durable)
}

// check refuses a prefix that has no programs, or that would show the agent what is private.
func (e Environment) check(settings *config.Config) error {
	actual, err := filepath.EvalSymlinks(e.Dir)
	if err != nil || !isDir(e.Bin()) {
		return fault.New(fault.UnknownEnvironment, "the environment %s needs a directory %s", e.Name, e.Bin()).
			Hint("the top directory of an installed toolchain has one; run %s", Remedy(e.Name))
	}
	home, _ := os.UserHomeDir()
	for _, private := range []string{settings.Dir, settings.StateDir, settings.Home, home} {
		if resolved, err := filepath.EvalSymlinks(private); err == nil {
			private = resolved
		}
		if sandbox.Within(private, actual) {
			return fault.New(fault.Denied, "%s holds %s, which no agent may read", e.Dir, private).Hint("name a directory that holds only the toolchain")
		}
	}
	return nil
}

// Remove forgets an environment. It deletes the files only if Install made them.
func Remove(settings *config.Config, name string) error {
	if _, err := definition.PlainName(name); err != nil {
		return fault.From(err, fault.Usage)
	}
	link := filepath.Join(directory(settings), name)
	dir, _ := os.Readlink(link)
	err := os.Remove(link)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.UnknownEnvironment, "no environment %s has been added", name).Hint("spore env ls lists them")
	} else if err != nil {
		return err
	}
	return uninstall(name, dir)
}

// Find looks up a toolchain by name. The installations in the directories of path are candidates too.
func Find(settings *config.Config, name string, path []string) (Environment, error) {
	if _, err := definition.PlainName(name); err != nil {
		return Environment{}, fault.From(err, fault.Usage)
	}
	if dir, err := os.Readlink(filepath.Join(directory(settings), name)); err == nil {
		e := Environment{Name: name, Dir: dir, Added: true}
		return e, e.check(settings)
	}
	language, wanted, _ := strings.Cut(name, "-")
	var best Environment
	var newest []int
	for _, prefix := range candidates(language, path) {
		version := versionIn(language, prefix)
		if version != "" && strings.HasPrefix(version+".", wanted+".") && slices.Compare(numbers(version), newest) > 0 {
			best, newest = Environment{Name: name, Dir: prefix}, numbers(version)
		}
	}
	if best.Dir != "" {
		return best, nil
	}
	return Environment{Name: name}, fault.New(fault.UnknownEnvironment, "the environment %s is not on this machine", name).Hint("run %s", Remedy(name))
}

// Names lists the added environments and the usual ones.
func Names(settings *config.Config) []string {
	names := strings.Fields(documents + " node-20 node-22 node-24 python-3.11 python-3.12 python-3.13")
	entries, _ := os.ReadDir(directory(settings))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func candidates(language string, path []string) (prefixes []string) {
	for _, dir := range path {
		if filepath.Base(dir) == "bin" && dir != "/bin" {
			prefixes = append(prefixes, filepath.Dir(dir))
		}
	}
	const conda = " .conda/envs/* miniconda3/envs/* miniforge3/envs/* micromamba/envs/* .local/share/mamba/envs/*"
	patterns := map[string]string{
		"node":   ".nvm/versions/node/* .local/share/mise/installs/node/* .asdf/installs/nodejs/* .volta/tools/image/node/* .local/share/fnm/node-versions/*/installation" + conda,
		"python": ".pyenv/versions/* .local/share/mise/installs/python/* .asdf/installs/python/* .local/share/uv/python/*" + conda,
	}[language]
	home, _ := os.UserHomeDir()
	for pattern := range strings.FieldsSeq(patterns) {
		found, _ := fs.Glob(os.DirFS(home), pattern)
		for _, prefix := range found {
			prefixes = append(prefixes, filepath.Join(home, prefix))
		}
	}
	return prefixes
}

// versionIn reads a version from an installation's files, since the runner runs nothing unconfined.
func versionIn(language, prefix string) string {
	switch language {
	case "python":
		if program, err := filepath.EvalSymlinks(filepath.Join(prefix, "bin", "python3")); err == nil {
			return strings.TrimPrefix(filepath.Base(program), "python")
		}
	case "node":
		header, _ := textfile.Read(filepath.Join(prefix, "include", "node", "node_version.h"), 1<<20)
		var parts []string
		for _, part := range []string{"MAJOR", "MINOR", "PATCH"} {
			_, rest, _ := strings.Cut(string(header), "#define NODE_"+part+"_VERSION ")
			number, _, _ := strings.Cut(rest, "\n")
			parts = append(parts, strings.TrimSpace(number))
		}
		if _, err := os.Stat(filepath.Join(prefix, "bin", "node")); err == nil && parts[0] != "" {
			return strings.Join(parts, ".")
		}
	}
	return ""
}

func numbers(version string) (all []int) {
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part)
		all = append(all, number)
	}
	return all
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
