package record

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/sqlite"
)

// Adopt prepares a record that came from elsewhere, such as a backup. The record must be undamaged. It must also have exactly
// this release's layout, since a trigger could rewrite what the runner relies on. Adopt clears the unsafe flag of every waiting
// message.
func (r *Record) Adopt() error {
	scratch, err := os.MkdirTemp(r.Workspace.Dir, ".pristine-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	pristine, err := sqlite.Open(filepath.Join(scratch, "layout"), schema())
	if err != nil {
		return err
	}
	defer pristine.Close()
	var expected []string
	if err := pristine.Read(func(tx *sqlite.Tx) { expected = layout(tx) }); err != nil {
		return err
	}
	return r.Write(func(tx Tx) {
		if !slices.Equal(layout(tx.Tx), expected) {
			tx.Fail(fault.New(fault.DatabaseUnreadable, "its tables are not those of format %d", Version))
		}
		tx.Check()
		tx.Exec("UPDATE message SET unsafe = 0 WHERE unsafe AND (turnNo IS NULL OR inboxNo > (SELECT coalesce(max(inboxTo), 0) FROM turn))")
	})
}

func layout(tx *sqlite.Tx) (statements []string) {
	for row := range tx.Rows("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND sql NOT LIKE 'CREATE TABLE sqlite_stat%' ORDER BY sql") {
		var statement string
		row.Scan(&statement)
		statements = append(statements, statement)
	}
	return statements
}
