package apply

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/action"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/record/workspace"
)

const sporesFolder = "spores"

// kind is a kind of thing that a folder can hold. The kinds are listed in the order in which apply writes them.
type kind int

const (
	unknown kind = iota
	addressEntry
	actionFile
	definitionFile
	workspaceFile
	scheduleFile
	hookEntry
)

// thing is what a path in the folder refers to.
type thing struct {
	kind  kind
	spore string
	// name is that of an address, an action, a schedule or a hook, or else a path within the workspace.
	name string
}

func entryPath(file, name string) string { return file + "#" + name }

func definitionPath(spore string) string { return path.Join(sporesFolder, spore, workspace.Definition) }

func schedulePath(spore, name string) string {
	return path.Join(sporesFolder, spore, scheduledir.Name, name+schedule.Suffix)
}

func actionPath(name string) string { return path.Join(action.Folder, name+".cmk") }

func parse(within string) thing {
	named := func(k kind, spore, name string, wellFormed bool) thing {
		if !wellFormed || names.Check(name) != nil {
			return thing{}
		}
		return thing{k, spore, name}
	}
	if file, name, isEntry := strings.Cut(within, "#"); isEntry && file == config.HooksFile {
		return named(hookEntry, "", name, true)
	} else if isEntry && file == config.AddressesFile {
		return named(addressEntry, "", name, true)
	}
	top, rest, _ := strings.Cut(within, "/")
	if top == action.Folder {
		name, suffixed := strings.CutSuffix(rest, ".cmk")
		return named(actionFile, "", name, suffixed)
	}
	spore, rest, _ := strings.Cut(rest, "/")
	switch file, isSchedule := strings.CutPrefix(rest, scheduledir.Name+"/"); {
	case top != sporesFolder || names.Check(spore) != nil || !filepath.IsLocal(rest):
		return thing{}
	case rest == workspace.Definition:
		return thing{definitionFile, spore, rest}
	case isSchedule:
		name, suffixed := strings.CutSuffix(file, schedule.Suffix)
		return named(scheduleFile, spore, name, suffixed)
	}
	return thing{workspaceFile, spore, rest}
}
