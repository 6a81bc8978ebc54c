package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
)

// The names of the files that GitFiles returns.
const (
	gitConfig     = "gitconfig"
	gitIgnore     = "gitignore"
	gitAttributes = "gitattributes"
)

// GitFiles returns, by name, the files that let git work in a sandbox: it commits in the user's name, adds no
// hidden file, finds each tracked one as the index has it, and leaves what was committed of any out of its patches.
func GitFiles(untracked, tracked []string) map[string]string {
	files := map[string]string{}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var config, ignore, attributes strings.Builder
	config.WriteString("[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n[gc]\nauto = 0\n[maintenance]\nauto = false\n" +
		"[filter \"spore-hidden\"]\nclean = git cat-file blob :0:%f\nsmudge = cat\nrequired = true\n[user]\nname = spore\nemail = spore@localhost\n")
	excludes := expand("~/.config/git/ignore")
	for _, s := range usersSettings() {
		if key, isUser := strings.CutPrefix(s.name, "user."); isUser && (key == "name" || key == "email") {
			config.WriteString(onlyIf(s.conditions, fmt.Sprintf("[user]\n%s = %s\n", key, quoted(s.value)), files))
		} else if s.name == "core.excludesfile" && len(s.conditions) == 0 {
			excludes = expand(s.value)
		}
	}
	usersRules, _ := textfile.Read(excludes, maxSettings)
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
	files[gitConfig], files[gitIgnore], files[gitAttributes] = config.String(), ignore.String(), attributes.String()
	return files
}

// onlyIf leaves it to git to judge the conditions of some settings, which for that must move to files of their own.
func onlyIf(conditions []string, settings string, files map[string]string) string {
	for _, condition := range slices.Backward(conditions) {
		name := fmt.Sprintf("%s.%d", gitConfig, len(files))
		files[name], settings = settings, fmt.Sprintf("[includeIf %s]\npath = %s\n", quoted(condition), name)
	}
	return settings
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quoted(text string) string { return `"` + escapes.Replace(text) + `"` }

// GitEnv points git at the GitFiles in a directory.
func GitEnv(dir string) []string {
	return []string{
		"GIT_CONFIG_SYSTEM=" + filepath.Join(dir, gitConfig), "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=core.excludesFile", "GIT_CONFIG_VALUE_0=" + filepath.Join(dir, gitIgnore),
		"GIT_CONFIG_KEY_1=core.attributesFile", "GIT_CONFIG_VALUE_1=" + filepath.Join(dir, gitAttributes),
	}
}
