package apply

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record/workspace"
)

// noteExtras notes the spores, schedules, actions, hooks and addresses on this machine that never came from the folder.
func (p *Plan) noteExtras() {
	var present, extras []string
	cfg := p.host.Config
	spores, _ := workspace.List(cfg.Home)
	for _, ws := range spores {
		if present = append(present, definitionPath(ws.Name)); !p.has(definitionPath(ws.Name)) {
			continue
		}
		files, _ := schedule.ReadDir(ws.Dir)
		for _, f := range files {
			if f.ByOwner(ws) {
				present = append(present, schedulePath(ws.Name, f.Name))
			}
		}
	}
	actions, _ := action.Names(cfg.Dir)
	for _, name := range actions {
		present = append(present, actionPath(name))
	}
	for _, name := range []string{config.HooksFile, config.AddressesFile} {
		file, _ := cfg.ServerFile(name)
		entries, _ := entriesOf(file)
		for _, entry := range inOrder(entries) {
			present = append(present, entryPath(name, entry))
		}
	}
	for _, path := range present {
		if !p.has(path) && p.applied[path] == "" {
			extras = append(extras, strings.TrimSuffix(path, "/"+workspace.Definition))
		}
	}
	if extras != nil {
		p.note(fault.New(fault.Exists, "this machine also has %s", strings.Join(extras, ", ")).Hint("spore apply did not make them, so they are left alone"))
	}
}

// noteUnready notes what keeps the folder's spores from working. It runs after they have been made.
func (p *Plan) noteUnready() {
	spores, _ := workspace.List(p.host.Config.Home)
	var applied []workspace.Workspace
	for _, ws := range spores {
		if p.has(definitionPath(ws.Name)) {
			applied = append(applied, ws)
		}
	}
	for _, f := range health.Examine(p.host.Config, health.ReadEach(applied), health.Plans).Problems() {
		if f.Stops || f.Spore == "" {
			p.note(f.Error)
		}
	}
}
