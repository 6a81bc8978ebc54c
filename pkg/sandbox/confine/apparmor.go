package confine

import (
	_ "embed"
	"strings"
)

//go:embed spore-confine.apparmor
var profile string

// AppArmorProfile returns the profile that lets the programs in dir that start sandboxes use user namespaces.
func AppArmorProfile(dir string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `^`, `\^`)
	return strings.ReplaceAll(profile, "/usr/local/bin", escape.Replace(dir))
}
