package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	firstSettings = "[include]\npath = /etc/gitconfig\n[user]\nname = spore\nemail = spore@localhost\n"
	lastSettings  = "[safe]\ndirectory = *\n[core]\ntrustctime = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n" +
		"[filter \"spore-hidden\"]\nclean = git cat-file blob :0:%f\nsmudge = cat\nrequired = true\n"
	// noSigning outranks a repository's own settings, under which every commit would fail for want of a key.
	noSigning = "[commit]\ngpgsign = false\n[tag]\ngpgsign = false\n"
)

// carriedKeys lists more of the user's settings to copy into the sandbox: those that affect what is committed or checked out.
// The format is that of harmlessKeys. These settings may run programs, which is safe in the sandbox.
var carriedKeys = map[string]string{
	"core":    "hookspath checkroundtripencoding protecthfs protectntfs sharedrepository bigfilethreshold commentstring",
	"filter":  "clean smudge process required",
	"merge":   "name driver recursive default renormalize directoryrenames autostash suppressdest branchdesc",
	"diff":    "textconv xfuncname wordregex binary indentheuristic",
	"lfs":     "fetchinclude fetchexclude skipdownloaderrors allowincompletepush setlockablereadonly",
	"pull":    "twohead octopus",
	"rebase":  "backend forkpoint rebasemerges",
	"init":    "defaultobjectformat defaultrefformat",
	"format":  "signoff",
	"trailer": "*",
	"url":     "insteadof pushinsteadof",
}

// carried reports whether git in the sandbox gets a setting. It gets none for signing, since it has no key.
func (s setting) carried() bool {
	section, key, _ := strings.Cut(s.name, ".")
	if text, safe := devtools.WithoutCredentials(s.subsection + " " + s.value); !safe || text != s.subsection+" "+s.value {
		return false
	}
	if key == "gpgsign" || s.name == "core.worktree" || section == "color" || section == "column" {
		return false
	}
	return harmlessSetting(s.name, s.value) || carriedKeys[section] == "*" || slices.Contains(strings.Fields(carriedKeys[section]), key)
}

// text is the setting as a file has it.
func (s setting) text() string {
	section, key, _ := strings.Cut(s.name, ".")
	if s.subsection != "" {
		section += " " + quoted(s.subsection)
	}
	if !s.blank {
		key += " = " + quoted(s.value)
	}
	return "[" + section + "]\n" + key + "\n"
}

// Git returns the settings that make git work in a sandbox as it does outside. With them, git adds no hidden file and sees each
// tracked hidden file as unchanged. It also leaves the committed content of hidden files out of its patches. roots are the lent
// directories.
func Git(roots, untracked, tracked []string) inspection.Git {
	git := inspection.Git{Files: map[string]string{}}
	var users []setting
	users, git.Sources = usersSettings()
	var defaults, config, strict strings.Builder
	for _, s := range users {
		if !s.carried() {
			continue
		}
		switch s.name {
		case "core.hookspath":
			if s.value = hostdir.Expand(s.value); filepath.IsAbs(s.value) {
				git.Hooks = append(git.Hooks, s.value)
			}
		case "filter.clean", "filter.smudge", "filter.process":
			// Unless a filter is required, git takes the raw file when the program is missing.
			fmt.Fprintf(&defaults, "[filter %s]\nclean = cat\nsmudge = cat\n", quoted(s.subsection))
			strict.WriteString(onlyIf(s.conditions, fmt.Sprintf("[filter %s]\nrequired = true\n", quoted(s.subsection)), git.Files))
			fallthrough
		case "merge.driver", "diff.textconv":
			s.value = withRealHome(s.value)
			if program := programOf(s.value); filepath.IsAbs(program) {
				git.Programs = append(git.Programs, program)
			}
		}
		config.WriteString(onlyIf(s.conditions, s.text(), git.Files))
	}
	git.Files[inspection.GitConfig] = defaults.String() + firstSettings + config.String() + strict.String() + lastSettings

	ignore, attributes := hidingRules(untracked, tracked)
	var overrides strings.Builder
	if git.Signs = signs(users, roots); git.Signs {
		overrides.WriteString(noSigning)
	}
	for _, list := range ruleFiles(users, roots) {
		name := fmt.Sprintf("gitrules.%d", len(git.Files))
		git.Files[name] = list.read() + "\n" + map[string]string{excludesSetting: ignore, attributesSetting: attributes}[list.name]
		list.value = sandbox.DirMark + "/" + name
		overrides.WriteString(onlyIf(list.conditions, list.text(), git.Files))
	}
	git.Files[inspection.GitOverrides] = overrides.String()
	return git
}

// signs reports whether git outside the sandbox may sign commits or tags in one of the roots. A condition that turns signing on
// is assumed to be true.
func signs(users []setting, roots []string) bool {
	for _, root := range roots {
		_, common := gitDirs(root)
		config, _ := beneath.ReadFile(common, "config", maxSettings)
		own, _ := settings(config)
		on := map[string]bool{}
		for _, s := range slices.Concat(users, own) {
			if value := s.blank || !slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(s.value)); value || len(s.conditions) == 0 {
				on[s.name] = value
			}
		}
		if on["commit.gpgsign"] || on["tag.gpgsign"] {
			return true
		}
	}
	return false
}

// withRealHome spells out the home in a command's first word, since the sandbox has another.
func withRealHome(command string) string {
	for _, home := range []string{"~/", "$HOME/"} {
		if rest, found := strings.CutPrefix(command, home); found {
			return hostdir.Expand("~/") + rest
		}
	}
	return command
}

func programOf(command string) string {
	end := " "
	if strings.HasPrefix(command, `"`) || strings.HasPrefix(command, "'") {
		end, command = command[:1], command[1:]
	}
	program, _, _ := strings.Cut(command, end)
	return program
}

func hidingRules(untracked, tracked []string) (string, string) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var ignore, attributes strings.Builder
	for _, path := range untracked {
		fmt.Fprintf(&ignore, "/%s\n", literal.Replace(path))
	}
	for _, path := range tracked {
		fmt.Fprintf(&attributes, "%s filter=spore-hidden\n", quoted("/"+literal.Replace(path)))
	}
	for _, path := range slices.Concat(untracked, tracked) {
		pattern := "/" + literal.Replace(path)
		fmt.Fprintf(&attributes, "%s -diff\n%s -diff\n", quoted(pattern), quoted(pattern+"/**"))
	}
	return ignore.String(), attributes.String()
}

// onlyIf lets git itself evaluate the conditions of some settings. For that, the settings must move to files of their own.
func onlyIf(conditions []string, settings string, files map[string]string) string {
	for _, condition := range slices.Backward(conditions) {
		name := fmt.Sprintf("%s.%d", inspection.GitConfig, len(files))
		files[name], settings = settings, fmt.Sprintf("[includeIf %s]\npath = %s\n", quoted(condition), name)
	}
	return settings
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quoted(text string) string { return `"` + escapes.Replace(text) + `"` }

const excludesSetting, attributesSetting = "core.excludesfile", "core.attributesfile"

// ruleFile is a setting that names a list of ignored files or of attributes.
type ruleFile struct {
	setting
	// within, if set, is the lent directory that holds the list. An agent could have made it a link.
	within string
}

func (f ruleFile) read() string {
	var text []byte
	if f.within == "" {
		text, _ = textfile.Read(f.value, maxSettings)
	} else {
		text, _ = beneath.ReadFile(f.within, strings.TrimPrefix(f.value, f.within+"/"), maxSettings)
	}
	return string(text)
}

// ruleFiles lists them from the weakest to the strongest: git's defaults, the user's, and then each repository's own.
func ruleFiles(users []setting, roots []string) (lists []ruleFile) {
	all := append([]setting{
		{name: excludesSetting, value: filepath.Join(gitsDir(), "ignore")}, {name: attributesSetting, value: filepath.Join(gitsDir(), "attributes")},
	}, users...)
	for _, root := range roots {
		own, common := gitDirs(root)
		config, _ := beneath.ReadFile(common, "config", maxSettings)
		found, _ := settings(config)
		for _, s := range found {
			// A repository from elsewhere must not be able to show the agent an arbitrary file.
			if name := filepath.Base(s.value); strings.Contains(name, "ignore") || strings.Contains(name, "exclude") || strings.Contains(name, "attributes") {
				s.value, s.conditions = namedFrom(root, s.value), []string{"gitdir:" + own}
				all = append(all, s)
			}
		}
	}
	for _, s := range all {
		if s.name != excludesSetting && s.name != attributesSetting {
			continue
		}
		list := ruleFile{setting: s}
		list.value = hostdir.Expand(s.value)
		if at := slices.IndexFunc(roots, func(root string) bool { return strings.HasPrefix(list.value, root+"/") }); at >= 0 {
			list.within = roots[at]
		}
		lists = append(lists, list)
	}
	return lists
}

// UsersGitFiles lists the files of the user's own that a survey of some directories reads.
func UsersGitFiles(roots ...string) []string {
	users, files := usersSettings()
	for _, list := range ruleFiles(users, roots) {
		if list.within == "" {
			files = append(files, list.value)
		}
	}
	return slices.DeleteFunc(files, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
