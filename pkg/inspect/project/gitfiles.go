package project

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// GitFiles returns, by name, the files that let git work in a sandbox: it commits in the user's name, adds no
// hidden file, finds each tracked one as the index has it, and leaves what was committed of any out of its patches.
func GitFiles(untracked, tracked []string) map[string]string {
	files := map[string]string{}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var config, ignore, attributes strings.Builder
	config.WriteString("[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n[core]\ntrustctime = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n" +
		"[filter \"spore-hidden\"]\nclean = git cat-file blob :0:%f\nsmudge = cat\nrequired = true\n[user]\nname = spore\nemail = spore@localhost\n")
	users, _ := usersSettings()
	for _, s := range users {
		if key, isUser := strings.CutPrefix(s.name, "user."); isUser && (key == "name" || key == "email") {
			config.WriteString(onlyIf(s.conditions, fmt.Sprintf("[user]\n%s = %s\n", key, quoted(s.value)), files))
		}
	}
	usersRules, _ := textfile.Read(excludesFile(users), maxSettings)
	fmt.Fprintf(&ignore, "%s\n", usersRules)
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
	files[inspection.GitConfig], files[inspection.GitIgnore], files[inspection.GitAttributes] = config.String(), ignore.String(), attributes.String()
	return files
}

// onlyIf leaves it to git to judge the conditions of some settings, which for that must move to files of their own.
func onlyIf(conditions []string, settings string, files map[string]string) string {
	for _, condition := range slices.Backward(conditions) {
		name := fmt.Sprintf("%s.%d", inspection.GitConfig, len(files))
		files[name], settings = settings, fmt.Sprintf("[includeIf %s]\npath = %s\n", quoted(condition), name)
	}
	return settings
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quoted(text string) string { return `"` + escapes.Replace(text) + `"` }

func excludesFile(users []setting) string {
	path := "~/.config/git/ignore"
	for _, s := range users {
		if s.name == "core.excludesfile" && len(s.conditions) == 0 {
			path = s.value
		}
	}
	return hostdir.Expand(path)
}

// UsersGitFiles lists the files of the user's own that a survey reads.
func UsersGitFiles() []string {
	users, files := usersSettings()
	return slices.DeleteFunc(append(files, excludesFile(users)), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
