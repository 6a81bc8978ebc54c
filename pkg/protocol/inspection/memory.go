package inspection

import (
	"time"

	"github.com/spore/spore/pkg/protocol/recall"
)

// MemoryDir is where a workspace keeps its notes.
const MemoryDir = "data/memory"

// recallTime is far more than the time limits of an update and of a search by meaning together.
const recallTime = 2 * time.Minute

// The methods of MemoryJob. OpenMemory comes first, and CloseMemory last.
var (
	OpenMemory   = Method[Memory, None]{"memory.open", "opening the index", recallTime}
	UpdateMemory = Method[None, Updated]{"memory.update", "indexing the notes", recallTime}
	SearchMemory = Method[Search, recall.Found]{"memory.search", "searching the notes", recallTime}
	CloseMemory  = Method[None, None]{"memory.close", "closing the index", parseTime}
)

// The methods that MemoryJob calls in return, since it has neither the record nor a network.
var (
	// ReadPast gives the next few messages after an entry, or none when there are no more.
	ReadPast  = Method[int64, []Said]{Name: "past"}
	Embed     = Method[Embedding, [][]float32]{Name: "embed"}
	CallStore = Method[StoreCall, StoreReply]{Name: "store"}
)

// Memory is a spore's notes and their index.
type Memory struct {
	Workspace, Index string
	// Model, if set, adds a search by meaning. Store, if set, keeps its vectors.
	Model string
	Store *VectorStore
	// Shared is the file in which a spore's conversations keep the vectors of its notes, if there is no Store.
	Shared string
	// Removable says that the conversation may be removed before its spore is.
	Removable bool
}

// VectorStore is all that a helper knows of an external store. The address and the keys stay with the runner.
type VectorStore struct {
	// Identity identifies the store's address, and Owner is unique to the spore among all that share the store.
	Identity, Owner string
	// CollectionField is the field that holds a collection's name, in the request that creates the collection.
	CollectionField string
}

// Updated is the state of an index after an update.
type Updated struct {
	// Empty means that there is nothing to remember, so the index can be deleted.
	Empty bool
	// Problems are the new reasons why something was left out of the index. Skipped are all the files that are not searched.
	Problems, Skipped []string
}

// Search asks for up to Limit passages that score above Floor.
type Search struct {
	Text  string
	Limit int
	Floor float64
}

// Said is a message that has left the context.
type Said struct {
	EntryNo int64
	// Heading says who said it and when.
	Heading, Text string
	// Answers is the question that the message replies to, without which a "yes" could not be found.
	Answers string
}

// Embedding asks for one vector for each text.
type Embedding struct {
	Texts    []string
	Deadline time.Time
}

// StoreCall is one request of the vector store's protocol.
type StoreCall struct {
	Step, Collection string
	Body             []byte
	Deadline         time.Time
}

// StoreReply is the store's answer.
type StoreReply struct {
	Status int
	Body   []byte
}
