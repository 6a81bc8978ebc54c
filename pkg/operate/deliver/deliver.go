// Package deliver sends the outcome of a turn to the address of its message.
//
//	attempts, err := deliver.Courier{Config: settings, Senders: senders}.Drain(ctx, ws, deliver.All)
//
// A delivery is queued in the transaction that ends its turn, and is marked once it has been sent. So it is sent at least
// once. It is sent twice only if a process dies before marking it, or if the receiver's reply is lost. Each address gets its
// deliveries in order.
package deliver

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	// lifetime is how long a delivery is tried.
	lifetime   = 72 * time.Hour
	maxBackoff = time.Hour
	// If a receiver asks for a pause of at most maxWait, the courier waits and tries again, up to maxWaits times.
	maxWait  = 30 * time.Second
	maxWaits = 5
	// maxPings is how often a ping is tried, which takes a few minutes. A later ping would report success for a time when
	// the schedule may have been failing.
	maxPings = 4
)

// Sender makes one attempt at a delivery. Its error is recorded, so it must contain no credential. The attempt is repeated
// later unless the error is Permanent.
type Sender func(context.Context, *Parcel) error

// Senders maps an address's scheme, the part before its first colon, to its Sender. Named addresses use the key Named.
type Senders map[string]Sender

// Named is the key in Senders for the entries of addresses.json.
const Named = ""

type verdict struct {
	error
	permanent bool
	after     time.Duration
}

func (v verdict) Unwrap() error { return v.error }

// Permanent marks an error that every later attempt would get too.
func Permanent(err error) error { return verdict{error: err, permanent: true} }

// IsPermanent reports whether Permanent has marked an error.
func IsPermanent(err error) bool {
	said, _ := errors.AsType[verdict](err)
	return said.permanent
}

// After marks an error with the time that the receiver asked to wait.
func After(err error, wait time.Duration) error { return verdict{error: err, after: wait} }

// Courier makes deliveries.
type Courier struct {
	Config  *config.Config
	Senders Senders
	// Only, if set, picks the addresses to attempt. The rest stay pending.
	Only func(address string) bool
	// Now is time.Now if nil.
	Now func() time.Time
	// Clerk is set in a process that cannot write the workspace.
	Clerk Clerk
}

// Clerk writes to a workspace for a courier.
type Clerk interface {
	// TakeDuty takes the workspace's Delivering lock, as Workspace.Take does.
	TakeDuty(ws workspace.Workspace, wait bool) (*os.File, error)
	// Attempted records how far a delivery has come.
	Attempted(ws workspace.Workspace, d record.Delivery) error
}

// ownClerk writes from this process.
type ownClerk struct {
	cfg *config.Config
	rec *record.Record
}

func (ownClerk) TakeDuty(ws workspace.Workspace, wait bool) (*os.File, error) {
	return ws.Take(workspace.Delivering, wait)
}

func (c ownClerk) Attempted(_ workspace.Workspace, d record.Delivery) error {
	return notice.Attempted(c.cfg, c.rec, d)
}

// Scope is which pending deliveries to attempt.
type Scope int

// The scopes.
const (
	// Due attempts the deliveries whose time has come. It does nothing if another courier is running.
	Due Scope = iota
	// New waits for any other courier, and then attempts each address that has a delivery which no courier has seen. So two
	// couriers that start for the same turn try a failing address only once.
	New
	// All waits for any other courier, and then attempts every delivery.
	All
)

func (s Scope) includes(d record.Delivery, pending []record.Delivery, now time.Time) bool {
	if s == New {
		return slices.ContainsFunc(pending, func(other record.Delivery) bool { return other.Address == d.Address && other.Error == "" })
	}
	return s == All || !d.NextAt.After(now)
}

// Drain attempts a spore's pending deliveries. It returns those that it tried, with their new state.
func (c Courier) Drain(ctx context.Context, ws workspace.Workspace, scope Scope) (tried []record.Delivery, err error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	rec, err := record.Open(ws) // open it first: once it is migrated, no courier of an older release can start
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	if c.Clerk == nil {
		c.Clerk = ownClerk{c.Config, rec}
	}
	duty, err := c.Clerk.TakeDuty(ws, scope != Due)
	if duty == nil {
		return nil, err
	}
	defer duty.Close()
	// blockedBy maps an address to the unsent delivery that its later ones wait behind.
	blockedBy := map[string]record.Delivery{}
	// A failed delivery can queue a notice of its failure, so read the record again until it has nothing new.
	for seen, again := int64(0), true; again; {
		var pending []record.Delivery
		if err := rec.Read(func(tx record.Tx) { pending = tx.Pending() }); err != nil {
			return tried, err
		}
		again = false
		for _, d := range pending {
			if d.DeliveryNo <= seen || c.Only != nil && !c.Only(d.Address) {
				continue
			}
			seen = d.DeliveryNo
			first, blocked := blockedBy[d.Address]
			switch {
			case !blocked && scope.includes(d, pending, c.Now()):
				if d, err = c.attempt(ctx, rec, d); err != nil {
					return tried, err
				}
				tried, again = append(tried, d), again || d.DeliveredAt.IsZero()
			case blocked && d.Error == "" && first.Error != "" && scope != Due:
				d.Error = "it waits behind an earlier delivery: " + first.Error
				if err := c.Clerk.Attempted(ws, d); err != nil {
					return tried, err
				}
			}
			if !blocked && !d.NextAt.IsZero() {
				blockedBy[d.Address] = d
			}
		}
	}
	return tried, nil
}

func (c Courier) attempt(ctx context.Context, rec *record.Record, d record.Delivery) (record.Delivery, error) {
	parcel, err := c.pack(rec, d)
	if err != nil {
		return d, err
	}
	failure := c.send(ctx, parcel)
	d.Attempts, d.Parts, d.NextAt, d.Error = d.Attempts+1, parcel.Parts, time.Time{}, ""
	if now := c.Now(); failure == nil {
		d.DeliveredAt = now
	} else {
		d.Error = plain.Line(failure.Error(), 500)
		if said, _ := errors.AsType[verdict](failure); !said.permanent && now.Sub(d.At) < lifetime && (!parcel.IsPing() || d.Attempts < maxPings) {
			d.NextAt = now.Add(min(max(said.after, backoff(d.Attempts)), maxBackoff))
		}
	}
	return d, c.Clerk.Attempted(rec.Workspace, d)
}

// backoff returns the delay after a failed attempt. The second attempt is made at the next tick. After that the delay starts
// at a minute, and about doubles each time.
func backoff(attempts int) time.Duration {
	return (1<<min(attempts-1, 10) - 1) * time.Minute
}

func (c Courier) send(ctx context.Context, parcel *Parcel) error {
	if parcel.withheld != nil {
		return parcel.withheld
	}
	scheme, _, _ := strings.Cut(parcel.Address, ":")
	if address.IsName(parcel.Address) {
		scheme = Named
	}
	sender := c.Senders[strings.ToLower(scheme)]
	if sender == nil {
		return Permanent(errors.New("nothing delivers to an address of this kind"))
	}
	for waits := 0; ; waits++ {
		err := sender(ctx, parcel)
		said, _ := errors.AsType[verdict](err)
		if said.after <= 0 || said.after > maxWait || waits == maxWaits {
			return err
		}
		select {
		case <-time.After(said.after):
		case <-ctx.Done():
			return err
		}
	}
}
