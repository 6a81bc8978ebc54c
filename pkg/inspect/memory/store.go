package memory

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/inspection"
)

const (
	storeTries   = 6
	firstBackoff = 50 * time.Millisecond

	statusConflict, statusUnavailable, statusGatewayTimeout = 409, 503, 504
)

// Store is a client of an external vector store, for one spore. The store gets vectors and hashes, never text. A match counts
// only if the spore's own index has its passage, so no store can show one spore another's notes.
type Store struct {
	inspection.VectorStore
	// Call makes a request.
	Call func(context.Context, inspection.StoreCall) (inspection.StoreReply, error)

	healthy, created bool
}

type object = map[string]any

func short(text string) string {
	sum := hashOf(text)
	return hex.EncodeToString(sum[:8])
}

func (s *Store) unit() string { return short(s.Owner) }

// id differs between spores, or one would overwrite the other's record of the same text.
func (s *Store) id(h hash) string { return s.unit() + hex.EncodeToString(h[:]) }

func collection(model string, dimensions int) string {
	return "spore_" + short(fmt.Sprint(model, " ", dimensions))
}

func (s *Store) checkHealth(ctx context.Context) (err error) {
	if !s.healthy {
		err = s.call(ctx, config.StoreHealth, "", nil, nil)
		s.healthy = err == nil
	}
	return err
}

// lacking returns the passages that the store has no record of, so that a rebuilt index pays for no vector twice.
func (s *Store) lacking(ctx context.Context, model string, dimensions int, batch []*unembedded) ([]*unembedded, error) {
	name := collection(model, dimensions)
	if !s.created {
		err := s.call(ctx, config.StoreCreate, name, object{
			s.CollectionField: name,
			"vector_schema":   object{"dimensions": dimensions, "metric": "cosine", "embedding_space": model},
			"metadata_schema": object{"unit": "string"},
		}, nil)
		if s.created = err == nil; err != nil {
			return nil, err
		}
	}
	var ids []string
	for _, p := range batch {
		ids = append(ids, s.id(p.hash))
	}
	type record struct{ ID string }
	var reply struct{ Records []record }
	err := s.call(ctx, config.StoreFetch, name, object{"ids": ids}, &reply)
	return slices.DeleteFunc(slices.Clone(batch), func(p *unembedded) bool { return slices.Contains(reply.Records, record{s.id(p.hash)}) }), err
}

func (s *Store) upsert(ctx context.Context, model string, passages []*unembedded) error {
	records := map[hash]object{}
	var distinct []object
	for _, p := range passages {
		if records[p.hash] == nil {
			records[p.hash] = object{"id": s.id(p.hash), "vector": p.vector, "metadata": object{"unit": s.unit()}}
			distinct = append(distinct, records[p.hash])
		}
	}
	return s.call(ctx, config.StoreUpsert, collection(model, len(passages[0].vector)), object{"records": distinct}, nil)
}

func (s *Store) query(ctx context.Context, model string, vector []float32, most int) (matches []match, err error) {
	var reply struct {
		Matches []struct {
			ID       string
			Distance float64
		}
	}
	err = s.call(ctx, config.StoreQuery, collection(model, len(vector)), object{
		"vector": vector, "top_k": most, "mode": "exact", "filter": object{"eq": object{"field": "unit", "value": s.unit()}},
	}, &reply)
	for _, found := range reply.Matches {
		digits, ours := strings.CutPrefix(found.ID, s.unit())
		if sum, _ := hex.DecodeString(digits); ours && len(sum) == len(hash{}) {
			matches = append(matches, match{hash(sum), 1 - found.Distance})
		}
	}
	return matches, err
}

func (s *Store) call(ctx context.Context, step config.StoreStep, name string, body object, reply any) error {
	call := inspection.StoreCall{Step: string(step), Collection: name}
	if body != nil {
		call.Body, _ = json.Marshal(body)
	}
	for try := 1; ; try++ {
		answer, err := s.Call(ctx, call)
		switch status, text := answer.Status, answer.Body; {
		case err != nil:
			return err
		case (status == statusUnavailable || status == statusGatewayTimeout) && try < storeTries:
			select {
			case <-time.After(firstBackoff << (try - 1)):
			case <-ctx.Done():
				return ctx.Err()
			}
		case status == statusConflict && step == config.StoreCreate:
			return nil
		case status/100 != 2:
			return fmt.Errorf("the vector store answered %s with status %d: %s", step, status, plain.Line(string(text), 200))
		case reply != nil && json.Unmarshal(text, reply) != nil:
			return fmt.Errorf("the vector store's answer to %s is not the protocol's JSON", step)
		default:
			return nil
		}
	}
}
