package project

import (
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// VetGitConfig refuses a new version of a git directory's configuration if it adds a setting that could run a program. The
// error names the setting. It also refuses a setting that sends a checkout or a local push outside root, the project.
func VetGitConfig(root, gitDir string, earlier, next []byte) error {
	all, err := settings(next)
	if err != nil {
		return fault.New(fault.Denied, "the new git configuration cannot be checked: %w", err)
	}
	// The order counts, since the last value of a setting wins.
	allowed, _ := settings(earlier)
	known := destinations(gitDir, allowed)
	for _, s := range all {
		if harmlessSetting(s.name, s.value) {
			continue
		}
		at := slices.IndexFunc(allowed, func(had setting) bool { return had.String() == s.String() })
		if at < 0 {
			return fault.New(fault.Denied, "the git setting %.100q could make the user's git run a program", s.name).
				Hint("pass it to one command with git -c, or ask the user to set it")
		}
		allowed = allowed[at+1:]
	}
	return vetDestinations(root, slices.DeleteFunc(destinations(gitDir, all), func(d destination) bool {
		return len(earlier) > 0 && slices.ContainsFunc(known, func(had destination) bool { return had.typed == d.typed && had.path == d.path })
	}))
}

// harmlessKeys lists by section, from git-config(1), the settings that name no program and no file to write.
// A star stands for every key. What is not listed is refused, since git and its extensions keep adding settings.
var harmlessKeys = map[string]string{
	"add": "*", "advice": "*", "am": "*", "apply": "*", "checkout": "*", "clean": "*", "color": "*", "column": "*", "feature": "*",
	"grep": "*", "i18n": "*", "index": "*", "log": "*", "pack": "*", "pretty": "*", "rerere": "*", "sparse": "*", "stash": "*",
	"status": "*", "author": "*", "committer": "*", "versionsort": "*", "worktree": "*",
	"blame":  "date showemail ignorerevsfile markignoredlines",
	"branch": "autosetupmerge autosetuprebase sort merge rebase description vscode-merge-base gh-merge-base github-pr-owner-number github-pr-base-branch",
	"commit": "gpgsign cleanup status verbose",
	"core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf safecrlf eol sparsecheckout " +
		"sparsecheckoutcone quotepath whitespace abbrev commentchar compression untrackedcache preloadindex trustctime checkstat commitgraph longpaths worktree",
	"diff":       "algorithm renames renamelimit context colormoved mnemonicprefix noprefix submodule ignoresubmodules indentheuristic",
	"extensions": "objectformat refstorage worktreeconfig relativeworktrees",
	"fetch":      "prune prunetags recursesubmodules parallel writecommitgraph",
	"gc":         "auto autodetach",
	"init":       "defaultbranch",
	"lfs":        "repositoryformatversion access locksverify",
	"merge":      "conflictstyle ff log renames renamelimit stat autostash",
	"pull":       "rebase ff",
	"push":       "default autosetupremote followtags recursesubmodules",
	"rebase":     "autosquash autostash updaterefs stat",
	"receive":    "denynonfastforwards denydeletes",
	"remote":     "fetch push tagopt mirror prune prunetags promisor partialclonefilter skipfetchall followremotehead gh-resolved",
	"submodule":  "active branch ignore recurse fetchrecursesubmodules shallow",
	"tag":        "sort gpgsign",
	"user":       "name email useconfigonly",
}

// harmlessSetting reports whether a git setting, named as section.key, can run no program. vetDestinations separately checks
// the paths that it names.
func harmlessSetting(name, value string) bool {
	switch name {
	case "remote.url", "remote.pushurl", "remote.pushdefault", "submodule.url", "branch.remote", "branch.pushremote":
		// Any other scheme, or two colons, names a helper program.
		scheme, _, isURL := strings.Cut(value, "://")
		return !strings.HasPrefix(value, "-") && (isURL && slices.Contains([]string{"https", "http", "ssh", "git", "file", "git+ssh"}, scheme) ||
			!isURL && !strings.Contains(value, "::"))
	case "submodule.update":
		return slices.Contains([]string{"checkout", "rebase", "merge", "none"}, value)
	}
	section, key, _ := strings.Cut(name, ".")
	if section == "alias" { // an alias of one word can only be a git command, with no options
		return strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
	}
	return harmlessKeys[section] == "*" || slices.Contains(strings.Fields(harmlessKeys[section]), key)
}
