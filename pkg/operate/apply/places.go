package apply

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// place reads, writes and removes the machine's copy of one thing in the folder.
type place struct {
	read  func() (text []byte, exists bool, err error)
	write func(content) error
	// remove's argument is true if the user has agreed to lose the thing's history.
	remove func(asked bool) error
	// history, if it is set, says what a removal would lose.
	history func() string
	// upToDate, if it is set, checks what a comparison of the text cannot, such as the file's mode.
	upToDate func(content) bool
}

func (p *Plan) placeOf(path string) place {
	t, cfg := parse(path), p.host.Config
	switch t.kind {
	case addressEntry:
		return p.entryPlace(config.AddressesFile, t.name)
	case hookEntry:
		at := p.entryPlace(config.HooksFile, t.name)
		at.history = func() string { return p.hookHistory(t.name) }
		return at
	case actionFile:
		return filePlace(cfg.Dir, path, true)
	}
	ws, err := lookup.Workspace(cfg, t.spore)
	switch {
	case fault.Is(err, fault.UnknownSpore):
		return place{read: func() ([]byte, bool, error) { return nil, false, nil }, write: func(c content) error {
			_, err := scaffold.Define(cfg, t.spore, scaffold.Options{Definition: c.text, DefinitionName: p.shown(path)})
			return err // this is the definition, which is written before a spore's other files
		}}
	case err == nil && (ws.IsOneOff() || ws.IsConversation()):
		err = fault.New(fault.Exists, "the name %s is taken by a conversation or a one-off", t.spore).Hint("choose another")
	}
	switch {
	case err != nil:
		return place{read: func() ([]byte, bool, error) { return nil, false, err }, write: func(content) error { return err }}
	case t.kind == definitionFile:
		return p.definitionPlace(ws)
	case t.kind == scheduleFile:
		return schedulePlace(cfg, ws, t.name)
	}
	// The agent may have put links in the folders that it can write, so no path may lead out of the top-level folder.
	if top, rest, nested := strings.Cut(t.name, "/"); nested {
		return filePlace(ws.Path(top), rest, false)
	}
	return filePlace(ws.Dir, t.name, false)
}

// filePlace is the place of a file beneath dir. Unless owners is set, an agent can write there, and may have left anything
// under the name.
func filePlace(dir, name string, ownerOnly bool) place {
	return place{
		read: func() ([]byte, bool, error) {
			text, err := textfile.ReadIn(dir, name, maxFile)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, false, nil
			} else if !ownerOnly {
				err = nil // an unreadable file counts as different, and is replaced
			}
			return text, true, err
		},
		write: func(c content) error {
			mode := fs.FileMode(0o644)
			if c.executable {
				mode = 0o755
			}
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
			return atomicfile.ReplaceUnder(dir, name, c.text, mode, atomicfile.Durable)
		},
		remove: func(bool) error {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			defer root.Close()
			return root.Remove(name)
		},
		upToDate: func(c content) bool {
			info, err := os.Lstat(filepath.Join(dir, name))
			return err == nil && (info.Mode()&0o100 != 0) == c.executable
		},
	}
}

// entryPlace is the place of an entry in a JSON file. Removing the entry keeps its secrets, so that reverting a commit
// restores a working entry.
func (p *Plan) entryPlace(file, name string) place {
	cfg := p.host.Config
	set := func(value any) error {
		return cfg.EditServerFile(file, []string{name}, value, func(_, _ config.ServerFile) error { return nil })
	}
	return place{
		read: func() ([]byte, bool, error) {
			present, err := cfg.ServerFile(file)
			if err != nil {
				return nil, false, err
			}
			if p.parsed.text != string(present.Text) || p.parsed.err != nil {
				p.parsed.text = string(present.Text)
				p.parsed.entries, p.parsed.err = entriesOf(present)
			}
			return p.parsed.entries[name], p.parsed.entries[name] != nil, p.parsed.err
		},
		write:  func(c content) error { return set(json.RawMessage(c.text)) },
		remove: func(bool) error { return set(nil) },
	}
}

func (p *Plan) hookHistory(name string) string {
	k, _ := webhook.Find(p.host, name)
	if requests, _, err := webhook.Log(p.host, k, 1); err != nil || len(requests) > 0 {
		return "requests on record"
	}
	return ""
}

func (p *Plan) definitionPlace(ws workspace.Workspace) place {
	return place{
		read: func() ([]byte, bool, error) {
			text, err := textfile.ReadIfAny(ws.Path(workspace.Definition), maxFile)
			return text, true, err
		},
		write: func(c content) error {
			_, err := scaffold.Revise(p.host.Config, ws, func(string, []byte) ([]byte, error) { return c.text, nil })
			return err
		},
		remove: func(asked bool) error {
			_, err := p.host.Remove(ws.Name, asked)
			return err
		},
		history: func() string { return scaffold.WouldLose(p.host.Config, ws) },
	}
}

func schedulePlace(cfg *config.Config, ws workspace.Workspace, name string) place {
	return place{
		read:   filePlace(ws.Path(scheduledir.Name), name+schedule.Suffix, false).read,
		write:  func(c content) error { return schedule.Install(ws, name, c.text) },
		remove: func(bool) error { return clock.RemoveSchedule(cfg, ws.Name, name) },
		history: func() string {
			if summary, err := record.Summarize(ws); err != nil || !summary.Firings[name].Due.IsZero() {
				return "slots on record"
			}
			return ""
		},
		upToDate: func(content) bool {
			files, _ := schedule.ReadDir(ws.Dir)
			return slices.ContainsFunc(files, func(f schedule.File) bool { return f.Name == name && f.ByOwner(ws) })
		},
	}
}
