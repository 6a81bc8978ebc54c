package record

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
)

// QuarantinePen is the directory for the files that a call was not allowed to write. A callNo of zero means no call.
func QuarantinePen(ws workspace.Workspace, turnNo int64, callNo int) string {
	return ws.Path(workspace.Quarantine, fmt.Sprintf("%d.%d", turnNo, callNo))
}

// AddFolded records what a journal says up to an offset. At journal.End, it also removes the journal.
func (r *Record) AddFolded(name string, owner journal.Owner, found change.Found, upTo int64) error {
	add := func(tx Tx) {
		tx.AddFound(Run{ID: owner.RunID, TurnID: owner.TurnID, TurnNo: owner.TurnNo}, found, ChangeState(owner.State))
		tx.Exec("INSERT OR REPLACE INTO journal VALUES (?, ?)", name, upTo)
	}
	if upTo != journal.End {
		return r.Write(add)
	}
	if err := r.WriteSynced(add); err != nil { // the rows must be durable before the journal is removed
		return err
	}
	if err := os.Remove(r.Workspace.Path(workspace.Journals, name)); err != nil {
		return err
	}
	// The latest few stay, since a power cut can bring their files back.
	return r.Write(func(tx Tx) {
		tx.Exec("DELETE FROM journal WHERE folded = ? AND rowid < (SELECT max(rowid) - 16 FROM journal)", upTo)
	})
}

// Abandoned is the journal of a runner that died.
type Abandoned struct {
	Name  string
	Roots []string
	// Folded is how much of the journal is recorded. Pen is the quarantine directory for refused files.
	Folded int64
	Pen    string
}

// SalvageJournals records what the sandboxes of dead runners did. It calls fold to read each journal.
func (r *Record) SalvageJournals(fold func(Abandoned) (change.Found, error)) (err error) {
	for _, held := range r.Workspace.AbandonedJournals() {
		if err == nil { // stop at a failure, since the order of the rows matters
			err = r.salvage(held.Name, fold)
		}
		held.Close()
	}
	return err
}

func (r *Record) salvage(name string, fold func(Abandoned) (change.Found, error)) error {
	path := r.Workspace.Path(workspace.Journals, name)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	owner, damaged := journal.ReadOwner(bufio.NewReader(file))
	dead := Abandoned{Name: name, Roots: owner.Roots, Pen: QuarantinePen(r.Workspace, owner.TurnNo, 0)}
	err = r.Read(func(tx Tx) { tx.Row("SELECT max(folded) FROM journal WHERE name = ?", name).Scan(col(&dead.Folded)) })
	if err != nil || damaged != nil || dead.Folded == journal.End { // its head is on the disk before anything is destroyed
		return cmp.Or(err, os.Remove(path))
	}
	found, err := fold(dead)
	if err != nil {
		return err
	}
	return r.AddFolded(name, owner, found, journal.End)
}
