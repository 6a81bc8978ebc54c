package view

import (
	"context"
	"fmt"
	"slices"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/ui/timeline"
)

// file is one row of a list of changes.
type file struct {
	Dir  string `json:"dir"`
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Type is empty for a plain file whose mode has not changed.
	Type      string `json:"type,omitempty"`
	Remark    string `json:"remark,omitempty"`
	Doubt     string `json:"doubt,omitempty"`
	Folder    bool   `json:"folder,omitempty"`
	TakenBack bool   `json:"takenBack,omitempty"`
}

// changedFiles is a turn's net changes, and the directories that they lie in.
type changedFiles struct {
	Files     []file   `json:"files"`
	MoreFiles int      `json:"moreFiles"`
	Dirs      []string `json:"dirs"`
}

func (d data) changedFiles(name string, turn turnRow) (changedFiles, error) {
	shown := changedFiles{Files: []file{}, Dirs: []string{}}
	if turn.Changes == "" {
		return shown, nil
	}
	net, err := d.review(name, turn.TurnNo, 0)
	if err != nil {
		return shown, err
	}
	net = slices.DeleteFunc(net, func(c change.Change) bool { return c.IsDir() && c.Summary == "" })
	shown.MoreFiles = max(len(net)-maxChanges, 0)
	err = d.read(name, func(tx record.Tx) {
		for i, c := range net {
			if !slices.Contains(shown.Dirs, c.Dir) {
				shown.Dirs = append(shown.Dirs, c.Dir)
			}
			if i < maxChanges {
				_, stands := tx.LastChange(turn.TurnNo, 0, c.Dir, c.Path)
				shown.Files = append(shown.Files, file{
					Dir: c.Dir, Path: c.Path, Kind: string(c.Kind), Type: typeOf(c), Remark: c.Remark(), Doubt: c.Doubt.Why(),
					Folder: c.Summary != "", TakenBack: turn.Changes == record.Undone && !stands,
				})
			}
		}
	})
	return shown, err
}

// fileOfStep describes a call's change, with the details that its event lacks.
func fileOfStep(tx record.Tx, turn record.Turn, step *timeline.Step) *file {
	c, stands := tx.LastChange(turn.TurnNo, step.CallNo, step.Name, step.Title)
	return &file{
		Dir: step.Name, Path: step.Title, Kind: step.Outcome, Type: typeOf(c), Remark: step.Text, Doubt: change.Doubt(step.Detail).Why(),
		TakenBack: tx.ChangeStateOf(turn.TurnNo) == record.Undone && !stands,
	}
}

func typeOf(c change.Change) string {
	const permissions, executable = 0o7777, 0o111
	before, after := c.Before, c.After
	if !after.Exists() {
		after = before
	}
	switch {
	case after.IsLink():
		return "symbolic link"
	case !after.IsFile():
		return ""
	case before.IsLink():
		return "was a symbolic link"
	case before.IsFile() && before.Mode != after.Mode:
		return fmt.Sprintf("mode %o → %o", before.Mode&permissions, after.Mode&permissions)
	case after.Mode&executable != 0:
		return fmt.Sprintf("executable, mode %o", after.Mode&permissions)
	}
	return ""
}

// review is like Host.Changes, but writes nothing, because this process may not.
func (d data) review(name string, turnNo int64, callNo int) ([]change.Change, error) {
	ws, err := d.find(name)
	if err != nil {
		return nil, err
	}
	var rows []change.Change
	err = d.read(name, func(tx record.Tx) { rows = tx.Changes([]int64{turnNo}, callNo) })
	return changes.Review(changes.StoreOf(ws), rows), err
}

// diff returns the diff of one change. It never opens the path that it is given, which only picks a recorded change.
func (d data) diff(_ context.Context, q *query) (any, error) {
	files, err := d.review(q.Get("spore"), q.number("turn"), int(q.number("call")))
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(files, func(c change.Change) bool { return c.Dir == q.Get("dir") && c.Path == q.Get("path") })
	if at < 0 {
		return nil, fault.New(fault.NotFound, "no change to that file is on record")
	}
	diff, err := d.host.Diff(q.Get("spore"), files[at])
	return cutAround(diff, "", maxDiff), err
}
