package record

import (
	"cmp"
	"runtime"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/record/workspace"
)

// ReadAllSpendings visits the spending between since and until, of some workspaces and of the records that were removed from
// home. A turn's spendings come together. It returns, by name, why any workspace was left out.
//
// A restored copy has the same turns as its original, and which of them counts is known only when all have been read. So if any
// turn is in two places, ReadAllSpendings calls restart and visits everything again.
func ReadAllSpendings(home string, spaces []workspace.Workspace, since, until time.Time, restart func(), visit func(Spender, Spending)) (unreadable map[string]error, err error) {
	owners := &turnOwners{of: map[string]turnOwner{}, visit: visit}
	for pass := 1; pass == 1 || pass == 2 && owners.shared && err == nil; pass++ {
		restart()
		unreadable = map[string]error{}
		var mu sync.Mutex
		// Opening and closing the records takes most of the time, and can be done in parallel.
		parallel.Each(len(spaces), runtime.GOMAXPROCS(0), func(place int) {
			spender := sync.OnceValue(func() Spender { return SpenderOf(spaces[place]) })
			failure := readTurns(spaces[place], since, until, func(turn []Spending) {
				spent := SpentTurn{spender(), turn}
				mu.Lock()
				defer mu.Unlock()
				owners.offer(place, spent)
			})
			if failure != nil {
				mu.Lock()
				defer mu.Unlock()
				unreadable[spaces[place].Name] = failure
			}
		})
		place := len(spaces)
		err = readRemoved(home, since, until, func(turn SpentTurn) {
			owners.offer(place, turn)
			place++
		})
	}
	return unreadable, err
}

// turnOwners says, by turn id, which place a turn is counted from.
type turnOwners struct {
	of    map[string]turnOwner
	visit func(Spender, Spending)
	// shared says that some turn is in more than one place.
	shared bool
}

type turnOwner struct {
	born int64
	// place is the workspace's in the listing. Removed turns come after them.
	place int
	// reported counts the turn's requests that have their usage. A backup from the middle of a turn has fewer.
	reported int64
}

// offer keeps the more complete record of a turn. On a tie it keeps the older workspace, or else the first listed.
func (h *turnOwners) offer(place int, turn SpentTurn) {
	id, other := turn.Spendings[0].TurnID, turnOwner{born: turn.Born, place: place}
	held, known := h.of[id]
	for _, s := range turn.Spendings {
		if !s.Estimated {
			other.reported += s.Calls()
		}
		if !known || held.place == place {
			h.visit(turn.Spender, s)
		}
	}
	h.shared = h.shared || known
	if !known || cmp.Or(cmp.Compare(held.reported, other.reported), cmp.Compare(other.born, held.born), cmp.Compare(place, held.place)) < 0 {
		h.of[id] = other
	}
}
