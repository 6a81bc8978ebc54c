package backup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/record/workspace"
)

// tiesFile is the file at the top of a single spore's archive that holds its ties.
const tiesFile = ".ties.json"

// ties are the settings of a spore that cannot be found from its workspace, such as its hooks and chats.
type ties struct {
	// Hooks are entries of hooks.json. They name the variables of their secrets, and contain no secret.
	Hooks map[string]json.RawMessage `json:"hooks,omitempty"`
	Chats []string                   `json:"chats,omitempty"`
	// Permissions counts the things that a person had always allowed.
	Permissions int `json:"permissions,omitempty"`
}

// tiesOf collects a spore's ties. With an error, it still returns those that it could read.
func tiesOf(cfg *config.Config, ws workspace.Workspace) (ties, error) {
	permissions, _ := ws.Permissions()
	t := ties{Hooks: map[string]json.RawMessage{}, Chats: cfg.ChatsOf(ws.Name), Permissions: len(permissions)}
	entries, err := readEntries(cfg, config.HooksFile)
	hooks, _ := hook.Load(cfg.ServerFile)
	for _, k := range hooks {
		// Leave out a broken hook, which may contain the secret itself in place of a variable.
		if slices.Contains(k.Spores, ws.Name) && k.Problem != nil {
			err = k.Problem
		} else if slices.Contains(k.Spores, ws.Name) {
			t.Hooks[k.Name] = entries[k.Name]
		}
	}
	return t, err
}

func readEntries(cfg *config.Config, name string) (map[string]json.RawMessage, error) {
	file, err := cfg.ServerFile(name)
	if err != nil {
		return nil, err
	}
	return file.Entries()
}

// readTies returns nil for an archive from an older release, which has no tiesFile.
func readTies(path string) (t *ties, err error) {
	text, err := textfile.ReadIfAny(path, 2*config.MaxSize)
	if err != nil || len(text) > 0 && json.Unmarshal(text, &t) != nil {
		return nil, fault.New(fault.BadArchive, "the archive's %s is damaged", tiesFile)
	}
	return t, nil
}

// restoreTies restores a spore's hooks, and adds to Missing the ties that it cannot restore. former is the spore's name in the
// archive.
func (r *Restored) restoreTies(cfg *config.Config, t *ties, former, name string) {
	if t == nil {
		r.addMissing(fault.New(fault.NotFound, "this backup is of an earlier release, which kept no webhooks or chats").
			Hint("if %s had any, add them with spore hook add and spore telegram add", name))
		return
	}
	for _, hookName := range slices.Sorted(maps.Keys(t.Hooks)) {
		if err := restoreHook(cfg, hookName, t.Hooks[hookName], former, name); err != nil {
			why := fault.From(err, fault.BadConfig)
			r.addMissing(fault.New(why.Type, "%s does not get the hook %s: %s", name, hookName, why.Message).Hint("%s", cmp.Or(why.Next, "add it with spore hook add")))
		} else {
			r.Hooks = append(r.Hooks, hookName)
		}
	}
	bound := cfg.ChatsOf(name)
	for _, chat := range t.Chats {
		if !slices.Contains(bound, chat) {
			r.addMissing(fault.New(fault.NotPaired, "the chat %s is not bound to %s", chat, name).Hint("pair it again with spore telegram add"))
		}
	}
	if t.Permissions > 0 {
		r.addMissing(fault.New(fault.Denied, "what was always allowed is not restored, since an archive may come from a stranger").
			Hint("%s will ask again; for unattended work, put its hosts in the network line with spore edit %[1]s", name))
	}
}

// restoreHook adds a hook, and never replaces one. If this machine has the same hook for other spores, the restored spore is
// added to it. That happens when two spores shared a hook.
func restoreHook(cfg *config.Config, hookName string, entry json.RawMessage, former, name string) error {
	var wanted, present map[string]json.RawMessage
	entries, err := readEntries(cfg, config.HooksFile)
	if err = cmp.Or(err, json.Unmarshal(entry, &wanted)); err != nil {
		return err
	}
	hooks, _ := hook.Load(cfg.ServerFile)
	existing, exists := hook.Find(hooks, hookName)
	_ = json.Unmarshal(entries[hookName], &present)
	delete(wanted, "spore")
	delete(present, "spore")
	same := maps.EqualFunc(wanted, present, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
	switch {
	case slices.Contains(existing.Spores, name):
		return nil
	case exists && (!same || former != name):
		return fault.New(fault.Exists, "this machine has a hook of that name, for another spore").Hint("add %s to its spores in %s, or use spore hook add", name, config.HooksFile)
	case len(wanted) == 0:
		return fault.New(fault.BadArchive, "its entry is empty")
	}
	wanted["spore"], _ = json.Marshal(append(existing.Spores, name))
	return cfg.EditServerFile(config.HooksFile, []string{hookName}, wanted, func(_, after config.ServerFile) error {
		hooks, err := hook.Parse(after)
		if k, _ := hook.Find(hooks, hookName); k.Problem != nil {
			return k.Problem
		}
		return err
	})
}
