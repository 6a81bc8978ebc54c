package backup

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/apply"
	"github.com/spore/spore/pkg/operate/archive"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/secrecy"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// The top directory of a machine's archive has a name that no spore can have. It contains the manifest, the configuration
// and the home.
const (
	machineTop   = "spore.machine"
	manifestFile = "manifest.json"
	configPart   = "config"
	homePart     = "home"
)

// homeFiles are the entries of the home, besides workspaces, that are worth keeping.
var homeFiles = []string{record.SpentFolder, apply.AppliedFile, health.DismissedFile}

// manifest lists what a machine had that its archive does not contain.
type manifest struct {
	Variables []string        `json:"variables,omitempty"`
	Secrets   []config.Secret `json:"secrets,omitempty"`
	Logins    []string        `json:"logins,omitempty"`
	Budgets   []string        `json:"budgets,omitempty"`
	// Spent is what each of Budgets had spent. Older archives do not have it.
	Spent map[string]money.Micros `json:"spentMicros,omitempty"`
	// Redacted are the configuration files whose secrets were masked. LeftOut are those that were not packed.
	Redacted []string `json:"redacted,omitempty"`
	LeftOut  []string `json:"leftOut,omitempty"`
	// Schedules are the schedule files whose URLs had their tokens masked, as paths from the home.
	Schedules []string `json:"schedules,omitempty"`
	// Paused is the reason for the pause, or nil if spores were not paused.
	Paused *string `json:"paused,omitempty"`
}

// WriteAll writes every spore and one-off, and the configuration without its keys, as a gzipped tar.
func WriteAll(cfg *config.Config, to io.Writer) (Result, error) {
	spores, err := workspace.List(cfg.Home)
	oneOffs, oneOffsErr := workspace.ListOneOffs(cfg.Home)
	if err = errors.Join(err, oneOffsErr); err != nil {
		return Result{}, err
	}
	scratch, err := scaffold.Stage(cfg.Home)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = sandbox.RemoveTree(scratch.Dir) }()
	packed, err := archive.NewWriter(to, machineTop)
	if err != nil {
		return Result{}, err
	}
	p := &packer{Writer: packed, scratch: scratch.Dir, whole: true}
	c := configPacker{packer: p, cfg: cfg, secrets: secrecy.NewFinder(cfg), manifest: describeMachine(cfg)}
	err = errors.Join(c.pack("."), p.AddDirs(homePart))
	for _, name := range homeFiles {
		err = errors.Join(err, p.Add(filepath.Join(homePart, name), filepath.Join(cfg.Home, name)))
	}
	for _, ws := range append(spores, oneOffs...) {
		under := filepath.Join(homePart, ws.Name)
		if ws.IsOneOff() {
			under = filepath.Join(homePart, workspace.OneOffs, ws.Name)
		}
		if err == nil {
			err = p.packSpore(ws, under)
		}
	}
	c.manifest.Schedules = p.redacted
	text, _ := json.MarshalIndent(c.manifest, "", "  ")
	err = errors.Join(err, p.AddText(manifestFile, text, 0o600), p.Close())
	return Result{Spores: len(spores), Files: p.Files, Bytes: p.Bytes, Omitted: p.Omitted}, err
}

func describeMachine(cfg *config.Config) *manifest {
	m := &manifest{Variables: cfg.StoredNames()}
	m.Secrets, _ = cfg.Secrets() // the JSON form of a Secret leaves out its value
	logins, _ := os.ReadDir(filepath.Dir(cfg.LoginPath()))
	for _, login := range logins {
		if filepath.Ext(login.Name()) == ".json" {
			m.Logins = append(m.Logins, login.Name())
		}
	}
	if cfg.Ledger == "" {
		budgets, _ := ledger.Budgets(ledger.At(cfg.StateDir, ""))
		m.Spent = map[string]money.Micros{}
		for _, budget := range budgets {
			if budget.Spent > 0 {
				m.Budgets, m.Spent[budget.Name] = append(m.Budgets, budget.Name), budget.Spent
			}
		}
	}
	if why, paused := cfg.Paused(); paused {
		m.Paused = &why
	}
	return m
}

// configPacker packs the configuration directory, and notes in the manifest what it leaves out.
type configPacker struct {
	*packer
	cfg      *config.Config
	secrets  secrecy.Finder
	manifest *manifest
}

// pack packs one path of the configuration directory. It follows links near the top, because people link their settings from
// a repository.
func (c configPacker) pack(within string) error {
	source, name, depth := filepath.Join(c.cfg.Dir, within), filepath.Join(configPart, within), strings.Count(within, "/")
	if source == c.cfg.EnvironmentPath() || source == c.cfg.SecretsPath() || filepath.Base(within) == ".git" || source == c.cfg.Home || source == c.cfg.StateDir {
		return nil
	}
	look := os.Stat
	if depth > 1 || filepath.Dir(within) == "environments" { // such a link points to a toolchain, which is not backed up
		look = os.Lstat
	}
	info, err := look(source)
	switch {
	case err != nil:
		return c.Unreadable(name, err)
	case info.IsDir():
		entries, err := os.ReadDir(source)
		if err != nil {
			return c.Unreadable(name, err)
		}
		err = c.AddDirs(name)
		for _, entry := range entries {
			err = errors.Join(err, c.pack(filepath.Join(within, entry.Name())))
		}
		return err
	case depth == 0 && filepath.Ext(within) != ".json":
		c.manifest.LeftOut = append(c.manifest.LeftOut, within)
		return c.Omit(name, "spore does not read it, and it may hold keys")
	case !info.Mode().IsRegular():
		return c.Add(name, source)
	}
	return c.packFile(within, info.Mode().Perm())
}

func (c configPacker) packFile(within string, mode fs.FileMode) error {
	name := filepath.Join(configPart, within)
	text, err := os.ReadFile(filepath.Join(c.cfg.Dir, within))
	if err != nil {
		return c.Unreadable(name, err)
	}
	find := c.secrets.Known
	if isSettings(within) {
		find = c.secrets.InSettings
	}
	found := find(text)
	if within == config.HooksFile || filepath.Join(c.cfg.Dir, within) == c.cfg.MCPPath() { // a URL in these files may itself be a credential
		found = append(found, secrecy.InURLs(string(text))...)
	}
	if len(found) > 0 {
		text, c.manifest.Redacted = secrecy.Hide(text, found), append(c.manifest.Redacted, within)
		_ = c.Omit(name, "it holds a secret, which the backup replaces with "+secrecy.Mask)
	}
	return c.AddText(name, text, mode)
}

// isSettings reports whether a path is one of the JSON files that spore itself reads and edits.
func isSettings(within string) bool {
	isBot, _ := filepath.Match(config.BotFiles, within)
	return isBot || filepath.Dir(within) == "." && filepath.Ext(within) == ".json"
}
