// Package ledger is one user's account of model calls, shared by all of their processes.
//
//	hold, err := book.Reserve(ctx, ledger.Claim{Run: id, Least: small, Most: large, Ceilings: limits})
//	// call the model, for at most hold.Amount
//	err = hold.Settle(charge)
//
// A reservation commits before the call leaves, so no crash loses a charge: one whose owner has
// died is charged for the time until that is noticed, and marked as estimated. Each scope keeps a
// running total, so no operation reads old calls.
package ledger

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/sqlite"
)

// A call is live while it has an owner, and its cost is then the amount reserved, and its usage its pace.
const schema = `
CREATE TABLE call (
	id INTEGER PRIMARY KEY, at TEXT NOT NULL, spore TEXT NOT NULL, model TEXT NOT NULL, scopes TEXT NOT NULL,
	owner INTEGER, cost INTEGER NOT NULL, usage TEXT, estimated INTEGER NOT NULL DEFAULT 1, unpriced INTEGER NOT NULL
) STRICT;
CREATE INDEX live ON call (owner) WHERE owner IS NOT NULL;
CREATE TABLE total (scope TEXT PRIMARY KEY, spent INTEGER NOT NULL) STRICT, WITHOUT ROWID`

func layout() sqlite.Schema {
	return sqlite.Schema{Version: 1, Step: func(int) string { return schema }}
}

// The files of the state directory.
const (
	databaseFile = "ledger.sqlite"
	bellFile     = "ledger.bell"
	ownersFile   = "ledger.owners"
)

const shortWAL = 512 << 10

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	path    string
	db      *sqlite.DB
	settled *bell.Bell
	owners  *owners
	now     func() time.Time
}

// Open creates the state directory and the ledger in it, if there has never been one.
func Open(stateDir string) (*Ledger, error) { return openWith(stateDir, sqlite.Reopen) }

func openWith(stateDir string, open func(string, sqlite.Schema) (*sqlite.DB, error)) (_ *Ledger, err error) {
	if !established(stateDir) {
		if open, err = sqlite.Open, os.MkdirAll(stateDir, 0o700); err != nil {
			return nil, err
		}
	}
	l := &Ledger{path: filepath.Join(stateDir, databaseFile), now: time.Now}
	if l.db, err = open(l.path, layout()); err != nil {
		return nil, withRemedy(err)
	}
	if l.settled, err = bell.Open(filepath.Join(stateDir, bellFile)); err != nil {
		l.db.Close()
		return nil, err
	}
	if l.owners, err = joinOwners(filepath.Join(stateDir, ownersFile), l.settled.Ring); err != nil {
		l.settled.Close()
		l.db.Close()
		return nil, err
	}
	if err := l.checkMark(); err != nil {
		l.Close()
		return nil, withRemedy(err)
	}
	return l, nil
}

// Close must not be called during a Reserve. Holds that are still open are charged as those of a dead owner.
func (l *Ledger) Close() {
	l.owners.leave()
	l.db.Close()
	l.settled.Close()
}

// Leave is Close for a process that is about to exit. It leaves a short WAL as it is: the next opener
// reads that far faster than it could be folded in and started anew, which waits for the disk each time.
func (l *Ledger) Leave() {
	if wal, err := os.Stat(l.path + "-wal"); err != nil || wal.Size() > shortWAL {
		l.Close()
	}
}

// Tree is the cost of a turn and its cells, with the calls that were in flight when their broker died. A broker that is
// on its way out still holds them, so Tree waits for it until ctx ends, and then counts what they have reserved.
func (l *Ledger) Tree(ctx context.Context, id string) (total money.Micros, err error) {
	for {
		stamp, inFlight := l.settled.Stamp(), false
		err = l.db.Write(func(tx *sqlite.Tx) {
			live := l.reap(tx)
			total = spent(tx, treeScope(id))
			for _, r := range live {
				if slices.Contains(r.scopes, treeScope(id)) {
					total, inFlight = total+r.amount, true
					l.owners.watch(r.owner)
				}
			}
		})
		if err != nil || !inFlight || l.settled.Wait(ctx, stamp) != nil {
			return total, err
		}
	}
}

func treeScope(id string) string { return "tree " + id }

func spent(tx *sqlite.Tx, scope string) (total money.Micros) {
	tx.Row("SELECT spent FROM total WHERE scope = ?", scope).Scan(&total)
	return total
}

func count(tx *sqlite.Tx, scopes []string, cost money.Micros) {
	for _, scope := range scopes {
		tx.Exec("INSERT INTO total VALUES (?, ?) ON CONFLICT DO UPDATE SET spent = spent + excluded.spent", scope, cost)
	}
}

type reservation struct {
	id, owner int64
	amount    money.Micros
	scopes    []string
}

// pace is how fast a call may run up its cost.
type pace struct {
	Start     money.Micros `json:"start"`
	PerSecond money.Micros `json:"perSecond"`
}

// after is the cost of a call that has run for so long. With no pace, or a clock that has been set back, it is all that was reserved.
func (p pace) after(elapsed time.Duration, reserved money.Micros) money.Micros {
	if p.PerSecond == 0 || elapsed < 0 {
		return reserved
	}
	return money.Micros(min(float64(p.Start)+float64(p.PerSecond)*elapsed.Seconds(), float64(reserved)))
}

// reserved sums the reservations that count in a scope.
func reserved(all []reservation, scope string) (total money.Micros) {
	for _, r := range all {
		if slices.Contains(r.scopes, scope) {
			total += r.amount
		}
	}
	return total
}

// reservations returns those whose owners live, and those whose owners have died, each with what it may have cost by now.
func (l *Ledger) reservations(tx *sqlite.Tx) (live, dead []reservation) {
	for row := range tx.Rows("SELECT id, owner, cost, scopes, at, usage FROM call INDEXED BY live WHERE owner IS NOT NULL") {
		var r reservation
		var began time.Time
		var pace pace
		row.Scan(&r.id, &r.owner, &r.amount, sqlite.Col(&r.scopes), sqlite.Col(&began), sqlite.Col(&pace))
		if l.owners.alive(r.owner) {
			live = append(live, r)
		} else {
			r.amount = pace.after(l.now().Sub(began), r.amount)
			dead = append(dead, r)
		}
	}
	return live, dead
}

// reap charges the reservations of dead owners, and returns the rest.
func (l *Ledger) reap(tx *sqlite.Tx) []reservation {
	live, dead := l.reservations(tx)
	for _, r := range dead {
		tx.Exec("UPDATE call SET owner = NULL, usage = NULL, cost = ? WHERE id = ?", r.amount, r.id)
		count(tx, r.scopes, r.amount)
	}
	return live
}
