package memory

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	embedBatch = 64
	// maxEmbedded and maxCalls bound the wait that a backlog adds to one search.
	maxEmbedded, maxCalls = 1024, 32
)

// Vectors is how passages are found by meaning.
type Vectors struct {
	Model string
	// Embed returns one vector for each text, all of one length.
	Embed func(ctx context.Context, texts []string) ([][]float32, error)
	// Store, if set, keeps the vectors in place of the index.
	Store *Store
}

type match struct {
	hash       hash
	similarity float64
}

type unembedded struct {
	no           int64
	hash         hash
	text, anchor string
}

// Nearest embeds the query and some of the passages that have no vector yet, and returns those whose cosine
// similarity is above floor. With an error that only kept passages from being embedded, there are hits all the same.
func (x *Index) Nearest(ctx context.Context, v Vectors, query string, limit int, floor float64) (hits []recall.Hit, err error) {
	space := v.Model
	if v.Store != nil {
		if err := v.Store.checkHealth(ctx); err != nil {
			return nil, err
		}
		space += " " + v.Store.Identity + v.Store.unit()
	}
	embedded, err := v.Embed(ctx, []string{query})
	if err != nil {
		return nil, err
	}
	wanted := unit(embedded[0])
	behind := x.embedBacklog(ctx, v, fmt.Sprint(space, " ", len(wanted)), len(wanted))
	var matches []match
	if v.Store != nil {
		// The protocol deletes nothing, so some matches will be of passages that are gone.
		matches, err = v.Store.query(ctx, v.Model, wanted, 4*limit)
	} else {
		matches, err = x.scan(wanted)
	}
	if err != nil {
		return nil, cmp.Or(behind, err)
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.similarity, a.similarity) })
	err = x.db.Read(func(tx *sqlite.Tx) {
		for _, m := range matches {
			if len(hits) == limit || m.similarity <= floor {
				return
			}
			var no int64
			if tx.Row("SELECT passageNo FROM passage WHERE hash = ? ORDER BY passageNo DESC", m.hash[:]).Scan(&no) {
				hits = appendHit(tx, hits, no, m.similarity)
			}
		}
	})
	return hits, cmp.Or(err, behind)
}

func (x *Index) embedBacklog(ctx context.Context, v Vectors, space string, dimensions int) error {
	err := x.db.Write(func(tx *sqlite.Tx) {
		if tx.Exec("UPDATE state SET space = ?1, embeddedTo = 0 WHERE space != ?1", space).Rows > 0 {
			tx.Exec("DELETE FROM vector")
		}
	})
	var rejected []string
	var why error
	for size, most, calls, done := embedBatch, embedBatch, 0, 0; err == nil; calls++ {
		var batch []unembedded
		if batch, err = x.backlog(size); len(batch) == 0 {
			break
		}
		if calls == maxCalls || done >= maxEmbedded {
			err = errors.New("some passages have no vector yet; each search adds more")
			break
		}
		switch err = x.embed(ctx, v, batch, dimensions); {
		case err == nil:
			size, done = min(2*size, most), done+len(batch)
		case fault.Is(err, fault.CostLimit) && len(batch) > 1:
			size, most, err = len(batch)/2, len(batch)/2, nil
		case blamesText(err) && len(batch) > 1:
			size, err = len(batch)/2, nil
		case blamesText(err):
			rejected, why = append(rejected, batch[0].anchor), err
			err = x.keep(batch, nil)
		}
	}
	if len(rejected) == 0 {
		return err
	}
	const named = 3
	if more := len(rejected) - named; more > 0 {
		rejected = append(rejected[:named], fmt.Sprintf("%d more", more))
	}
	return errors.Join(fmt.Errorf("only words will find %s, which the provider rejects: %w", strings.Join(rejected, ", "), why), err)
}

// blamesText reports whether a failure is a refusal of what was sent. The same provider has just taken the query.
func blamesText(err error) bool {
	return fault.Is(err, fault.ProviderError) || fault.Is(err, fault.ContextOverflow) || fault.Is(err, fault.ContentBlocked)
}

func (x *Index) backlog(size int) (batch []unembedded, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		const next = `SELECT passageNo, hash, text, ` + anchored + ` WHERE passageNo > (SELECT embeddedTo FROM state)
			AND hash NOT IN (SELECT hash FROM vector) ORDER BY passageNo LIMIT ?`
		for row := range tx.Rows(next, size) {
			var p unembedded
			var sum []byte
			if row.Scan(&p.no, &sum, &p.text, &p.anchor) {
				p.hash = hash(sum)
				batch = append(batch, p)
			}
		}
	})
	return batch, err
}

func (x *Index) embed(ctx context.Context, v Vectors, batch []unembedded, dimensions int) (err error) {
	missing := batch
	if v.Store != nil {
		if missing, err = v.Store.lacking(ctx, v.Model, dimensions, batch); err != nil {
			return err
		}
	}
	var texts []string
	for _, p := range missing {
		texts = append(texts, p.text)
	}
	var vectors [][]float32
	if len(texts) > 0 {
		if vectors, err = v.Embed(ctx, texts); err != nil {
			return err
		}
		if len(vectors[0]) != dimensions {
			return fmt.Errorf("%s gave vectors of %d numbers and of %d", v.Model, dimensions, len(vectors[0]))
		}
	}
	if v.Store != nil && len(texts) > 0 {
		if err := v.Store.upsert(ctx, v.Model, missing, vectors); err != nil {
			return err
		}
		vectors = nil
	}
	return x.keep(batch, vectors)
}

// keep takes a batch out of the backlog. A row with no numbers says that the store has them, or that there are none to be had.
func (x *Index) keep(batch []unembedded, vectors [][]float32) error {
	return x.db.Write(func(tx *sqlite.Tx) {
		for i, p := range batch {
			var numbers []byte
			if vectors != nil {
				numbers, _ = binary.Append(nil, binary.LittleEndian, unit(vectors[i]))
			}
			tx.Exec("REPLACE INTO vector VALUES (?, ?)", p.hash[:], numbers)
		}
		tx.Exec("UPDATE state SET embeddedTo = ?", batch[len(batch)-1].no)
	})
}

func (x *Index) scan(wanted []float32) (matches []match, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		for row := range tx.Rows("SELECT hash, numbers FROM vector") {
			var sum, numbers sql.RawBytes
			if !row.Scan(&sum, &numbers) || len(numbers) != 4*len(wanted) {
				continue
			}
			var product float32
			for i, number := range wanted {
				product += number * math.Float32frombits(binary.LittleEndian.Uint32(numbers[4*i:]))
			}
			matches = append(matches, match{hash(sum), float64(product)})
		}
	})
	return matches, err
}

// unit scales a vector to length one, so that a dot product is a cosine.
func unit(vector []float32) []float32 {
	var squares float64
	for _, number := range vector {
		squares += float64(number) * float64(number)
	}
	length := cmp.Or(math.Sqrt(squares), 1)
	for i, number := range vector {
		vector[i] = float32(float64(number) / length)
	}
	return vector
}
