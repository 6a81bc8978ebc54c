package memory

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	// batchPassages is about how many share a transaction.
	batchPassages = 5000
	maxProblems   = 10
	unfinished    = "the index is still being built, so not all is searched yet"
)

// Past returns the next few messages after an entry, or none when there are no more.
type Past func(after int64) ([]inspection.Said, error)

// Update brings the index up to date. It starts no new file after patience has passed, and abandons the current file if ctx
// ends. The next call continues from there. It returns the new reasons why anything was left out.
func (x *Index) Update(ctx context.Context, patience time.Duration, notes *Notes, past Past) (problems []string, err error) {
	start := time.Now()
	inTime := func() bool { return time.Since(start) < patience }
	var indexed []byte
	var saidTo int64
	if err := x.db.Read(func(tx *sqlite.Tx) { tx.Row("SELECT files, saidTo FROM state").Scan(&indexed, &saidTo) }); err != nil {
		return nil, err
	}
	if digest := notes.digest(); digest == nil || !bytes.Equal(digest, indexed) {
		problems, err = x.updateFiles(ctx, inTime, notes)
	}
	problems = append(problems[:min(len(problems), maxProblems)], notes.unlisted...)
	for more := true; more && err == nil; {
		var said []inspection.Said
		if said, err = past(saidTo); !inTime() {
			return append(problems, unfinished), err
		}
		if more = len(said) > 0; more {
			saidTo, err = said[len(said)-1].EntryNo, x.addSaid(ctx, said)
		}
	}
	return problems, err
}

func (x *Index) addSaid(ctx context.Context, said []inspection.Said) error {
	return x.edit(ctx, func(e *edit) {
		for _, message := range said {
			for i, p := range split(strings.Split(message.Text, "\n")) {
				if i == 0 && message.Answers != "" {
					p.text = "Asked \"" + plain.Line(message.Answers, maxPassage/2) + "\", answered: " + p.text
				}
				e.add(transcript, message.EntryNo, p.text, message.Heading+p.text)
			}
		}
		e.Exec("UPDATE state SET saidTo = ?", said[len(said)-1].EntryNo)
	})
}

func (x *Index) updateFiles(ctx context.Context, inTime func() bool, notes *Notes) (problems []string, err error) {
	gone := map[string]string{}
	err = x.db.Read(func(tx *sqlite.Tx) {
		for row := range tx.Rows("SELECT path, stamp FROM file") {
			var name, stamp string
			row.Scan(&name, &stamp)
			gone[name] = stamp
		}
	})
	var changed []file
	for _, f := range notes.files {
		if f.stamp == "" || gone[f.path] != f.stamp {
			changed = append(changed, f)
		}
		delete(gone, f.path)
	}
	// Deletions come first, even if time is up, so that a deleted note is never found.
	for first := true; err == nil && (first || len(changed) > 0 && inTime()); first = false {
		err = x.edit(ctx, func(e *edit) {
			for name := range gone {
				e.setFile(file{path: name}, nil)
				e.Exec("DELETE FROM file WHERE path = ?", name)
			}
			var held int
			e.Row("SELECT passages FROM state").Scan(&held)
			for gone = nil; len(changed) > 0 && e.serial < batchPassages && inTime(); changed = changed[1:] {
				f := changed[0]
				var passages []passage
				if passages, f.problem = notes.read(f); held+e.passages > maxPassages {
					passages, f.stamp, f.problem = nil, "", fmt.Sprintf("the memory has over %d passages", maxPassages)
				}
				if e.setFile(f, passages); f.problem != "" {
					problems = append(problems, notSearched(f.path, f.problem))
				}
			}
			var digest []byte
			if len(changed) == 0 {
				digest = notes.digest()
				e.Exec("DELETE FROM vector WHERE hash NOT IN (SELECT hash FROM passage)")
			}
			e.Exec("UPDATE state SET files = ?", digest)
		})
	}
	return problems, err
}

func notSearched(name, why string) string { return fmt.Sprintf("%s is not searched: %s", name, why) }

// setFile touches only the passages that differ, so that a line added to a long file costs little.
func (e *edit) setFile(f file, passages []passage) {
	var fileNo int64
	e.Row("INSERT INTO file VALUES (NULL, ?1, ?2, ?3) ON CONFLICT DO UPDATE SET stamp = ?2, problem = ?3 RETURNING fileNo", f.path, f.stamp, f.problem).Scan(&fileNo)
	type stored struct{ no, line int64 }
	old := map[hash]stored{}
	for row := range e.Rows("SELECT passageNo, place, hash FROM passage WHERE fileNo = ?", fileNo) {
		var s stored
		var sum []byte
		if row.Scan(&s.no, &s.line, &sum) {
			old[hash(sum)] = s
		}
	}
	title := plain.Tail(strings.TrimSuffix(strings.TrimPrefix(f.path, Dir), path.Ext(f.path)), maxHeading) // each passage holds its words
	seen := map[hash]bool{}
	for _, p := range passages {
		if e.stopped() {
			return
		}
		sum, line := hashOf(p.text), int64(p.line)
		switch was, kept := old[sum]; {
		case seen[sum]:
		case !kept:
			e.add(fileNo, line, title+"\n"+p.text, p.text)
		case was.line != line:
			e.Exec("UPDATE passage SET place = ? WHERE passageNo = ?", line, was.no)
		}
		seen[sum] = true
		delete(old, sum)
	}
	// FTS5 writes a segment whenever the row numbers go down.
	for _, s := range slices.SortedFunc(maps.Values(old), func(a, b stored) int { return int(a.no - b.no) }) {
		e.remove(s.no)
	}
}

// Skipped says which files are not searched, and why.
func (x *Index) Skipped() (problems []string, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		for row := range tx.Rows("SELECT path, problem FROM file WHERE problem != '' ORDER BY path LIMIT ?", maxProblems) {
			var name, why string
			row.Scan(&name, &why)
			problems = append(problems, notSearched(name, why))
		}
	})
	return problems, err
}
