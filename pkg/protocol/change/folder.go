package change

import "strings"

// BuildFolder returns the outermost directory above a path whose name shows that it holds build output or dependencies. It returns
// "" if there is none.
func BuildFolder(path string) string {
	if strings.Contains(path, ".git/") { // a branch can be named build/x, and a repository cannot be built again
		return ""
	}
	for start := 0; ; {
		name, _, more := strings.Cut(path[start:], "/")
		if !more {
			return ""
		}
		switch name {
		case "node_modules", "__pycache__", ".venv", "venv", "site-packages", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
			"target", "build", "dist", "_build", ".build", ".gradle", ".next", ".nuxt", ".turbo", ".cache", ".zig-cache":
			return path[:start+len(name)]
		}
		start += len(name) + 1
	}
}

// Remark is what a list of changes says of this one, besides its kind and its path. It is empty for most.
func (c Change) Remark() string {
	if c.RunsUnasked {
		return "this machine runs it automatically"
	}
	return c.Summary
}
