package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// searchPath is the policy's Path without repeats and relative entries.
func searchPath(policy Policy) (path []string) {
	for _, dir := range policy.Path {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !strings.Contains(dir, ":") && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	if path == nil {
		return []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	return path
}

func (l *layout) addToolchains() {
	for _, dir := range searchPath(l.policy) {
		l.addBin(dir)
	}
	for _, program := range l.policy.Tools {
		l.addLinked(program)
	}
}

// addBin exposes a directory of programs, the installation around it, and those that its links lead to.
func (l *layout) addBin(path string) {
	dir, links, err := l.resolve(path)
	if err != nil || l.writable(dir) || l.anyWritable(links) || l.isPrivate(dir) || l.isCommon(dir) || !l.known[dir].IsDir() {
		return
	}
	l.addLinks(links)
	if l.scanned[dir] {
		return
	}
	l.scanned[dir] = true
	if !l.isSystem(dir) {
		if name := filepath.Base(dir); name == "bin" || name == "sbin" || name == "shims" {
			l.addPrefix(filepath.Dir(dir))
		}
		l.exposeTool(dir)
	} else if dir != "/usr/local/bin" {
		return // a distribution's links stay within the system
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() == "rustup" {
			l.addRustup()
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			l.addLinked(filepath.Join(dir, entry.Name()))
		}
	}
}

// addLinked exposes the installation that a link on the search path leads into.
func (l *layout) addLinked(link string) {
	program, links, err := l.resolve(link)
	if err != nil || l.anyWritable(links) || l.isPrivate(program) {
		return
	}
	if mode := l.known[program].Mode(); !mode.IsRegular() || mode&0o111 == 0 {
		return
	}
	l.addLinks(links)
	if _, visible := l.holder(program); visible {
		return
	}
	dir := filepath.Dir(program)
	switch before, _, inModules := strings.Cut(program, "/node_modules/"); {
	case inModules:
		l.exposeTool(before + "/node_modules")
	case filepath.Base(dir) == "bin":
		l.addBin(dir)
	case l.isCommon(dir), filepath.Dir(dir) == l.home, filepath.Dir(dir) == l.home+"/.config":
		// A directory such as ~/Downloads or ~/.tool holds more than the program, so it is not exposed whole.
		l.exposeTool(program)
		l.addPrefix(dir)
	default:
		l.exposeTool(dir)
	}
}

// addPrefix exposes the parts of an installation that its programs need. Settings and credentials tend to be at its top or in etc.
// So the whole installation is shown only if it is known to hold neither.
func (l *layout) addPrefix(prefix string) {
	if prefix == l.home+"/.local" {
		l.addUserLibraries(prefix + "/lib")
	}
	if l.isCommon(prefix) {
		return
	}
	name := strings.TrimPrefix(filepath.Base(prefix), ".")
	switch {
	case l.has(prefix, "shims") && l.has(prefix, "versions"): // pyenv, rbenv and the like
		l.setEnv(strings.ToUpper(name)+"_ROOT", prefix)
		l.exposeTool(prefix)
		return
	case l.has(prefix, "pkg/tool"), l.has(prefix, "lib/modules"), l.has(prefix, "conda-meta"), l.has(prefix, "Cellar"): // Go, a JDK, conda, Homebrew
		l.exposeTool(prefix)
		return
	case name == "asdf" || name == "mise":
		l.setEnv(strings.ToUpper(name)+"_DATA_DIR", prefix)
	case name == "volta":
		l.setEnv("VOLTA_HOME", prefix)
		l.exposeTool(prefix + "/tools")
	}
	entries, _ := os.ReadDir(prefix)
	for _, entry := range entries {
		switch entry.Name() {
		case "bin", "lib", "lib64", "libexec", "include", "share", "node_modules", "installs", "plugins", "pyvenv.cfg":
			l.exposeTool(filepath.Join(prefix, entry.Name()))
		}
	}
}

// userCustomize lets Python find what `pip install --user` put on the host. PYTHONUSERBASE would do that too, but would send the
// sandbox's own installs to a read-only place.
const userCustomize = `import os, site, sys
site.addsitedir("%s/python%d.%d/site-packages" % ((os.environ.get("SPORE_USER_LIB"),) + sys.version_info[:2]))
`

func (l *layout) addUserLibraries(lib string) {
	l.exposeTool(lib)
	entries, _ := os.ReadDir(lib)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), "python") }) {
		l.setEnv("SPORE_USER_LIB", lib)
		l.setEnv("PYTHONPATH", l.dir)
		l.files["usercustomize.py"] = userCustomize
	}
}

func (l *layout) addRustup() {
	if home := cmp.Or(os.Getenv("RUSTUP_HOME"), l.home+"/.rustup"); filepath.IsAbs(home) && l.has(home, "toolchains") {
		l.setEnv("RUSTUP_HOME", home)
		l.exposeTool(home)
	}
}

// exposeTool exposes part of a toolchain, except the files at its top that are named like credentials.
func (l *layout) exposeTool(path string) {
	resolved, _, err := l.resolve(path)
	if err != nil || l.isCommon(resolved) {
		return
	}
	from := fromSystem
	if Within(resolved, l.home) {
		from = fromUser
	}
	holder, shown := l.holder(resolved)
	if l.expose(path, from); shown && holder.origin >= from {
		return
	}
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type()&fs.ModeSymlink == 0 && (strings.HasPrefix(name, ".env") || strings.HasPrefix(name, "credentials") ||
			slices.Contains([]string{".git", ".npmrc", ".netrc", ".pypirc", ".condarc", ".ssh", ".aws", "auth.json"}, name)) {
			l.secrets = append(l.secrets, filepath.Join(resolved, name))
		}
	}
}

// isCommon reports whether a directory holds many unrelated things, and so is never an installation.
func (l *layout) isCommon(dir string) bool {
	if rest, found := strings.CutPrefix(dir, l.home+"/"); found && l.home != "" {
		return slices.Contains([]string{".local", ".local/share", ".local/state", ".config", ".cache"}, rest)
	}
	return Within(l.home, dir) || slices.Contains([]string{"/", "/home", "/root", "/tmp", "/var", "/run", "/srv", "/mnt", "/var/lib", "/var/tmp"}, dir) ||
		filepath.Dir(dir) == "/home" || Within(dir, "/proc") || dir == "/dev"
}

func (l *layout) isSystem(dir string) bool {
	return (l.home == "/" || !Within(dir, l.home)) && slices.ContainsFunc(systemDirs(), func(system string) bool { return Within(dir, system) })
}

func (l *layout) has(dir, name string) bool {
	_, err := l.lstat(filepath.Join(dir, name))
	return err == nil
}

// setEnv keeps the first value, as the search path keeps the first program.
func (l *layout) setEnv(name, value string) {
	if !slices.ContainsFunc(l.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
		l.env = append(l.env, name+"="+value)
	}
}
