package record

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spore/spore/pkg/record/sqlite"
	"github.com/spore/spore/pkg/record/workspace"
)

func TestACreatedRecordHasWhatTheSchemaMakes(t *testing.T) {
	copied, migrated := workspace.Workspace{Dir: t.TempDir()}, workspace.Workspace{Dir: t.TempDir()}
	if err := Create(copied); err != nil {
		t.Fatal(err)
	}
	layout := func(db *sqlite.DB, err error) (lines []string) {
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		if err := db.Read(func(tx *sqlite.Tx) {
			for row := range tx.Rows("SELECT ifnull(sql, name) FROM sqlite_schema UNION ALL SELECT * FROM pragma_journal_mode") {
				lines = append(lines, "")
				row.Scan(&lines[len(lines)-1])
			}
		}); err != nil {
			t.Fatal(err)
		}
		return lines
	}
	// A view cannot be migrated, so it opens only at this Version.
	if !slices.Equal(layout(sqlite.View(copied.Path(workspace.State), schema())), layout(sqlite.Open(migrated.Path(workspace.State), schema()))) {
		t.Error("empty.sqlite is out of date: run make generate")
	}
}

func TestACopyWithNoWALCanBeViewed(t *testing.T) {
	path := filepath.Join(t.TempDir(), workspace.State)
	if err := newRecord(t).CopyTo(path); err != nil {
		t.Fatal(err)
	}
	db, err := sqlite.View(path, schema())
	if err != nil {
		t.Fatal(err)
	}
	db.Close()
}

func TestARecordBehindALinkCanBeSynced(t *testing.T) {
	moved, ws := workspace.Workspace{Dir: t.TempDir()}, workspace.Workspace{Dir: t.TempDir()}
	if err := errors.Join(Create(moved), os.Symlink(moved.Path(workspace.State), ws.Path(workspace.State))); err != nil {
		t.Fatal(err)
	}
	rec, err := Open(ws)
	if err != nil {
		t.Fatal(err)
	}
	defer rec.Close()
	commit(t, rec, func(tx Tx) { tx.Append(hello) })
	if err := rec.Sync(); err != nil {
		t.Error(err)
	}
}
