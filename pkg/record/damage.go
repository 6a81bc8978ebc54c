package record

import (
	"os"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/sqlite"
	"github.com/spore/spore/pkg/record/workspace"
)

// openDatabase treats the bell file as proof that there was a record, because that file is made after the first opening.
func openDatabase(ws workspace.Workspace) (*sqlite.DB, error) {
	if _, err := os.Lstat(ws.Path(workspace.BellFile)); err == nil {
		return sqlite.Reopen(ws.Path(workspace.State), schema())
	}
	if _, err := os.Lstat(ws.Path(workspace.State)); err != nil && ws.IsOneOff() {
		_ = placeEmptyRecord(ws.Path(workspace.State)) // if this fails, Open runs the schema or reports why it cannot
	}
	return sqlite.Open(ws.Path(workspace.State), schema())
}

// withRemedy adds a hint on how to recover to the error of a damaged record.
func withRemedy(ws workspace.Workspace, err error) error {
	if !fault.Is(err, fault.DatabaseUnreadable) || ws.Name == "" {
		return err
	}
	return fault.From(err, fault.DatabaseUnreadable).Fix("`spore remake %s` sets the record aside and starts a new one, and `spore restore` reads a backup", ws.Name)
}

// noteDamage writes damage into the cached summary. Making a summary reads only part of the record, and might not find it.
func (r *Record) noteDamage(err error) error {
	if err = withRemedy(r.Workspace, err); fault.Is(err, fault.DatabaseUnreadable) {
		cached := r.newSummary()
		cached.Damage = fault.From(err, fault.DatabaseUnreadable)
		cached.write(r.Workspace)
	}
	return err
}

// Check reads a whole record, to find damage that no turn has met yet.
func Check(ws workspace.Workspace) error {
	rec, err := Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	if err = rec.Read(func(tx Tx) { tx.Check() }); err == nil {
		_, err = rec.Summarize()
	}
	return err
}
