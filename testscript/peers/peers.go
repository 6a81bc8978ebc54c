// Package peers installs other people's programs at pinned versions, for benchmarks and tests.
package peers

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Package is a peer, or what it runs on, at a pinned version.
type Package struct {
	name, version string
	// npm says where it is from, or pypi lists its requirements there. With neither, it is from conda-forge.
	npm  bool
	pypi string
	// finish is the one install script that is run, which puts the native program in place.
	finish string
}

// The packages.
var (
	Codex      = Package{name: "@openai/codex", version: "0.177.4", npm: true}
	Pi         = Package{name: "@earendil-works/pi-coding-agent", version: "1.11.0", npm: true}
	Claude     = Package{name: "@anthropic-ai/claude-code", version: "2.1.358", npm: true, finish: "install.cjs"}
	Opencode   = Package{name: "opencode-ai", version: "1.19.5", npm: true, finish: "postinstall.mjs"}
	Node       = Package{name: "nodejs", version: "24.16.0"}
	Bubblewrap = Package{name: "bubblewrap", version: "0.11.1"}
)

// Guests are the agents that spore can run, by their names there. They need Node.
var Guests = map[string]Package{"codex": Codex, "pi": Pi, "claude": Claude, "opencode": Opencode}

// Path names a file of the package, as installed under root.
func (p Package) Path(root, file string) string {
	return filepath.Join(root, filepath.Base(p.name)+"-"+p.version, file)
}

// Bin is the directory of its programs.
func (p Package) Bin(root string) string {
	if p.npm {
		return p.Path(root, "node_modules/.bin")
	}
	return p.Path(root, "bin")
}

// Installed reports whether Install has finished.
func (p Package) Installed(root string) bool {
	_, err := os.Stat(p.Path(root, "installed"))
	return err == nil
}

// Install does nothing the second time.
func (p Package) Install(root string) error {
	if p.Installed(root) {
		return nil
	}
	dir := p.Path(root, "")
	log.Printf("installing %s %s in %s", p.name, p.version, dir)
	steps := [][]string{{"micromamba", "create", "-qy", "--prefix", dir, "--override-channels", "-c", "conda-forge", p.name + "=" + p.version}}
	if p.npm {
		steps[0] = []string{"npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", p.name + "@" + p.version}
	}
	if p.pypi != "" {
		steps[0] = append([]string{Python, "-m", "pip", "install", "--quiet", "--only-binary", ":all:", "--target", dir}, strings.Fields(p.pypi)...)
	}
	if p.finish != "" {
		steps = append(steps, []string{Node.Path(root, "bin/node"), filepath.Join(dir, "node_modules", p.name, p.finish)})
	}
	err := os.RemoveAll(dir)
	for _, step := range steps {
		cmd := exec.Command(step[0], step[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err = errors.Join(err, cmd.Run()); err != nil {
			return fmt.Errorf("installing %s with %s: %w", p.name, step[0], err)
		}
	}
	return os.WriteFile(p.Path(root, "installed"), nil, 0o644)
}
