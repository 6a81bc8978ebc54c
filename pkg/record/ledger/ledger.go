// Package ledger decides when one user's model calls may be sent, within their spend limits and the providers' rate limits. All
// of the user's processes share it.
//
//	hold, err := book.Reserve(ctx, ledger.Claim{Run: run, Least: small, Most: large, Ceilings: limits})
//	// call the model, for at most hold.Amount
//	err = hold.Settle(charge)
//
// A reservation is committed before the call is sent, so no crash loses a charge. If a reservation's owner dies, it is charged
// for the time until the death is noticed.
//
// All that a process asks while one transaction runs goes into the next transaction together. The ledger keeps running totals
// and no row for each call, so a group costs little more than one call.
//
// Machines that share a database each keep such a ledger, and lease money from the database in slices.
package ledger

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
)

// The files of a Place.
const (
	databaseFile = "ledger.sqlite"
	bellFile     = "ledger.bell"
	ownersFile   = "ledger.owners"
	leaseFile    = "ledger.lease"
)

const shortWAL = 512 << 10

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	place   Place
	db      *sqlite.DB
	settled *bell.Bell
	owners  *owners
	now     func() time.Time
	desk    desk
	lessee  *lessee

	ctx     context.Context
	stop    context.CancelFunc
	working sync.WaitGroup
}

// Open creates the ledger, if there has never been one. Without its upstream, a shared ledger grants no money.
func Open(place Place, upstream Upstream) (*Ledger, error) {
	l, err := openWith(place, sqlite.Reopen)
	if err != nil {
		return nil, err
	}
	if place.Shared != "" {
		l.lessee = &lessee{Ledger: l, upstream: upstream, asked: make(chan struct{}, 1), needs: map[string]need{}}
		l.working.Go(l.lessee.serve)
	}
	l.working.Go(l.serve)
	return l, nil
}

func openWith(place Place, open func(string, sqlite.Schema) (*sqlite.DB, error)) (_ *Ledger, err error) {
	if !established(place) {
		if open, err = sqlite.Open, os.MkdirAll(place.Dir, 0o700); err != nil {
			return nil, err
		}
	}
	l := &Ledger{place: place, now: time.Now, desk: desk{due: make(chan struct{}, 1)}}
	if l.db, err = open(place.path(databaseFile), layout()); err != nil {
		return nil, withRemedy(err)
	}
	if l.settled, err = bell.Open(place.path(bellFile)); err != nil {
		l.db.Close()
		return nil, err
	}
	if l.owners, err = joinOwners(place.path(ownersFile), l.settled.Ring); err != nil {
		l.settled.Close()
		l.db.Close()
		return nil, err
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	if err := l.checkMark(); err != nil {
		l.Close()
		return nil, withRemedy(err)
	}
	return l, nil
}

// Close must not be called during a Reserve or a Settle. Holds that are still open are charged as those of a dead owner.
func (l *Ledger) Close() {
	l.finish()
	l.owners.leave()
	l.db.Close()
	l.settled.Close()
}

// Leave is Close for a process that is about to exit. It does not checkpoint a short WAL. A checkpoint waits for the disk,
// which takes far longer than the next process needs to read that WAL.
func (l *Ledger) Leave() {
	l.finish()
	if wal, err := os.Stat(l.place.path(databaseFile + "-wal")); err != nil || wal.Size() > shortWAL {
		l.Close()
	}
}

func (l *Ledger) finish() {
	l.stop()
	l.working.Wait()
	if l.lessee != nil {
		l.lessee.leave()
	}
}

// Tree is the cost of a turn and its sub-agents, including the calls that were in flight when their broker died. A broker that
// is exiting still holds those calls. Tree waits for it until ctx ends, and then counts what they have reserved.
func (l *Ledger) Tree(ctx context.Context, id string) (total money.Micros, err error) {
	for {
		stamp, inFlight := l.settled.Stamp(), false
		err = l.write(func(b *books) {
			held, calls := b.held(treePrefix + id)
			if total, inFlight = b.spent(treePrefix+id)+held, calls > 0; inFlight {
				b.watch(treePrefix + id)
			}
		})
		if err != nil || !inFlight || l.settled.Wait(ctx, stamp) != nil {
			return total, err
		}
	}
}
