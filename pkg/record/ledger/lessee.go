package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/plain"
)

// How long the upstream may take to answer. The second is shorter, since a broker that is exiting has only two seconds.
const exchangeTimeout, partingTimeout = 5 * time.Second, 1500 * time.Millisecond

// The bytes of the lease file. One process exchanges at a time, and each that renews the leases holds a shared lock.
const exchangingByte, renewingByte = 0, 1

// lessee is a process's part in keeping its machine's leases. Any process that needs an exchange makes it for all of them.
type lessee struct {
	*Ledger
	upstream Upstream
	asked    chan struct{}
	renewing atomic.Bool
	file     *os.File

	mu       sync.Mutex
	needs    map[string]need
	neededAt time.Time
}

// need is what a waiting call lacks in one scope.
type need struct{ ceiling, enough, most money.Micros }

func (l *lessee) ask(now time.Time, n need, scope string) {
	l.mu.Lock()
	l.needs[scope], l.neededAt = n, now
	l.mu.Unlock()
	nudge(l.asked)
}

func (l *lessee) keepRenewing() {
	if !l.renewing.Swap(true) {
		nudge(l.asked)
	}
}

// serve makes an exchange when a call needs one. It also makes one every few seconds, until the machine is idle and has
// returned its leases.
func (l *lessee) serve() {
	for due := (<-chan time.Time)(nil); ; {
		select {
		case <-l.asked:
		case <-due:
		case <-l.ctx.Done():
			return
		}
		l.mu.Lock()
		needs, neededAt := l.needs, l.neededAt
		l.needs = map[string]need{}
		l.mu.Unlock()
		l.renewing.Store(false)
		next, _ := l.exchange(l.ctx, needs, false, func(c contact, now time.Time) bool {
			if len(needs) > 0 {
				return !c.down(now) && (c.exchangedAt.Before(neededAt) || c.exchangedAt.After(now))
			}
			return !c.down(now) && now.Sub(c.exchangedAt).Abs() >= renewEvery
		})
		if due = nil; next > 0 {
			due = time.After(next)
			l.renewing.Store(true)
		} else if l.file != nil {
			filelock.Byte(renewingByte).Release(l.file)
		}
		l.desk.wake()
	}
}

// leave gives back what is unspent, unless another process goes on using it.
func (l *lessee) leave() {
	if l.file == nil {
		return
	}
	filelock.Byte(renewingByte).Release(l.file)
	if others, _ := filelock.Byte(renewingByte).Blocked(l.file); !others {
		ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
		defer cancel()
		_, _ = l.exchange(ctx, nil, true, func(c contact, now time.Time) bool { return !c.down(now) }) // or the next one reports it
	}
	_ = l.file.Close()
	l.file = nil
}

// Refresh asks the shared database for what all machines have spent of each budget, and of this day and month.
func Refresh(ctx context.Context, place Place, upstream Upstream) error {
	book, err := Open(place, nil)
	if err != nil {
		return err
	}
	defer book.Close()
	listing, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	scopes, err := upstream.Scopes(listing, budgetPrefix)
	if err != nil {
		return unreachable(err.Error())
	}
	needs := map[string]need{place.dayScope(book.now()): {}, place.monthScope(book.now()): {}}
	for _, scope := range scopes {
		needs[scope] = need{}
	}
	l := &lessee{Ledger: book, upstream: upstream}
	defer l.leave()
	_, err = l.exchange(ctx, needs, false, func(contact, time.Time) bool { return true })
	return err
}

// exchange reports to the upstream if that is due, and stores its grants. It returns how soon to renew them, if at all.
func (l *lessee) exchange(ctx context.Context, needs map[string]need, parting bool, due func(contact, time.Time) bool) (next time.Duration, err error) {
	var c contact
	var reports []Report
	var grants []Grant
	began, failure := l.now(), l.lock(parting)
	if failure == nil {
		defer filelock.Byte(exchangingByte).Release(l.file)
	}
	err = l.write(func(b *books) {
		if c, began = b.contact(), b.at; due(c, b.at) {
			reports = b.reports(needs, parting)
			c.serial = max(c.serial+1, b.at.UnixMicro()) // it rises even if a loss of power took the last commits
			b.tx.Exec("UPDATE machine SET serial = ?", c.serial)
		} else {
			next = min(max(c.exchangedAt.Add(renewEvery).Sub(b.at), retryEvery/10), renewEvery)
		}
	})
	if err != nil || len(reports) == 0 {
		return next, err
	}
	if failure == nil {
		limited, cancel := context.WithTimeout(ctx, exchangeTimeout)
		defer cancel()
		if grants, failure = l.upstream.Exchange(limited, c.machine, c.serial, reports); failure != nil && ctx.Err() != nil {
			return 0, ctx.Err() // which says nothing about the database
		}
	}
	defer l.settled.Ring()
	if failure != nil {
		why := plain.Line(failure.Error(), 400)
		return renewEvery, errors.Join(unreachable(why), l.write(func(b *books) {
			b.tx.Exec("UPDATE machine SET failed_at = ?, failure = ?", b.at.UnixMicro(), why)
			b.tx.Exec("UPDATE lease SET terms = json_remove(terms, '$.at')")
		}))
	}
	if slices.ContainsFunc(reports, func(r Report) bool { return r.Active }) {
		next = renewEvery
	}
	return next, l.write(func(b *books) { b.takeGrants(began, reports, grants) })
}

func (l *lessee) lock(parting bool) (err error) {
	if l.upstream == nil {
		return errors.New("this program has no connection to it")
	}
	if l.file == nil {
		if l.file, err = filelock.Byte(renewingByte).Shared().Open(l.place.path(leaseFile), true); err != nil {
			return err
		}
	}
	if !parting {
		err = filelock.Byte(renewingByte).Shared().Wait(l.file)
	}
	return cmp.Or(err, filelock.Byte(exchangingByte).Wait(l.file))
}

// reports covers each scope that is in use or has changed. Money that a report returns is first removed from the lease.
func (b *books) reports(needs map[string]need, parting bool) (reports []Report) {
	scopes := slices.Collect(maps.Keys(needs))
	for row := range b.tx.Rows(`SELECT scope FROM lease LEFT JOIN total USING (scope)
		WHERE terms ->> 'active' OR ifnull(spent, 0) != ifnull(terms ->> 'reported', 0)`) {
		var scope string
		row.Scan(&scope)
		scopes = append(scopes, scope)
	}
	slices.Sort(scopes)
	for _, scope := range slices.Compact(scopes) {
		lease, need, spent := b.lease(scope), needs[scope], b.spent(scope)
		held, calls := b.held(scope)
		r := Report{Scope: scope, Ceiling: cmp.Or(need.ceiling, lease.Ceiling), Spent: spent, Keep: spent + held, Want: spent + held}
		if r.Active = calls > 0 || !parting && (need.most > 0 || spent != lease.Reported); r.Active && r.Ceiling > 0 {
			// Ask for the amount in flight again, plus twice what a waiting call may cost, plus twice what has been spent since
			// the last report.
			r.Want += held + 2*need.most + 2*max(0, spent-lease.Reported)
			if need.ceiling > 0 {
				r.Need = spent + held + need.enough
			}
			if calls > 0 || r.Need == 0 { // idle machines that each kept too little for a call would wait for ever
				r.Keep = max(r.Keep, min(lease.Allowed, r.Want))
			}
		}
		if lease.Allowed = min(lease.Allowed, r.Keep); !r.Active {
			lease.At = time.Time{}
		}
		lease.Active = true // until an answer shows that the report has arrived
		b.storeLease(scope)
		reports = append(reports, r)
	}
	return reports
}

func (b *books) takeGrants(asked time.Time, reports []Report, grants []Grant) {
	b.tx.Exec("UPDATE machine SET exchanged_at = ?, failure = ''", b.at.UnixMicro())
	for _, grant := range grants {
		i, found := slices.BinarySearchFunc(reports, grant.Scope, func(r Report, scope string) int { return strings.Compare(r.Scope, scope) })
		if !found {
			continue
		}
		r, l := reports[i], b.lease(grant.Scope)
		*l = lease{Grant: grant, Ceiling: r.Ceiling, Reported: r.Spent, Active: r.Active, At: asked}
		if min(grant.Allowed, r.Ceiling-grant.Promised) < r.Need {
			l.RetryAt = b.at.Add(retryEvery)
		}
		if b.storeLease(grant.Scope); strings.HasPrefix(grant.Scope, budgetPrefix) {
			b.tx.Exec("INSERT OR IGNORE INTO budget VALUES (?, ?, 0)", grant.Scope, grant.Largest)
		}
	}
}
