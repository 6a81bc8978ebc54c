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
	"sync"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/recall"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	embedBatch = 64
	// maxEmbedded and maxCalls limit the delay that passages with no vector add to one search.
	maxEmbedded, maxCalls = 1024, 32
)

// Vectors is how passages are found by meaning.
type Vectors struct {
	Model string
	// Embed returns one vector for each text, all of one length.
	Embed func(ctx context.Context, texts []string) ([][]float32, error)
	// Store, if set, keeps the vectors in place of the index.
	Store *Store
	// KeepsSaid keeps the vectors of old messages in the index even with a Store. A store deletes nothing, so they would
	// outlast their conversation.
	KeepsSaid bool
	// Shared is for a memory with no Store.
	Shared *Shared
}

type match struct {
	hash       hash
	similarity float64
}

type unembedded struct {
	no           int64
	hash         hash
	text, anchor string
	// said is set for a message, and not for a note.
	said   bool
	vector []float32
}

func (p *unembedded) numbers() (numbers []byte) {
	if p.vector != nil {
		numbers, _ = binary.Append(nil, binary.LittleEndian, unit(p.vector))
	}
	return numbers
}

// Nearest returns the passages whose cosine similarity to the query is above floor. It also embeds some of the passages that
// have no vector yet. If only that part fails, it returns hits together with the error.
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
	matches, err := x.scan(wanted)
	if err == nil && v.Store != nil {
		// The protocol deletes nothing, so some matches will be of passages that are gone.
		var stored []match
		stored, err = v.Store.query(ctx, v.Model, wanted, 4*limit)
		matches = append(matches, stored...)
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
	pruning := sync.OnceFunc(func() { v.Shared.prune(x) })
	for size, most, calls, done := embedBatch, embedBatch, 0, 0; err == nil; calls++ {
		var batch []*unembedded
		if batch, err = x.backlog(size); len(batch) == 0 {
			break
		}
		if calls == maxCalls || done >= maxEmbedded {
			err = errors.New("some passages have no vector yet; each search adds more")
			break
		}
		pruning()
		switch err = x.embed(ctx, v, space, batch, dimensions); {
		case err == nil:
			size, done = min(2*size, most), done+len(batch)
		case fault.Is(err, fault.CostLimit) && len(batch) > 1:
			size, most, err = len(batch)/2, len(batch)/2, nil
		case blamesText(err) && len(batch) > 1:
			size, err = len(batch)/2, nil
		case blamesText(err):
			rejected, why = append(rejected, batch[0].anchor), err
			err = x.keep(batch)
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

// blamesText reports whether the provider refused the text itself. Other causes are unlikely, since it has just accepted the
// query.
func blamesText(err error) bool {
	return fault.Is(err, fault.ProviderError) || fault.Is(err, fault.ContextOverflow) || fault.Is(err, fault.ContentBlocked)
}

func (x *Index) backlog(size int) (batch []*unembedded, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		const next = `SELECT passageNo, hash, text, fileNo = ?, ` + anchored + ` WHERE passageNo > (SELECT embeddedTo FROM state)
			AND hash NOT IN (SELECT hash FROM vector) ORDER BY passageNo LIMIT ?`
		for row := range tx.Rows(next, transcript, size) {
			var p unembedded
			var sum []byte
			if row.Scan(&p.no, &sum, &p.text, &p.said, &p.anchor) {
				p.hash = hash(sum)
				batch = append(batch, &p)
			}
		}
	})
	return batch, err
}

func (x *Index) embed(ctx context.Context, v Vectors, space string, batch []*unembedded, dimensions int) (err error) {
	v.Shared.fill(space, dimensions, batch)
	var local, stored []*unembedded
	for _, p := range batch {
		if v.Store != nil && (!p.said || !v.KeepsSaid) {
			stored = append(stored, p)
		} else if p.vector == nil {
			local = append(local, p)
		}
	}
	if len(stored) > 0 {
		if stored, err = v.Store.lacking(ctx, v.Model, dimensions, stored); err != nil {
			return err
		}
	}
	if err := v.embedEach(ctx, slices.Concat(local, stored), dimensions); err != nil {
		return err
	}
	v.Shared.add(space, local)
	if len(stored) > 0 {
		err = v.Store.upsert(ctx, v.Model, stored)
	}
	for _, p := range stored {
		p.vector = nil
	}
	if err != nil {
		return err
	}
	return x.keep(batch)
}

func (v Vectors) embedEach(ctx context.Context, passages []*unembedded, dimensions int) error {
	if len(passages) == 0 {
		return nil
	}
	var texts []string
	for _, p := range passages {
		texts = append(texts, p.text)
	}
	vectors, err := v.Embed(ctx, texts)
	if err != nil {
		return err
	}
	if len(vectors[0]) != dimensions {
		return fmt.Errorf("%s gave vectors of %d numbers and of %d", v.Model, dimensions, len(vectors[0]))
	}
	for i, p := range passages {
		p.vector = vectors[i]
	}
	return nil
}

// keep records a batch as embedded. A row with no numbers means that the store has the vector, or that none can be had.
func (x *Index) keep(batch []*unembedded) error {
	return x.db.Write(func(tx *sqlite.Tx) {
		for _, p := range batch {
			tx.Exec("REPLACE INTO vector VALUES (?, ?)", p.hash[:], p.numbers())
		}
		tx.Exec("UPDATE state SET embeddedTo = ?", batch[len(batch)-1].no)
	})
}

func (x *Index) scan(wanted []float32) (matches []match, err error) {
	err = x.db.Read(func(tx *sqlite.Tx) {
		for row := range tx.Rows("SELECT hash, numbers FROM vector WHERE numbers NOT NULL") {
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
