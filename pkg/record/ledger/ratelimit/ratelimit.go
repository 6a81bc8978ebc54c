// Package ratelimit models a provider's limits on one model, from what its replies tell.
//
//	time.Sleep(limit.Wait(now, call, ahead))
//	ticket := limit.Take(now, call)
//	limit.Hear(later, ticket, answer)
//
// A Limit is plain data and reads no clock. The ledger stores it, so that all processes work on the same one.
package ratelimit

import (
	"cmp"
	"math"
	"time"
)

const (
	// LongestPause is the longest wait before trying a provider again. Its last answer may be out of date, as after an upgrade
	// of the account.
	LongestPause = 65 * time.Second
	// Patience is how long a provider may refuse every request before waiting for it counts as a failure.
	Patience = 5 * time.Minute

	firstPause = 500 * time.Millisecond
)

// Load is what some calls ask of a provider.
type Load struct {
	Calls float64
	// Tokens is their input, and Uncached the part of it that no cache holds.
	Tokens, Uncached float64
}

// Plus is the sum of two loads.
func (l Load) Plus(other Load) Load {
	return Load{l.Calls + other.Calls, l.Tokens + other.Tokens, l.Uncached + other.Uncached}
}

func (l Load) minus(other Load) Load {
	return Load{l.Calls - other.Calls, l.Tokens - other.Tokens, l.Uncached - other.Uncached}
}

// Call is a request that is waiting to be sent.
type Call struct {
	Load
	MaxOutput float64
	// Batch says that the call may be delayed for a limit that is only guessed.
	Batch bool
}

// Ticket is a call's position among all the calls that were sent.
type Ticket struct {
	Call
	at time.Time
	// sent is the load of all calls sent by then, including this one.
	sent Load
	// crowd and flying are those of the Limit before it.
	crowd, flying float64
	// spilt is each bucket's Spilt by then.
	spilt map[string]float64
}

// Answer is what the start of a reply tells about limits.
type Answer struct {
	Readings   []Reading
	Refused    bool
	RetryAfter time.Duration
}

// Limit is all that is known of a provider's limits. The zero value knows nothing.
type Limit struct {
	// Machines is how many machines call the provider. Each takes an equal part of what it allows.
	Machines float64 `json:"-"`

	At, SentAt time.Time
	Sent       Load
	// Crowd counts the calls that were sent so recently that the next one may overtake them.
	Crowd float64
	// Buckets are the limits that headers report. Guess paces a batch within any limit that they do not report.
	Buckets map[string]*bucket `json:",omitempty"`
	Guess   guess
	// Output is the usual length of a reply, and Flying counts the calls that have not ended.
	Output, Flying float64

	// Known counts the calls that had been sent when the last refusal came. Their refusals tell nothing new.
	Known       float64
	PausedUntil time.Time `json:",omitzero"`
	// RefusingSince is the first of the Refusals in a row.
	RefusingSince time.Time `json:",omitzero"`
	Refusals      int
}

// advance refills the buckets.
func (l *Limit) advance(now time.Time) {
	elapsed := now.Sub(l.At)
	if now.Sub(l.SentAt) > 2*LongestPause || elapsed < -time.Second { // nobody has called, or the clock was set back
		l.Guess, l.PausedUntil, l.RefusingSince, l.Refusals, l.SentAt = newGuess(), time.Time{}, time.Time{}, 0, now
		l.Flying = 0 // a call whose process was killed never ends
	}
	for _, b := range l.Buckets {
		b.Level += b.PerSecond * max(0, elapsed.Seconds())
		b.spill(b.Size + b.margin()) // so that a call which needs the whole bucket has a margin too
	}
	l.Guess.refill(max(0, elapsed.Seconds()))
	l.At, l.Crowd = now, l.Crowd*math.Exp(-max(0, elapsed.Seconds())/jitter)
}

// Wait is how long a call must wait, behind the load that is ahead of it in line.
func (l *Limit) Wait(now time.Time, call Call, ahead Load) time.Duration {
	l.advance(now)
	var seconds float64
	for _, b := range l.Buckets {
		seconds = max(seconds, (l.cost(b, ahead)+min(l.cost(b, call.Load), b.Size)+b.margin()-b.Level)/b.PerSecond)
	}
	if call.Batch {
		seconds = max(seconds, l.Guess.wait(ahead.Calls))
	}
	wait := time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	if ahead.Calls == 0 {
		wait = min(wait, l.SentAt.Add(LongestPause*time.Duration(max(1, l.Machines))).Sub(now))
	}
	return max(0, wait, l.PausedUntil.Sub(now))
}

// Hopeless reports whether the provider has refused every request for longer than Patience.
func (l *Limit) Hopeless() bool { return l.Refusals > 0 && l.At.Sub(l.RefusingSince) > Patience }

// Take counts a call that is sent now.
func (l *Limit) Take(now time.Time, call Call) Ticket {
	l.advance(now)
	l.Sent, l.SentAt = l.Sent.Plus(call.Load), now
	ticket := Ticket{call, now, l.Sent, l.Crowd, l.Flying, map[string]float64{}}
	l.Crowd, l.Flying = l.Crowd+1, l.Flying+1
	for name, b := range l.Buckets {
		b.spill(b.Size)
		b.Level, ticket.spilt[name] = b.Level-l.cost(b, call.Load), b.Spilt
	}
	l.Guess.take()
	return ticket
}

// Hear learns from the answer to a call.
func (l *Limit) Hear(now time.Time, ticket Ticket, answer Answer) {
	l.advance(now)
	explained, news := false, ticket.sent.Calls > l.Known
	for _, reading := range answer.Readings {
		b := l.read(ticket, reading, answer.Refused)
		// Anthropic rounds what remains to a thousand tokens.
		if cost := l.cost(b, ticket.Load); answer.Refused && reading.Remaining < cost+b.Size/50 {
			if explained = true; news {
				b.Slack = min(b.Slack+b.Size/32, b.Size/4)
			}
		}
	}
	if !answer.Refused {
		if l.Guess.accepted(); news { // a slow reply from before the refusals does not end them
			l.Refusals = 0
		}
		return
	}
	if !news {
		l.Guess.lost(ticket)
		return
	}
	if l.Refusals == 0 {
		l.RefusingSince = now
	}
	if ticket.Batch && !explained {
		l.Guess.refused(ticket)
	} else {
		l.Guess.lost(ticket)
	}
	pause := firstPause
	if ticket.sent.Calls == l.Known+1 { // nothing has got through since the last pause
		pause <<= min(l.Refusals/4, 5)
	}
	l.PausedUntil = now.Add(min(cmp.Or(answer.RetryAfter, pause), LongestPause))
	l.Known, l.Refusals = l.Sent.Calls, l.Refusals+1
}

// End counts a call that has ended, with the length of its reply if it had one.
func (l *Limit) End(output float64) {
	if l.Flying = max(0, l.Flying-1); output > 0 {
		l.Output = cmp.Or(l.Output, output)
		l.Output += (output - l.Output) / averageWindow
	}
}

// PerMinute gives the requests and the input tokens that the provider is known to allow, or zero.
func (l *Limit) PerMinute() (requests, tokens float64) {
	lower := func(known *float64, perSecond float64) { *known = min(cmp.Or(*known, 60*perSecond), 60*perSecond) }
	if l.Guess.Calls > 0 {
		lower(&requests, l.Guess.Calls/l.Guess.Seconds)
	}
	for _, b := range l.Buckets {
		if b.Unit == Requests {
			lower(&requests, b.PerSecond)
		} else if b.Unit != OutputTokens {
			lower(&tokens, b.PerSecond)
		}
	}
	return requests, tokens
}
