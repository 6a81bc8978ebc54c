package lookup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/record/workspace"
)

// ProjectName is the name of the spore that Host.Here gives for a real path.
func ProjectName(root string) string {
	words := strings.FieldsFunc(filepath.Base(root), func(r rune) bool { return names.Check("a"+string(r)) != nil })
	name := strings.TrimLeft(strings.Join(words, "-"), "0123456789-_")
	return cmp.Or(name[:min(len(name), 40)], "project") + "-" + workspace.ProjectKey(root)[:6]
}

// enclosingProject finds the spore of the nearest project that holds the current directory.
func enclosingProject(cfg *config.Config) (workspace.Workspace, bool) {
	dir, _ := os.Getwd()
	for dir, _ = filepath.EvalSymlinks(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if ws, err := workspace.Find(cfg.Home, ProjectName(dir)); err == nil {
			return ws, true
		}
	}
	return workspace.Workspace{}, false
}

// ProjectRoot is the nearest directory, from dir upwards, that has a spore or is the top of a git work tree. If there is
// none, or if that one may not be lent, it is dir itself.
func ProjectRoot(cfg *config.Config, dir string) string {
	dir, _ = filepath.Abs(dir)
	for at := hostdir.Real(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		_, noSpore := workspace.Find(cfg.Home, ProjectName(at))
		if _, noGit := os.Lstat(filepath.Join(at, ".git")); noSpore != nil && noGit != nil {
			continue
		}
		if _, refused := hostdir.Resolve(at, cfg); refused == nil {
			return at
		}
		break // such as a home directory that keeps its dotfiles in git
	}
	return dir
}
