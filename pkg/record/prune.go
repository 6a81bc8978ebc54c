package record

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/workspace"
)

// Prune deletes the large data of the turns up to turnNo: streamed text, a third-party agent's raw requests, the output of
// calls, attachments and payloads. The record of what was done stays.
func (r *Record) Prune(turnNo int64) error {
	var paths []string
	if err := r.Write(func(tx Tx) { paths = tx.Prune(turnNo) }); err != nil {
		return err
	}
	// A restored record may name any path, so each is removed from within its own folder.
	for _, folder := range []string{workspace.Calls, workspace.Attachments} {
		root, err := os.OpenRoot(r.Workspace.Path(folder))
		if err != nil {
			continue // it holds nothing
		}
		for _, path := range paths {
			if inner, within := strings.CutPrefix(path, folder+"/"); within {
				_ = root.RemoveAll(inner)
				_ = root.Remove(filepath.Dir(inner)) // if that was the last of a message's files
			}
		}
		_ = root.Close()
	}
	return nil
}

// Prune does the database's part of Record.Prune, and returns the paths to delete from the workspace. It never prunes the
// latest turn's events, so no sequence number is used twice.
func (tx Tx) Prune(turnNo int64) (paths []string) {
	var done int64
	tx.Row("SELECT turnNo FROM pruned").Scan(&done)
	first, kept := tx.Turn(done+1), tx.Turn(turnNo+1)
	if turnNo <= done || kept.TurnNo == 0 {
		return nil
	}
	tx.Exec("UPDATE pruned SET turnNo = ?", turnNo)
	for row := range tx.Rows("SELECT DISTINCT turnId FROM event WHERE seq >= ? AND seq < ?", first.FirstSeq, kept.FirstSeq) {
		var id string
		row.Scan(&id)
		paths = append(paths, filepath.Join(workspace.Calls, id))
	}
	// For a turn whose runner died, these events are the only trace of its last output, and of when it died.
	tx.Exec(`DELETE FROM event WHERE seq >= ? AND seq < ? AND event IN ('stream', 'tool_output', 'heartbeat')
		AND turnId IN (SELECT turnId FROM turn WHERE turnNo > ? AND turnNo <= ? AND error IS NOT 'CRASHED')`, first.FirstSeq, kept.FirstSeq, done, turnNo)
	tx.pruneExchanges(turnNo)
	return append(paths, tx.pruneAttachments(first.InboxFrom, kept)...)
}

// pruneAttachments lists the files to delete. They belong to the messages after inboxNo and before the turn kept, and to
// webhook requests that led to no message.
func (tx Tx) pruneAttachments(inboxNo int64, kept Turn) (paths []string) {
	var files []event.File
	for row := range tx.Rows("SELECT inboxNo, files FROM message WHERE inboxNo > ? AND inboxNo <= ?", inboxNo, kept.InboxFrom) {
		var m Message
		row.Scan(&m.InboxNo, col(&m.Files))
		files, paths = append(files, m.Files...), append(paths, m.LongTextPath())
	}
	for row := range tx.Rows(`UPDATE arrival INDEXED BY arrival_unpruned SET pruned = 1 WHERE files IS NOT NULL AND due IS NULL AND pruned = 0
		AND coalesce(inboxNo <= ?, at < ?) RETURNING files`, kept.InboxFrom, col(&kept.StartedAt)) {
		var payload []event.File
		row.Scan(col(&payload))
		files = append(files, payload...)
	}
	needed := map[string]bool{}
	for _, w := range tx.UnfinishedWork() {
		for _, file := range w.Files {
			needed[file.Path] = true
		}
	}
	for _, file := range files {
		if !needed[file.Path] {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// LongTextPath is where in the workspace the agent finds a message that is too long to show whole.
func (m Message) LongTextPath() string {
	return filepath.Join(workspace.Attachments, "message-"+strconv.FormatInt(m.InboxNo, 10)+".txt")
}
