package scaffold

import (
	"bytes"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record/workspace"
)

// Upgrade brings a spore's reference.md, and the format of its record, up to what is installed.
// It reports whether the reference changed.
func Upgrade(cfg *config.Config, name string) (changed bool, err error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return false, err
	}
	if err := PrepareRecord(ws); err != nil {
		return false, err
	}
	installed, due, err := installedReference(cfg, ws)
	if err != nil || !due {
		return false, err
	}
	return true, atomicfile.Replace(ws.Path(workspace.Reference), installed, 0o644)
}

// UpgradeDue reports whether Upgrade would change a spore's reference.md. It reads three small files at most.
func UpgradeDue(cfg *config.Config, ws workspace.Workspace) bool {
	_, due, err := installedReference(cfg, ws)
	return due && err == nil
}

func installedReference(cfg *config.Config, ws workspace.Workspace) (installed []byte, differs bool, err error) {
	settings, err := ws.Settings()
	if err != nil {
		return nil, false, err
	}
	template, err := sporangium.Open(cfg.Dir, settings.Sporangium)
	if err != nil {
		return nil, false, err
	}
	_, installed, err = template.Read(workspace.Reference)
	current, _ := textfile.Read(ws.Path(workspace.Reference), frontmatter.MaxSize)
	return installed, !bytes.Equal(current, installed), err
}
