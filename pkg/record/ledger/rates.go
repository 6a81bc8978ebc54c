package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record/ledger/ratelimit"
	"github.com/spore/spore/pkg/record/sqlite"
)

const (
	// A waiting process checks again halfway through its wait, since the limit and the queue may change. It never sleeps for
	// less than this.
	shortestSleep = 200 * time.Millisecond
	// lateness is how long a process keeps its place in the queue after it should have checked.
	lateness = time.Second
	// longWait is one that a person would notice.
	longWait = time.Second
)

// ErrHopeless is the cause of a RATE_LIMIT that every other call to the model would meet too.
var ErrHopeless = errors.New("has refused every request")

// RateName names the rate limit of a route. Providers limit each model of each account by itself.
func RateName(route protocol.Route) string {
	if route.API == protocol.Script {
		return ""
	}
	sum := sha256.Sum256([]byte(route.URL + "\n" + route.ID + "\n" + route.Key + route.AWS.ID))
	return hex.EncodeToString(sum[:8])
}

// Limits gives the requests and the input tokens a minute that a route has been seen to allow. Zero is unknown.
func Limits(place Place, route protocol.Route) (requests, tokens float64, err error) {
	err = read(place, func(b *books) { requests, tokens = b.rate(RateName(route)).PerMinute() })
	return requests, tokens, err
}

// rate is a rate limit, with the queue of processes that wait for it. The queue has only each process's first call.
type rate struct {
	ratelimit.Limit
	others []waiter
	// first is this process's call, if it waits, and listed says that the table has it or an earlier one.
	first            *waiter
	lineRead, listed bool
	absent           []int64
}

type waiter struct {
	rank
	until int64
	load  ratelimit.Load
}

func (b *books) rate(name string) *rate {
	r := b.rates[name]
	if r == nil {
		r = &rate{}
		b.tx.Row("SELECT known FROM rate WHERE name = ?", name).Scan(sqlite.Col(&r.Limit))
		if lease := b.lease(ratePrefix + name); lease.valid(b.at) {
			r.Machines = float64(lease.Machines)
		}
		b.rates[name] = r
	}
	return r
}

func (r *rate) readLine(b *books, name string) {
	if r.lineRead {
		return
	}
	r.lineRead = true
	for row := range b.tx.Rows("SELECT owner, batch, since, until, tokens, uncached FROM waiting WHERE rate = ?", name) {
		var owner int64
		w := waiter{load: ratelimit.Load{Calls: 1}}
		switch row.Scan(&owner, &w.batch, &w.since, &w.until, &w.load.Tokens, &w.load.Uncached); {
		case owner == b.owners.self:
			r.listed = true
		case w.until < b.at.UnixMicro() || !b.owners.alive(owner):
			r.absent = append(r.absent, owner)
		default:
			r.others = append(r.others, w)
		}
	}
}

func (r *rate) store(b *books, name string) {
	b.tx.Exec("REPLACE INTO rate VALUES (?, ifnull(?, '{}'))", name, sqlite.Col(&r.Limit))
	if w := r.first; w != nil {
		b.tx.Exec("REPLACE INTO waiting VALUES (?, ?, ?, ?, ?, ?, ?)", name, b.owners.self, w.batch, w.since, w.until, w.load.Tokens, w.load.Uncached)
	} else if r.listed {
		r.absent = append(r.absent, b.owners.self)
	}
	for _, owner := range r.absent {
		b.tx.Exec("DELETE FROM waiting WHERE rate = ? AND owner = ?", name, owner)
	}
}

// takeTurn lets a call be sent if the provider has room for it and for all the calls ahead of it.
func (a *admission) takeTurn(h *Hold) (granted bool, refusal error) {
	r := a.rate(h.claim.Rate)
	var ahead ratelimit.Load
	for _, w := range r.others {
		if w.compare(h.rank) < 0 {
			ahead = ahead.Plus(w.load)
		}
	}
	switch wait := r.Wait(a.at, h.claim.Call, ahead); {
	case wait == 0:
		h.ticket = r.Take(a.at, h.claim.Call)
		return true, nil
	case r.Hopeless():
		return false, fault.New(fault.RateLimit, "%s %w for %.0f minutes", h.claim.Model, ErrHopeless, ratelimit.Patience.Minutes()).
			Hint("check the account's limits with the provider, or name a fallback model")
	case !h.claim.Until.IsZero() && a.at.Add(wait).After(h.claim.Until):
		return false, fault.New(fault.RateLimit, "%s is at its rate limit for the next %s", h.claim.Model, wait.Round(time.Second)).
			Hint("try again later, or name a fallback model")
	default:
		nap := min(wait, max(shortestSleep, wait/2))
		r.first = &waiter{h.rank, a.at.Add(nap + lateness).UnixMicro(), h.claim.Call.Load}
		if a.againIn(nap); wait >= longWait && len(h.delay) < cap(h.delay) {
			h.delay <- wait
		}
		return false, nil
	}
}
