package view

import (
	"context"
	"iter"
	"slices"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	maxHits   = 100
	maxPhrase = 500
	margin    = 90
)

type hit struct {
	Spore string `json:"spore"`
	record.Passage
	// Saved names the file of a long output that has the match.
	Saved string `json:"saved,omitempty"`
	// Excerpt is what comes before the match, the match, and what follows.
	Excerpt [3]string `json:"excerpt"`
}

// searcher keeps the newest hits. It keeps one more than are shown, to tell whether there are more.
type searcher struct {
	phrase string
	hits   []hit
}

// search finds the newest texts that contain a phrase, ignoring case and spacing. It covers one spore with its
// conversations, or everything.
func (d data) search(ctx context.Context, q *query) (any, error) {
	s := searcher{phrase: phraseOf(q.Get("q")), hits: []hit{}}
	if s.phrase == "" || len(s.phrase) > maxPhrase {
		return nil, fault.New(fault.Usage, "give a phrase of at most %d bytes", maxPhrase)
	}
	spaces, err := lookup.All(d.host.Config, true)
	unreadable := []string{}
	for _, ws := range spaces {
		if only := q.Get("spore"); ctx.Err() != nil || only != "" && only != ws.Name && only != ws.Lead().Name {
			continue
		}
		if d.read(ws.Name, func(tx record.Tx) { s.searchRecord(ctx, ws, tx) }) != nil {
			unreadable = append(unreadable, ws.Name)
		}
	}
	return map[string]any{"hits": s.hits[:min(len(s.hits), maxHits)], "more": len(s.hits) > maxHits, "unreadable": unreadable}, err
}

func (s *searcher) searchRecord(ctx context.Context, ws workspace.Workspace, tx record.Tx) {
	for _, passages := range []iter.Seq[record.Passage]{tx.Passages(), tx.ItemPassages()} {
		for p := range passages {
			if ctx.Err() != nil || s.tooOld(p) {
				break
			}
			if found, ok := find(p.Text, s.phrase); ok {
				s.add(hit{ws.Name, p, "", found})
			}
		}
	}
	for saved := range tx.SavedOutputs() {
		if ctx.Err() != nil || s.tooOld(saved.Passage) {
			break
		}
		if containsPhrase(saved.Text, s.phrase) {
			continue // the result in the transcript is a hit already
		}
		cell := tx.Cell(0, saved.RunID)
		part, _ := readSaved(ctx, ws, cell, saved.RunID, saved.File, s.phrase) // the retain field may have deleted the file
		if found, ok := find(part.text, s.phrase); ok {
			saved.EntryNo = tx.ReplyOfRound(saved.TurnNo, cell.CellNo, saved.Round)
			s.add(hit{ws.Name, saved.Passage, saved.File, found})
		}
	}
}

func (s *searcher) tooOld(p record.Passage) bool {
	return len(s.hits) > maxHits && !p.At.After(s.hits[maxHits].At)
}

func (s *searcher) add(found hit) {
	found.Text = ""
	s.hits = append(s.hits, found)
	slices.SortStableFunc(s.hits, func(a, b hit) int { return b.At.Compare(a.At) })
	s.hits = s.hits[:min(len(s.hits), maxHits+1)]
}
