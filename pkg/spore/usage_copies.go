package spore

import (
	"cmp"
	"path/filepath"

	"github.com/spore/spore/pkg/base/beneath"
)

// turnOwners says, by turn id, which workspace a turn is counted from. A restored copy has its original's turns.
type turnOwners struct {
	of map[string]turnOwner
	// shared says that some turn is in more than one.
	shared bool
}

type turnOwner struct {
	dir  string
	born int64
	// place is the workspace's in the listing.
	place int
	// reported counts the turn's requests that have their usage. A backup from the middle of a turn has fewer.
	reported int
}

// offer keeps the fuller record of each turn or, of two equal ones, the older or else the first listed.
func (h *turnOwners) offer(dir string, place int, reported map[string]int) {
	other := turnOwner{dir: dir, place: place}
	if home, err := beneath.Open(filepath.Dir(dir), beneath.Reading); err == nil {
		other.born, _ = home.Born(filepath.Base(dir))
		home.Close()
	}
	for turnID, count := range reported {
		held, known := h.of[turnID]
		h.shared, other.reported = h.shared || known, count
		if !known || cmp.Or(cmp.Compare(held.reported, count), cmp.Compare(other.born, held.born), cmp.Compare(place, held.place)) < 0 {
			h.of[turnID] = other
		}
	}
}
