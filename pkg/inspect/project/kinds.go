package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
)

// kind is what a file's name says about its format.
type kind int

const (
	// settingsFile is also the kind of any file that is none of the others.
	settingsFile kind = iota
	program
	prose
	logFile
	// opaque is not searched. It is not text, or is made by a tool, or is meant to hold made-up secrets.
	opaque
)

// kindOf takes a name in lower case.
func kindOf(name string) kind {
	extension := filepath.Ext(name)
	switch extension {
	case ".o", ".a", ".d", ".so", ".obj", ".exe", ".dll", ".bin", ".class", ".jar", ".pyc", ".rlib", ".rmeta", ".wasm", ".map", ".lock", ".sum", ".snap", ".pub",
		".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".svg", ".pdf", ".mp3", ".mp4", ".wav", ".ttf", ".woff", ".woff2", ".css",
		".zip", ".gz", ".xz", ".zst", ".tar", ".parquet", ".npy", ".pt", ".db", ".sqlite", ".sqlite3",
		".example", ".sample", ".template", ".dist", ".defaults":
		return opaque
	case ".log", ".out", ".err", ".jsonl", ".ndjson":
		return logFile
	case ".md", ".rst", ".html", ".tex", ".patch", ".diff":
		return prose
	case ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".go", ".rs", ".java", ".kt", ".kts", ".scala", ".swift", ".m", ".dart", ".py", ".rb", ".php", ".pl", ".pm", ".t", ".vim", ".el", ".hs", ".zig", ".clj", ".lua", ".r",
		".ex", ".exs", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".tf", ".ipynb":
		if strings.HasPrefix(name, "test_") || containsAny(name, "_test.", ".test.", ".spec.", "_spec.", ".min.") {
			return opaque
		}
		return program
	}
	switch {
	case containsAny(name, "-lock.", ".example.", ".sample.", "-example", "-sample"):
		return opaque
	case strings.Contains(name, ".log."):
		return logFile
	}
	return settingsFile
}

// namesCredentials reports whether a file's name says outright that the file is secret. The name must come from original, which
// removes any .txt.
func namesCredentials(name string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	switch first {
	case "secret", "secrets", "credentials", "creds", "password", "passwords", "kubeconfig", "apikey", "api_key", "api_keys":
		return true
	}
	return name == "auth.json" || name == "cookies" || strings.HasSuffix(name, ".kubeconfig")
}

// namesOneSecret reports whether a file of this name may hold a secret and nothing else.
func namesOneSecret(name string) bool { return containsAny(name, "secret", "pass", "token", "key") }

// namesSettings reports whether a name is one that people typically give to their own settings.
func namesSettings(name string) bool {
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	if kind := kindOf(name); kind == prose || kind == program && !slices.Contains([]string{".py", ".js", ".mjs", ".cjs", ".ts", ".php", ".rb", ".exs"}, name[len(stem):]) {
		return namesCredentials(name) // settings are seldom written in a language that is compiled
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return stem == "" || namesCredentials(name) || slices.ContainsFunc(words, func(word string) bool {
		switch strings.TrimSuffix(word, "s") {
		case "config", "conf", "setting", "appsetting", "secret", "credential", "local", "env", "key", "apikey", "token", "password", "prod", "production", "tfvar":
			return true
		}
		return word == "pass"
	})
}

// isBuilt reports whether a directory holds what a build or a package manager made.
func isBuilt(name string, entries []beneath.Entry) bool {
	switch name {
	case "build", "_build", "dist", "target", "obj", "vendor", "coverage", "Pods", "dist-packages", "__pycache__", ".next", ".nuxt", ".svelte-kit", ".turbo", ".tox", ".cache":
		return true
	}
	return has(entries, "CACHEDIR.TAG") || has(entries, "pyvenv.cfg") || has(entries, "CMakeCache.txt") || has(entries, "conda-meta")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
