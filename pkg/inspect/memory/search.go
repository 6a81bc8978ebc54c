package memory

import (
	"cmp"
	"database/sql"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	// BM25's usual constants.
	saturation, lengthWeight = 1.2, 0.75

	maxQueryTerms = 256
	// maxPostings bounds the first pass, and so the time of a search, whatever the size of the memory.
	maxPostings = 3000
	// shortlist is how many passages, beyond those asked for, are scored in full.
	shortlist = 40
)

type queryTerm struct {
	text     string
	passages int
	weight   float64
}

// Search returns the passages that match a text best by BM25, and score above floor. On a tie, the newer comes first.
func (x *Index) Search(query string, limit int, floor float64) (hits []recall.Hit, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		var passages, terms float64
		tx.Row("SELECT passages, terms FROM state").Scan(&passages, &terms)
		asked := weigh(tx, x.words.terms(query), passages)
		type scored struct {
			no    int64
			score float64
		}
		var ranked []scored
		for row := range tx.Rows("SELECT passageNo, terms FROM passage WHERE passageNo IN (SELECT value FROM json_each(?))", candidates(tx, asked, limit+shortlist)) {
			var s scored
			var held string
			row.Scan(&s.no, &held)
			if s.score = bm25(asked, strings.Fields(held), terms/passages); s.score > floor {
				ranked = append(ranked, s)
			}
		}
		slices.SortFunc(ranked, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.no, a.no)) })
		for _, s := range ranked {
			if len(hits) < limit {
				hits = appendHit(tx, hits, s.no, s.score)
			}
		}
	})
	return hits, err
}

// weigh returns the terms that any passage has, rarest first.
func weigh(tx *sqlite.Tx, terms []string, passages float64) (asked []queryTerm) {
	slices.Sort(terms)
	terms = slices.Compact(terms)
	const lookUp = "SELECT term, passages FROM term WHERE term IN (SELECT value FROM json_each(?)) ORDER BY passages, term LIMIT ?"
	for row := range tx.Rows(lookUp, sqlite.Col(&terms), maxQueryTerms) {
		var t queryTerm
		row.Scan(&t.text, &t.passages)
		// Lucene's form stays above zero for a term that most passages have, as every term of a small memory does.
		t.weight = math.Log(1 + (passages-float64(t.passages)+0.5)/(float64(t.passages)+0.5))
		asked = append(asked, t)
	}
	return asked
}

// candidates picks passages by the weight of the rarer terms in them. For terms too common to list in full, it adds the newest
// passages that contain all of those terms.
func candidates(tx *sqlite.Tx, asked []queryTerm, most int) sqlite.Column[[]int64] {
	weights := make(map[int64]float64, maxPostings)
	left := maxPostings
	for ; len(asked) > 0 && asked[0].passages <= left; asked = asked[1:] {
		left -= asked[0].passages
		for _, no := range having(tx, asked[:1], all) {
			weights[no] += asked[0].weight
		}
	}
	// A rare word alone should not crowd out the passages that have several common ones.
	var common []int64
	for together := min(len(asked), 3); together > 0 && len(common) == 0; together-- {
		if together > 1 || len(weights) < most {
			common = having(tx, asked[:together], most/2)
		}
	}
	return best(weights, most, common)
}

func best(weights map[int64]float64, most int, more []int64) sqlite.Column[[]int64] {
	var least float64
	if len(weights) > most {
		least = slices.Sorted(maps.Values(weights))[len(weights)-most]
	}
	var above, level []int64
	for no, weight := range weights {
		if weight > least {
			above = append(above, no)
		} else if weight == least {
			level = append(level, no)
		}
	}
	slices.Sort(level)
	chosen := slices.Concat(above, level[max(0, len(above)+len(level)-most):], more)
	return sqlite.Col(&chosen)
}

const all = -1

// having returns the newest passages with each of the terms. A term holds no quote, nor any other punctuation.
func having(tx *sqlite.Tx, terms []queryTerm, most int) (passages []int64) {
	var match string
	for _, t := range terms {
		match += ` "` + t.text + `"`
	}
	var list sql.NullString
	if most == all { // FTS5 reads forwards faster
		tx.Row("SELECT group_concat(rowid) FROM posting(?)", match).Scan(&list)
	} else {
		tx.Row("SELECT group_concat(rowid) FROM (SELECT rowid FROM posting(?) ORDER BY rowid DESC LIMIT ?)", match, most).Scan(&list)
	}
	for number := range strings.SplitSeq(list.String, ",") {
		if no, err := strconv.ParseInt(number, 10, 64); err == nil {
			passages = append(passages, no)
		}
	}
	return passages
}

func bm25(asked []queryTerm, held []string, usualLength float64) (score float64) {
	damping := saturation * (1 - lengthWeight + lengthWeight*float64(len(held))/usualLength)
	for _, t := range asked {
		var times float64
		for _, term := range held {
			if term == t.text {
				times++
			}
		}
		score += t.weight * times * (saturation + 1) / (times + damping)
	}
	return score
}

// anchored ends a SELECT of passages with their anchors.
const anchored = "coalesce(path, 'transcript') || ':' || place FROM passage LEFT JOIN file USING (fileNo)"

// appendHit adds a passage, unless its text is among the hits already.
func appendHit(tx *sqlite.Tx, hits []recall.Hit, passageNo int64, score float64) []recall.Hit {
	hit := recall.Hit{Score: score}
	const read = "SELECT text, " + anchored + " WHERE passageNo = ?"
	if !tx.Row(read, passageNo).Scan(&hit.Text, &hit.Anchor) || slices.ContainsFunc(hits, func(h recall.Hit) bool { return h.Text == hit.Text }) {
		return hits
	}
	return append(hits, hit)
}

// Fuse merges rankings by reciprocal rank, which needs no common scale for their scores.
func Fuse(limit int, rankings ...[]recall.Hit) (fused []recall.Hit) {
	const damping = 60
	for _, ranking := range rankings {
		for rank, hit := range ranking {
			hit.Score = 1 / float64(damping+rank+1)
			if at := slices.IndexFunc(fused, func(h recall.Hit) bool { return h.Text == hit.Text }); at >= 0 {
				fused[at].Score += hit.Score
			} else {
				fused = append(fused, hit)
			}
		}
	}
	slices.SortStableFunc(fused, func(a, b recall.Hit) int { return cmp.Compare(b.Score, a.Score) })
	return fused[:min(len(fused), limit)]
}
