package runlater

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// lookalikes are the letters, besides capitals, that Unicode's case folding turns into ASCII.
var lookalikes = strings.NewReplacer("ſ", "s", "ß", "ss", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

// Fold normalises a name. Names that a case-insensitive file system would take for the same guarded name get the same result.
func Fold(name string) string {
	if name = strings.ToLower(name); strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return lookalikes.Replace(name)
	}
	return name
}

// IsPackages reports whether a directory holds others' code, whose test keys and editor settings are not the user's.
func IsPackages(name string) bool { return name == "node_modules" || name == "site-packages" }

// runsLater reports whether a program on the host acts on an entry, or on all that is in it, without being asked.
// Both names are folded.
func runsLater(dir, name string, kind fs.FileMode) bool {
	switch name {
	case ".spore", ".husky", ".githooks", ".lefthook", ".lefthook-local":
		return true
	case ".envrc", ".pre-commit-config.yaml", ".pre-commit-config.yml", ".mcp.json", "opencode.json", "opencode.jsonc",
		".nvim.lua", ".nvimrc", ".exrc", ".lazy.lua", ".dir-locals.el":
		return !kind.IsDir()
	case ".vscode", ".zed", ".idea", ".claude", ".cursor", ".codex", ".gemini", ".opencode", ".pi", ".devcontainer":
		return kind&fs.ModeSymlink != 0
	}
	switch dir {
	case ".vscode", ".zed", ".claude", ".cursor", ".codex", ".gemini", ".devcontainer":
		return slices.Contains([]string{
			"tasks.json", "settings.json", "settings.local.json", "launch.json", "debug.json", "mcp.json", "hooks.json", "hooks", "config.toml", "devcontainer.json",
		}, name)
	case ".opencode", ".pi":
		if slices.Contains([]string{"plugin", "plugins", "tool", "tools", "extensions", "settings.json"}, name) {
			return true
		}
	case ".idea":
		return name == "workspace.xml" || name == "watchertasks.xml" || name == "startup.xml" || name == "runconfigurations"
	}
	return strings.HasPrefix(name, ".spore.") || name == ".spens.config.json" || strings.HasSuffix(name, ".code-workspace") || isLefthook(name)
}

func isLefthook(name string) bool {
	extension := filepath.Ext(name)
	stem := strings.TrimPrefix(strings.TrimSuffix(name, extension), ".")
	return (stem == "lefthook" || stem == "lefthook-local") && slices.Contains([]string{".yml", ".yaml", ".toml", ".json", ".jsonc"}, extension)
}

// GitEntries are those of a git directory that can make git run a program. The last two are old ways to define a remote.
var GitEntries = []string{"hooks", "config", "config.worktree", "commondir", "remotes", "branches"}

// IsGitConfig reports whether an entry of a git directory holds settings.
func IsGitConfig(name string) bool { return Fold(name) == "config" || Fold(name) == "config.worktree" }
