package apply

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	maxFile    = 4 * units.MB
	maxDepth   = 8
	maxEntries = 100_000
	layout     = "a folder holds spores/NAME/spore.cmk, spores/NAME/schedules/NAME.cmk, spores/NAME/precursors/, actions/NAME.cmk, hooks.json and addresses.json"
)

// readFolder reads the folder into p.wanted. It follows links only within the folder, so that a commit cannot give an agent
// one of this machine's files.
func (p *Plan) readFolder() error {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return textfile.OpenError(p.dir, err)
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return textfile.OpenError(p.dir, err)
	}
	known := false
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case sporesFolder, action.Folder, config.HooksFile, config.AddressesFile:
			known = true
			p.readTree(root, name)
		case "environment", ".env", "secrets.json":
			p.mistake(fault.New(fault.Denied, "%s is a file of secrets", p.shown(name)).Hint("keep them in %s, and out of the folder", p.host.Config.EnvironmentPath()))
		default:
			if isMisplaced(root, name) {
				p.mistake(fault.New(fault.Usage, "%s would not be applied", p.shown(name)).Hint(layout))
			}
		}
	}
	if !known && len(p.Mistakes) == 0 {
		return fault.New(fault.Usage, "%s has nothing to apply", p.dir).Hint(layout)
	}
	return nil
}

// isMisplaced reports whether a top-level entry looks meant for spore, unlike a repository's README or Makefile.
func isMisplaced(root *os.Root, name string) bool {
	_, err := root.Stat(path.Join(name, workspace.Definition))
	stem := strings.TrimSuffix(strings.ToLower(name), path.Ext(name))
	meant := []string{"spore", "spores", "action", "actions", "hook", "hooks", "webhooks", "address", "addresses", "schedules", "precursors"}
	settings := []string{"config.json", "api.json", "mcp.json", "sources.json", "memory.json"}
	return !isIgnored(name) && path.Ext(name) != ".md" && (err == nil || path.Ext(name) == ".cmk" || slices.Contains(meant, stem) || slices.Contains(settings, name))
}

// isIgnored reports whether a file is a README, or something that git, an editor or a file manager left behind.
func isIgnored(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") || strings.HasPrefix(strings.ToUpper(name), "README") || name == "Thumbs.db"
}

func (p *Plan) readTree(root *os.Root, within string) {
	info, err := root.Stat(within)
	switch p.seen++; {
	case p.seen == maxEntries:
		p.mistake(fault.New(fault.TooLarge, "%s has %d entries or more", p.dir, maxEntries))
	case p.seen > maxEntries:
	case err != nil:
		p.mistake(textfile.OpenError(p.shown(within), err).Hint("a link must lead to something within the folder, by a relative path"))
	case strings.Count(within, "/") > maxDepth:
		p.seen = maxEntries // stop here, or a link to a parent would repeat this mistake forever
		p.mistake(fault.New(fault.TooLarge, "%s is more than %d folders deep", p.shown(within), maxDepth))
	case info.IsDir():
		entries, err := fs.ReadDir(root.FS(), within)
		p.mistake(err)
		for _, entry := range entries {
			if !isIgnored(entry.Name()) {
				p.readTree(root, path.Join(within, entry.Name()))
			}
		}
	case !info.Mode().IsRegular():
		p.mistake(fault.New(fault.Usage, "%s is not a regular file", p.shown(within)))
	case info.Size() > maxFile:
		p.mistake(textfile.TooLarge(p.shown(within), maxFile))
	default:
		text, err := root.ReadFile(within)
		if p.mistake(err); err == nil {
			p.refuseSecrets(within, decoded(text))
			p.want(within, content{text, info.Mode()&0o100 != 0})
		}
	}
}

func (p *Plan) want(within string, file content) {
	switch {
	case within == config.HooksFile || within == config.AddressesFile:
		entries, err := entriesOf(config.ServerFile{Path: p.shown(within), Text: file.text})
		if p.mistake(err); len(bytes.TrimSpace(decoded(file.text))) == 0 { // a failed export leaves an empty file
			p.mistake(fault.New(fault.BadConfig, "%s is empty", p.shown(within)).Hint("write {} if it should have no entries"))
		}
		for name, text := range entries {
			p.want(entryPath(within, name), content{text: text})
		}
	case parse(within).kind == unknown:
		p.mistake(fault.New(fault.BadName, "%s would not be applied", p.shown(within)).Hint(layout + "; a name is a letter, and then letters, digits, - or _"))
	default:
		p.wanted[within] = file
	}
}

// entriesOf returns each entry of a JSON file, reformatted so that spacing makes no difference.
func entriesOf(file config.ServerFile) (map[string][]byte, error) {
	compact, err := file.Entries()
	entries := map[string][]byte{}
	for key, entry := range compact {
		text, _ := json.MarshalIndent(entry, "", "  ")
		entries[key] = append(text, '\n')
	}
	return entries, err
}

// decoded returns a file's text as UTF-8, whichever encoding the editor used.
func decoded(text []byte) []byte {
	text, _ = io.ReadAll(textfile.Decode(bytes.NewReader(text)))
	return text
}

// refuseSecrets reports a file that contains a secret. The error gives the line of the first secret, and never its value.
func (p *Plan) refuseSecrets(within string, text []byte) {
	if secrets := p.secrets.In(text); len(secrets) > 0 {
		before, _, _ := bytes.Cut(text, []byte(secrets[0]))
		p.mistake(fault.New(fault.Denied, "%s:%d: this holds a secret", p.shown(within), bytes.Count(before, []byte("\n"))+1).
			Hint(`name an address of addresses.json or a "${VARIABLE}" in its place, and replace the secret if it has been committed`))
	}
}
