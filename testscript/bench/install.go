package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// A pkg is a peer, or what it runs on, at a pinned version.
type pkg struct {
	name, version string
	npm           bool // otherwise it is from conda-forge
}

var (
	codexPkg      = pkg{"@openai/codex", "0.177.4", true}
	piPkg         = pkg{"@mariozechner/pi-coding-agent", "0.73.1", true}
	nodePkg       = pkg{"nodejs", "24.16.0", false}
	bubblewrapPkg = pkg{"bubblewrap", "0.11.1", false}
)

// path names a file of the installed package.
func (p pkg) path(peers, file string) string {
	return filepath.Join(peers, filepath.Base(p.name)+"-"+p.version, file)
}

func (p pkg) install(peers string) error {
	dir, marker := p.path(peers, ""), p.path(peers, "installed")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	log.Printf("installing %s %s in %s", p.name, p.version, dir)
	cmd := exec.Command("micromamba", "create", "-qy", "--prefix", dir, "--override-channels", "-c", "conda-forge", p.name+"="+p.version)
	if p.npm {
		cmd = exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", p.name+"@"+p.version)
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := errors.Join(os.RemoveAll(dir), cmd.Run()); err != nil {
		return fmt.Errorf("installing %s with %s: %w", p.name, cmd.Args[0], err)
	}
	return os.WriteFile(marker, nil, 0o644)
}
