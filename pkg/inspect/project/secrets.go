package project

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/protocol/mcpspec"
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
	// secretInPart has credentials among other settings that tools need.
	secretInPart
)

func secrecyOf(name string) secrecy {
	name = original(strings.ToLower(name))
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", ".netrc", ".git-credentials", ".pypirc", ".pgpass", ".dev.vars",
		"_netrc", ".htpasswd", ".vault-token", ".vault_pass", ".dockercfg", ".s3cfg", ".mylogin.cnf":
		return secret
	case ".npmrc", ".yarnrc", ".yarnrc.yml", ".mcp.json", "mcp.json", "settings.local.json", "opencode.json", "opencode.jsonc":
		return secretInPart
	case "debug.keystore": // Android's, whose password everyone knows and which a build needs
		return public
	}
	if len(name) > len(".env") && strings.HasPrefix(name, ".env") && strings.ContainsAny(name[4:5], ".-_ 0123456789") {
		switch name[strings.LastIndexAny(name, ".-_")+1:] {
		case "example", "sample", "template", "dist", "defaults":
			return public
		}
		return secret
	}
	switch filepath.Ext(name) {
	case ".env", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfstate", ".kdbx", ".keytab":
		return secret
	case ".pem", ".key":
		return secretIfKey
	case ".p8", ".asc", ".priv", ".private":
		return perhapsKey
	case "", ".json":
		for _, word := range [...]string{"key", "id_", "rsa", "dsa", "25519", "ssh", "priv", "deploy", "secret", "credential", "account", "adminsdk"} {
			if strings.Contains(name, word) {
				return perhapsKey
			}
		}
	}
	if strings.HasPrefix(name, "id_") { // often followed by a host's name
		return perhapsKey
	}
	return public
}

// original returns the name of the file that a backup copy was made from, by an editor, a file manager or a person.
func original(name string) string {
	for before := ""; name != before; {
		before, name = name, strings.TrimSuffix(strings.Trim(name, "#"), "~")
		switch suffix := filepath.Ext(name); suffix {
		case ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".txt":
			name = strings.TrimSuffix(name, suffix)
		}
		if space := strings.LastIndexByte(name, ' '); space > 0 {
			if word := strings.Trim(name[space+1:], "()-0123456789"); word == "" || word == "copy" {
				name = name[:space]
			}
		}
	}
	return name
}

// isPrivateKey reports whether a file is a key in PEM, or a cloud account's JSON with a key in it. A program that only mentions
// or embeds a key begins differently, and has to stay readable.
func isPrivateKey(content []byte) bool {
	content = bytes.TrimLeft(content, "\xef\xbb\xbf \r\n")
	starts := func(text string) bool { return bytes.HasPrefix(content, []byte(text)) }
	return starts("-----BEGIN ") && !isCertificate(content) || starts(puttyKey) ||
		(starts("{") || starts("Bag Attributes") || starts("Key Attributes")) && marksPrivateKey(content)
}

const puttyKey = "PuTTY-User-Key-File-"

// marksPrivateKey finds the opening or closing line of a PEM, OpenPGP or PuTTY key.
func marksPrivateKey(text []byte) bool {
	return slices.ContainsFunc([]string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", puttyKey}, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}

func isSecretDir(name string) bool {
	return hostdir.IsLoginDir(name) || name == ".envs" || name == ".secrets"
}

// isCertificate reports whether a file holds only what is meant to be handed out.
func isCertificate(content []byte) bool {
	return bytes.Contains(content, []byte("-----BEGIN ")) && !bytes.Contains(content, []byte("PRIVATE KEY"))
}

// redact blanks the credentials in the settings of npm, Yarn, git or an agent, and keeps the file's size.
func redact(name string, content []byte) []byte {
	if strings.Contains(strings.ToLower(name), ".json") {
		return mcpspec.Redact(content)
	}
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
