package project

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/gcfg/v2"

	"github.com/spore/spore/pkg/beneath"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/textfile"
)

const gitDirPrefix = "gitdir: "

// pointedAt resolves the path in one of git's one-line files, or gives "". It takes a path only if no link is on
// the way, since one could be changed later.
func pointedAt(from, line string) string {
	path := strings.TrimRight(line, "\r\n")
	if !filepath.IsAbs(path) {
		path = from + "/" + path
	}
	fd, err := sandbox.OpenPath(path + "/.")
	if err != nil {
		return ""
	}
	_ = os.NewFile(uintptr(fd), path).Close()
	return filepath.Clean(path)
}

// gitDirs finds a working tree's own git directory, and the one that it shares with others. A .git file is
// believed only if what it names points back, since an agent could have written it.
func gitDirs(tree string) (own, common string) {
	pointer, err := beneath.ReadFile(tree, ".git", 4096)
	if err != nil {
		return filepath.Join(tree, ".git"), filepath.Join(tree, ".git")
	}
	own = pointedAt(tree, strings.TrimPrefix(string(pointer), gitDirPrefix))
	if back, err := beneath.ReadFile(own, "gitdir", 4096); err == nil && filepath.Base(filepath.Dir(own)) == "worktrees" {
		if pointedAt(own, filepath.Dir(strings.TrimSpace(string(back)))) == tree {
			return own, filepath.Dir(filepath.Dir(own))
		}
	}
	config, _ := beneath.ReadFile(own, "config", maxSettings)
	all, _ := settings(config)
	for _, s := range all {
		if s.name == "core.worktree" && pointedAt(own, s.value) == tree { // a submodule
			return own, own
		}
	}
	return "", ""
}

// OuterGitDir returns the git directory of a linked worktree or a submodule, if it lies outside the tree.
func OuterGitDir(tree string) string {
	if _, common := gitDirs(tree); !sandbox.Within(common, tree) {
		return common
	}
	return ""
}

// setting is a line of a git configuration. Its name is section.key, in lower case.
type setting struct{ name, subsection, value string }

func settings(config []byte) (all []setting, err error) {
	err = gcfg.ReadWithCallback(bytes.NewReader(config), func(section, subsection, key, value string, _ bool) error {
		if key != "" {
			all = append(all, setting{strings.ToLower(section + "." + key), subsection, value})
		}
		return nil
	})
	return all, err
}

// risks lists the settings of a git directory that might run a program, or send a checkout out of the project.
func (g *Guard) risks(gitDir string, config []byte) (risks []string) {
	all, err := settings(config)
	if err != nil {
		return []string{string(config)}
	}
	for _, s := range all {
		if !harmlessSetting(s.name, s.value) && (s.name != "core.worktree" || !sandbox.Within(pointedAt(gitDir, s.value), g.Root)) {
			risks = append(risks, fmt.Sprintf("%q", s))
		}
	}
	return risks
}

// usersSettings reads the user's own git configuration.
func usersSettings() (all []setting) {
	xdg := expand("~/.config")
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		xdg = dir
	}
	for _, path := range []string{filepath.Join(xdg, "git/config"), expand("~/.gitconfig")} {
		config, _ := textfile.Read(path, maxSettings)
		found, _ := settings(config)
		all = append(all, found...)
	}
	return all
}

// namedByGit lists the paths in the project that git takes hooks or further settings from.
func (g *Guard) namedByGit() (paths []string) {
	_, common := gitDirs(g.Root)
	config, _ := beneath.ReadFile(common, "config", maxSettings)
	own, _ := settings(config)
	for _, s := range append(usersSettings(), own...) {
		from := g.Root
		switch s.name {
		case "core.hookspath", "core.fsmonitor":
		case "include.path", "includeif.path":
			from = common
		default:
			continue
		}
		path := expand(s.value)
		if !filepath.IsAbs(path) {
			path = filepath.Join(from, path)
		}
		if below, inside := strings.CutPrefix(filepath.Clean(path), g.Root+"/"); inside {
			paths = append(paths, below)
		}
	}
	return paths
}

// The names of the files that GitFiles returns.
const (
	gitConfig     = "gitconfig"
	gitIgnore     = "gitignore"
	gitAttributes = "gitattributes"
)

// GitFiles returns, by name, the files that let git work in a sandbox: it commits in the user's name, adds no
// hidden file, finds each tracked one as the index has it, and leaves what was committed of any out of its patches.
func GitFiles(untracked, tracked []string) map[string]string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var config, ignore, attributes strings.Builder
	config.WriteString("[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n" +
		"[filter \"spore-hidden\"]\nclean = git cat-file blob :0:%f\nsmudge = cat\nrequired = true\n[user]\nname = spore\nemail = spore@localhost\n")
	excludes := expand("~/.config/git/ignore")
	for _, s := range usersSettings() {
		if key, isUser := strings.CutPrefix(s.name, "user."); isUser && (key == "name" || key == "email") {
			fmt.Fprintf(&config, "%s = \"%s\"\n", key, quote.Replace(s.value))
		} else if s.name == "core.excludesfile" {
			excludes = expand(s.value)
		}
	}
	usersRules, _ := textfile.Read(excludes, maxSettings)
	fmt.Fprintf(&ignore, "%s\n", usersRules)
	for _, path := range untracked {
		fmt.Fprintf(&ignore, "/%s\n", literal.Replace(path))
	}
	for _, path := range tracked {
		fmt.Fprintf(&attributes, "\"/%s\" filter=spore-hidden\n", quote.Replace(literal.Replace(path)))
	}
	for _, path := range slices.Concat(untracked, tracked) {
		fmt.Fprintf(&attributes, "\"/%[1]s\" -diff\n\"/%[1]s/**\" -diff\n", quote.Replace(literal.Replace(path)))
	}
	return map[string]string{gitConfig: config.String(), gitIgnore: ignore.String(), gitAttributes: attributes.String()}
}

// GitEnv points git at the GitFiles in a directory.
func GitEnv(dir string) []string {
	return []string{
		"GIT_CONFIG_SYSTEM=" + filepath.Join(dir, gitConfig), "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=core.excludesFile", "GIT_CONFIG_VALUE_0=" + filepath.Join(dir, gitIgnore),
		"GIT_CONFIG_KEY_1=core.attributesFile", "GIT_CONFIG_VALUE_1=" + filepath.Join(dir, gitAttributes),
	}
}
