package project

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// secrecy is what a file's name says about it.
type secrecy int

const (
	public secrecy = iota
	secret
	// secretIfKey holds a key or a certificate, and only its content tells which.
	secretIfKey
	// perhapsKey has a name that keys often have, and other files too.
	perhapsKey
	// secretInPart is needed for its other settings.
	secretInPart
)

func secrecyOf(name string) secrecy {
	name = original(name)
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", ".netrc", ".git-credentials", ".pypirc", ".pgpass", ".dev.vars":
		return secret
	case ".npmrc", ".yarnrc.yml":
		return secretInPart
	}
	if len(name) > len(".env") && strings.HasPrefix(name, ".env") && strings.ContainsAny(name[4:5], ".-_") {
		switch name[strings.LastIndexAny(name, ".-_")+1:] {
		case "example", "sample", "template", "dist", "defaults":
			return public
		}
		return secret
	}
	switch filepath.Ext(name) {
	case ".env", ".p12", ".pfx", ".ppk", ".jks":
		return secret
	case ".pem", ".key":
		return secretIfKey
	case ".p8", ".asc", ".priv", ".private":
		return perhapsKey
	case "", ".json":
		lower := strings.ToLower(name)
		for _, word := range [...]string{"key", "id_", "rsa", "dsa", "25519", "ssh", "priv", "deploy", "secret", "credential", "account", "adminsdk"} {
			if strings.Contains(lower, word) {
				return perhapsKey
			}
		}
	}
	return public
}

// original is the name of the file that an editor's or a person's copy was made of.
func original(name string) string {
	name = strings.TrimSuffix(strings.Trim(name, "#"), "~")
	switch suffix := filepath.Ext(name); suffix {
	case ".bak", ".backup", ".old", ".orig", ".save", ".swp":
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// isPrivateKey reports whether a file is a key in PEM, or a cloud account's JSON with one in it.
func isPrivateKey(content []byte) bool {
	content = bytes.TrimLeft(content, "\xef\xbb\xbf \r\n")
	return bytes.HasPrefix(content, []byte("-----BEGIN ")) && !isCertificate(content) ||
		bytes.HasPrefix(content, []byte("{")) && bytes.Contains(content, []byte("PRIVATE KEY-----"))
}

func isSecretDir(name string) bool { return name == ".ssh" || name == ".gnupg" || name == ".aws" }

// isCertificate reports whether a file holds only what is meant to be handed out.
func isCertificate(content []byte) bool {
	return bytes.Contains(content, []byte("-----BEGIN ")) && !bytes.Contains(content, []byte("PRIVATE KEY"))
}

// redact blanks the credentials in the settings of npm, Yarn or git, and keeps the file's size.
func redact(content []byte) []byte {
	content = slices.Clone(content)
	for line := range bytes.Lines(content) {
		line = bytes.TrimRight(line, "\r\n")
		key, _, _ := bytes.Cut(bytes.ToLower(line), []byte("="))
		if slices.ContainsFunc([]string{"_auth", "_password", "npmauth", "extraheader"}, func(word string) bool { return bytes.Contains(key, []byte(word)) }) {
			copy(line, bytes.Repeat([]byte("#"), len(line)))
		}
		if scheme, rest, isURL := bytes.Cut(line, []byte("://")); isURL && bytes.Contains(scheme, []byte("http")) {
			host, _, _ := bytes.Cut(rest, []byte("/"))
			copy(host, bytes.Repeat([]byte("x"), max(bytes.LastIndexByte(host, '@'), 0)))
		}
	}
	return content
}

// isPackages reports whether a directory holds others' code, whose test keys and editor settings are not the user's.
func isPackages(name string) bool { return name == "node_modules" || name == "site-packages" }

// runsLater reports whether a program on the host acts on an entry, or on all that is in it, without being asked.
func runsLater(dir, name string, kind fs.FileMode) bool {
	switch name {
	case ".spore", ".husky", ".githooks":
		return true
	case ".envrc", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml", ".mcp.json",
		".nvim.lua", ".nvimrc", ".exrc", ".lazy.lua", ".dir-locals.el":
		return !kind.IsDir()
	case ".vscode", ".zed", ".idea", ".claude", ".cursor", ".codex", ".gemini", ".devcontainer":
		return kind&fs.ModeSymlink != 0
	}
	switch dir {
	case ".vscode", ".zed", ".claude", ".cursor", ".codex", ".gemini", ".devcontainer":
		return slices.Contains([]string{
			"tasks.json", "settings.json", "settings.local.json", "launch.json", "debug.json", "mcp.json", "hooks.json", "hooks", "config.toml", "devcontainer.json",
		}, name)
	case ".idea":
		return name == "workspace.xml" || name == "watcherTasks.xml" || name == "startup.xml" || name == "runConfigurations"
	}
	return strings.HasPrefix(name, ".spore.") || name == ".spens.config.json" || strings.HasSuffix(name, ".code-workspace")
}

// gitRuns is runsLater for the entries of a git directory.
func gitRuns(name string) bool {
	return isGitConfig(name) || name == "commondir" || name == "hooks"
}

func isGitConfig(name string) bool { return name == "config" || name == "config.worktree" }

// harmlessSetting reports whether a git setting, named as section.key, can run no program. It allows what
// git init and git clone write, and little else.
func harmlessSetting(name, value string) bool {
	switch name {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
		"core.symlinks", "core.autocrlf", "core.eol", "core.sparsecheckout", "core.sparsecheckoutcone",
		"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
		"user.name", "user.email", "init.defaultbranch", "commit.gpgsign", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote",
		"branch.merge", "branch.rebase", "branch.vscode-merge-base", "remote.fetch", "remote.tagopt", "remote.mirror", "submodule.active":
		return true
	case "remote.url", "remote.pushurl", "submodule.url", "branch.remote":
		return !strings.Contains(value, "::") // that names a helper program
	}
	return false
}
