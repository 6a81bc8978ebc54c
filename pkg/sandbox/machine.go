package sandbox

import (
	"io/fs"
	"strings"
)

// machine is the settings that decide whether a sandbox can be built.
type machine struct {
	files fs.FS
	root  bool
}

func (m machine) sysctl(name string) string {
	value, _ := fs.ReadFile(m.files, "proc/sys/"+strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}

func (m machine) has(path string) bool {
	_, err := fs.Stat(m.files, path)
	return err == nil
}

// disabledNamespace names a sysctl that allows no namespace of a kind that a sandbox needs.
func (m machine) disabledNamespace() string {
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts"} {
		if name := "user.max_" + kind + "_namespaces"; m.sysctl(name) == "0" {
			return name
		}
	}
	return ""
}
