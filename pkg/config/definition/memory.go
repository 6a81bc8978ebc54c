package definition

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spore/spore/pkg/base/frontmatter"
)

// MemoryKind is how a spore searches its memory.
type MemoryKind string

// The kinds of memory.
const (
	BM25    MemoryKind = "bm25"
	Vectors MemoryKind = "vectors"
)

// MaxHits is the most that push and pull may be.
const MaxHits = 200

// Memory is off if it has no Kind.
type Memory struct {
	Kind MemoryKind `json:"kind"`
	// Push is how many results are given to the model before a turn. Pull is how many $SPORE_RECALL returns.
	Push int `json:"push"`
	Pull int `json:"pull"`
	// Floor is the score that a result must exceed.
	Floor     float64 `json:"floor,omitempty"`
	Embedding string  `json:"embedding,omitempty"`
}

func (d *Definition) memoryFields(document *frontmatter.Document) []field {
	m := &d.Memory
	needs := func(key, example string) error {
		if _, written := document.Field(key); !written {
			return fmt.Errorf("it needs %s as well; add a line such as %[1]s: %s", key, example)
		}
		return nil
	}
	needsMemory := func() error { return needs("memory", "bm25") }
	const embedding = "openai/text-embedding-3-small"
	return []field{
		{key: "memory", example: "bm25", in: inSpore, set: frontmatter.One(&m.Kind, frontmatter.OneOf[MemoryKind]("bm25", "vectors")),
			check: func() error {
				if m.Kind == Vectors && m.Embedding == "" {
					return needs("embedding", embedding)
				}
				return cmp.Or(needs("push", "5"), needs("pull", "20"))
			}},
		{key: "push", example: "5", in: inSpore, set: frontmatter.One(&m.Push, between(0, MaxHits)), check: needsMemory},
		{key: "pull", example: "20", in: inSpore, set: frontmatter.One(&m.Pull, between(0, MaxHits)), check: needsMemory},
		{key: "floor", example: "0.3", in: inSpore, set: frontmatter.One(&m.Floor, score), check: func() error {
			if m.Kind == Vectors && m.Floor >= 1 {
				return errors.New("with vectors it is a cosine similarity, and so must be below 1")
			}
			return needsMemory()
		}},
		{key: "embedding", example: embedding, in: inSpore, set: frontmatter.One(&m.Embedding, modelName), check: func() error {
			if m.Kind != Vectors {
				return errors.New("it means nothing without memory: vectors; write that, or remove the line")
			}
			return nil
		}},
	}
}

func score(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a number from 0 up, with a point for its decimals", text)
	}
	return n, nil
}
