package spore

import (
	"bytes"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/record/workspace"
)

// Upgrade brings a spore's reference.md, and the format of its record, up to what is installed.
// It reports whether the reference changed.
func (h *Host) Upgrade(name string) (changed bool, err error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return false, err
	}
	if err := announce(ws); err != nil {
		return false, err
	}
	installed, due, err := h.installedReference(ws)
	if err != nil || !due {
		return false, err
	}
	return true, textfile.Replace(ws.Path(workspace.Reference), installed, 0o644)
}

// UpgradeDue reports whether Upgrade would change a spore's reference.md. It reads three small files at most.
func (h *Host) UpgradeDue(ws workspace.Workspace) bool {
	_, due, err := h.installedReference(ws)
	return due && err == nil
}

func (h *Host) installedReference(ws workspace.Workspace) (installed []byte, differs bool, err error) {
	settings, err := ws.Settings()
	if err != nil {
		return nil, false, err
	}
	template, err := sporangium.Open(h.Config.Dir, settings.Sporangium)
	if err != nil {
		return nil, false, err
	}
	_, installed, err = template.Read(workspace.Reference)
	current, _ := textfile.Read(ws.Path(workspace.Reference), frontmatter.MaxSize)
	return installed, !bytes.Equal(current, installed), err
}
