package scaffold

import (
	"io/fs"
	"os"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// WouldLose describes what removing a spore would lose that its sporangium could not make again, or returns "".
func WouldLose(cfg *config.Config, ws workspace.Workspace) (loss string) {
	summary, err := record.Summarize(ws)
	switch {
	case err != nil:
		return "a record that cannot be read"
	case summary.Last.TurnNo > 0:
		return "turns: a conversation, its records and what it made"
	case summary.Waiting > 0:
		return "unread messages"
	}
	nested, err := ws.Nested()
	if err != nil || slices.ContainsFunc(nested, func(each workspace.Workspace) bool { return WouldLose(cfg, each) != "" }) {
		return "conversations, with their records and what they made"
	}
	if ws.Shared() != ws {
		return "" // a conversation's files belong to its spore
	}
	settings, _ := ws.Settings()
	template, unknown := sporangium.Open(cfg.Dir, settings.Sporangium)
	_ = fs.WalkDir(os.DirFS(ws.Dir), workspace.Data, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (unknown != nil || !template.Has(name)) {
			loss = "files in data/"
			return fs.SkipAll
		}
		return nil
	})
	return loss
}
