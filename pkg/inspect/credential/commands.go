package credential

import (
	"bytes"
	"regexp"
	"sync"
)

// passwordOption matches a password that a script gives to a program as an argument.
var passwordOption = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\b(?:mysql|mariadb)[\w-]* (?:.* )?-p|\bsshpass -p ?|\bredis-cli (?:.* )?-a |\bcurl (?:.* )?(?:-u|--user) ["']?[^\s:]+:| --password )["']?([^\s"'$][^\s"']*)`)
})

// commandPasswords returns the passwords on the command lines of a text.
func commandPasswords(text []byte) (found []string) {
	for _, keyword := range []string{"mysql", "mariadb", "sshpass ", "redis-cli ", "curl ", " --password "} {
		for rest := text; ; {
			at := bytes.Index(rest, []byte(keyword))
			if at < 0 {
				break
			}
			var line []byte
			line, rest, _ = bytes.Cut(rest[at:], []byte("\n"))
			if !bytes.Contains(line, []byte(" -")) {
				continue
			}
			if groups := passwordOption().FindSubmatch(line); groups != nil && groups[1][0] != '-' && isDistinct(string(groups[1])) {
				found = append(found, string(groups[1]))
			}
		}
	}
	return found
}
