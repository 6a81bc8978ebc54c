package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/maintain"
	"github.com/spore/spore/pkg/operate/secrecy"
	"github.com/spore/spore/pkg/record/workspace"
)

// restoreMachine adds the contents of an unpacked archive to this machine. It replaces nothing, so it is safe to run again.
func restoreMachine(cfg *config.Config, dir string) (Restored, error) {
	r := Restored{Machine: true}
	var m manifest
	text, err := textfile.Read(filepath.Join(dir, manifestFile), config.MaxSize)
	if err != nil || json.Unmarshal(text, &m) != nil {
		return r, fault.New(fault.BadArchive, "the archive has no readable %s", manifestFile)
	}
	if err := syncFilesystem(dir); err != nil {
		return r, err
	}
	if m.Paused != nil { // pause first, or a tick could start the restored spores
		if err := errors.Join(os.MkdirAll(cfg.StateDir, 0o700), os.WriteFile(cfg.PauseFile(), []byte(*m.Paused), 0o600)); err != nil {
			return r, err
		}
	}
	r.restoreFiles(filepath.Join(dir, configPart), cfg.Dir, func(within string, text []byte) bool {
		return isSettings(within) && r.mergeSettings(cfg, within, text)
	})
	if restored, err := config.Load(); err != nil {
		r.skip(err)
	} else {
		cfg = restored
	}
	home := filepath.Join(dir, homePart)
	for _, name := range homeFiles {
		r.restoreFiles(filepath.Join(home, name), filepath.Join(cfg.Home, name), func(string, []byte) bool { return false })
	}
	r.restoreSpores(cfg, home, "")
	r.restoreSpores(cfg, home, workspace.OneOffs)
	if counted, err := maintain.StartLedger(cfg); err != nil {
		r.skip(err)
	} else if !counted && len(r.Spores) > 0 {
		r.addMissing(fault.New(fault.Exists, "this machine has a ledger of its own, so its limits do not count what the restored spores had spent").Hint("spore usage shows that"))
	}
	r.addMissingFromManifest(cfg, m)
	report, err := health.Check(cfg, health.Plans)
	r.addProblems(report)
	return r, err
}

// skip notes something that the archive has, and that was not restored.
func (r *Restored) skip(why error) {
	if why != nil {
		r.Skipped = append(r.Skipped, fault.From(why, fault.Internal))
	}
}

// restoreFiles copies the files of a tree that this machine lacks. It offers each regular file to merge first, and does no
// more with the file if merge returns true.
func (r *Restored) restoreFiles(from, to string, merge func(within string, text []byte) bool) {
	r.skip(filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		within, _ := filepath.Rel(from, source)
		target := filepath.Join(to, within)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case !entry.Type().IsRegular():
			link, _ := os.Readlink(source)
			if present, _ := os.Readlink(target); present != link {
				r.skip(os.Symlink(link, target))
			}
			return nil
		}
		text, err := os.ReadFile(source)
		if err != nil || merge(within, text) {
			return err
		}
		info, _ := entry.Info()
		if present, err := os.ReadFile(target); errors.Is(err, fs.ErrNotExist) {
			r.skip(atomicfile.Replace(target, text, info.Mode().Perm()))
		} else if !bytes.Equal(present, text) {
			r.skip(fault.New(fault.Exists, "%s differs from the backup's, and was kept", target).Hint("to take the backup's, remove it and restore again"))
		}
		return nil
	}))
}

// mergeSettings adds the entries that this machine's file lacks. It returns false if either file is not a JSON object.
func (r *Restored) mergeSettings(cfg *config.Config, name string, text []byte) bool {
	wanted, err := config.ServerFile{Path: name, Text: text}.Entries()
	present, presentErr := readEntries(cfg, name)
	if err != nil || presentErr != nil {
		return false
	}
	path := filepath.Join(cfg.Dir, name)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch have := present[key]; {
		case bytes.Equal(have, wanted[key]), have != nil && bytes.Contains(wanted[key], []byte(secrecy.Mask)):
		case path == cfg.Path() && key == "home":
			if have == nil {
				r.addMissing(fault.New(fault.Exists, "the spores had their home in %s, and now have it in %s", wanted[key], cfg.Home).
					Hint("to change that, move the directory and run spore config set home DIR"))
			}
		case have != nil:
			r.skip(fault.New(fault.Exists, "%s has an entry %.80q that differs from the backup's, and it was kept", path, key).Hint("to take the backup's, remove that entry and restore again"))
		default:
			r.skip(cfg.EditServerFile(name, []string{key}, wanted[key], func(_, _ config.ServerFile) error { return nil }))
		}
	}
	return true
}

// restoreSpores installs each spore in a directory. One that fails is noted, and the rest are still restored.
func (r *Restored) restoreSpores(cfg *config.Config, home, within string) {
	if info, err := os.Lstat(filepath.Join(home, within)); err != nil || !info.IsDir() {
		return
	}
	entries, err := os.ReadDir(filepath.Join(home, within))
	r.skip(err)
	for _, entry := range entries {
		if !entry.IsDir() || names.Check(entry.Name()) != nil {
			continue
		}
		staged := workspace.Workspace{Dir: filepath.Join(home, within, entry.Name())}
		ws, _, err := install(cfg, staged, filepath.Join(cfg.Home, within), entry.Name(), true)
		switch why := fault.From(err, fault.Internal); {
		case fault.Is(err, fault.Exists):
			r.skip(fault.New(fault.Exists, "%s already exists, and was kept", entry.Name()).Hint("to take the backup's, run spore rm %s and restore again", entry.Name()))
		case err != nil:
			r.skip(fault.New(why.Type, "%s was not restored: %w", entry.Name(), why))
		case within == "":
			r.Spores = append(r.Spores, ws.Name)
		}
	}
}

// addMissingFromManifest adds to Missing what the manifest lists and this machine lacks.
func (r *Restored) addMissingFromManifest(cfg *config.Config, m manifest) {
	if unset := slices.DeleteFunc(m.Variables, cfg.Stored); len(unset) > 0 {
		r.lacking = append(r.lacking, unset...)
		r.addMissing(fault.New(fault.MissingKey, "no backup holds keys, and these are not set: %s", strings.Join(unset, ", ")).
			Hint("add a line NAME=VALUE for each to %s, with mode 0600", cfg.EnvironmentPath()))
	}
	present, _ := cfg.Secrets()
	for _, secret := range m.Secrets {
		if !slices.ContainsFunc(present, func(s config.Secret) bool { return s.Name == secret.Name }) {
			r.lacking = append(r.lacking, `"`+secret.Name+`"`)
			r.addMissing(fault.New(fault.MissingKey, "the secret %s is not set", secret.Name).
				Hint("spore secret set %s --env %s --for %s", secret.Name, secret.Env, strings.Join(secret.For, " --for ")))
		}
	}
	for _, login := range m.Logins {
		if _, err := os.Lstat(filepath.Join(filepath.Dir(cfg.LoginPath()), login)); err == nil {
			continue
		}
		if login == filepath.Base(cfg.LoginPath()) {
			r.addMissing(fault.New(fault.MissingKey, "the sign-in to ChatGPT is not restored").Hint("spore provider login chatgpt"))
		} else {
			r.addMissing(fault.New(fault.MissingKey, "sign-ins to MCP servers are not restored").Hint("spore mcp login SERVER"))
		}
	}
	for _, name := range m.Redacted {
		if text, _ := textfile.ReadIn(cfg.Dir, name, config.MaxSize); bytes.Contains(text, []byte(secrecy.Mask)) {
			r.addMissing(fault.New(fault.MissingKey, "%s held a secret", filepath.Join(cfg.Dir, name)).Hint("write it where that file says %s", secrecy.Mask))
		}
	}
	for _, name := range m.Schedules {
		if text, _ := textfile.ReadIn(cfg.Home, name, config.MaxSize); bytes.Contains(text, []byte(secrecy.Mask)) {
			r.addMissing(fault.New(fault.MissingKey, "%s had a URL that held a secret", filepath.Join(cfg.Home, name)).
				Hint("give that URL a name with spore address add, and set the schedule again with the name"))
		}
	}
	if len(m.LeftOut) > 0 {
		r.addMissing(fault.New(fault.NotFound, "the backup left out %s, which spore does not read", strings.Join(m.LeftOut, ", ")).Hint("copy what you need to %s", cfg.Dir))
	}
	r.addBudgets(m)
}

// addBudgets says which limits start again from zero. A batch's own --cost is a budget too, but the user never named it.
func (r *Restored) addBudgets(m manifest) {
	var named []string
	unnamed := false
	for _, name := range m.Budgets {
		switch spent, known := m.Spent[name]; {
		case strings.HasPrefix(name, workspace.BatchPrefix):
			unnamed = true
		case known:
			named = append(named, name+" had spent "+short.Money(spent))
		default:
			named = append(named, name)
		}
	}
	if len(named) > 0 {
		r.addMissing(fault.New(fault.NotFound, "budgets start again from zero: %s", strings.Join(named, ", ")).Hint("when you use one again, lower --cost by what it had spent"))
	}
	if unnamed {
		r.addMissing(fault.New(fault.NotFound, "the --cost of an unfinished batch starts again from zero").Hint("spore usage shows what each batch has spent"))
	}
}
