// Package peers installs other people's programs at pinned versions, for benchmarks and tests.
package peers

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// A Package is a peer, or what it runs on, at a pinned version.
type Package struct {
	name, version string
	npm           bool // otherwise it is from conda-forge
	// finish is the one install script that is run, which puts the native program in place.
	finish string
}

// The packages.
var (
	Codex      = Package{"@openai/codex", "0.177.4", true, ""}
	Pi         = Package{"@earendil-works/pi-coding-agent", "1.11.0", true, ""}
	Claude     = Package{"@anthropic-ai/claude-code", "2.1.358", true, "install.cjs"}
	Opencode   = Package{"opencode-ai", "1.19.5", true, "postinstall.mjs"}
	Node       = Package{"nodejs", "24.16.0", false, ""}
	Bubblewrap = Package{"bubblewrap", "0.11.1", false, ""}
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
