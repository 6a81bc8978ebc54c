package confine

import (
	_ "embed"
	"strings"
)

//go:embed spore-confine.apparmor
var profile string

// AppArmorProfile returns the profile that lets the spore-confine in dir, and the spore-core beside it, use user namespaces.
func AppArmorProfile(dir string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `^`, `\^`)
	return strings.ReplaceAll(profile, "/usr/local/bin", escape.Replace(dir))
}
