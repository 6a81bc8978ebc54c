package ratelimit

import "time"

const (
	// averageWindow is roughly how many calls a moving average covers.
	averageWindow = 30
	// jitter is how much longer one request may take to reach the provider than the next, in seconds.
	jitter = 0.05
)

// bucket is our copy of one of the provider's token buckets.
type bucket struct {
	Unit                   Unit
	Size, PerSecond, Level float64
	// Slack is kept back, because calls were refused that seemed to fit.
	Slack float64
	// Spilt is all the refill that found the bucket full.
	Spilt float64

	// Surplus is what Calls took from the provider's bucket beyond the load that we counted. The cause may be their output,
	// their limit on output, a different tokenizer or another user of the key. Providers differ, and none says.
	Surplus, Calls float64

	// From is the reading that Surplus is next measured from, and Latest the number of the last call to bring one.
	From   mark
	Latest float64
}

// mark is a reading, with its call's ticket.
type mark struct {
	Remaining, Crowd, Flying float64
	At                       time.Time
	Sent                     Load
}

func (b *bucket) margin() float64 { return b.Slack + min(b.PerSecond*jitter, b.Size/4) }

func (b *bucket) spill(brim float64) {
	b.Spilt, b.Level = b.Spilt+max(0, b.Level-brim), min(b.Level, brim)
}

// count is a load in the bucket's unit, with what the other machines are taken to send meanwhile.
func (l *Limit) count(b *bucket, load Load) float64 {
	counts := [...]float64{Requests: load.Calls, Tokens: load.Tokens + load.Calls*l.Output, UncachedTokens: load.Uncached, OutputTokens: load.Calls * l.Output}
	return max(1, l.Machines) * counts[b.Unit]
}

// unwritten is the output that so many calls in flight will yet take from a bucket.
func (l *Limit) unwritten(b *bucket, flying float64) float64 {
	if b.Unit != Tokens && b.Unit != OutputTokens {
		return 0
	}
	return flying * l.Output
}

// cost is what a load is expected to take from a bucket.
func (l *Limit) cost(b *bucket, load Load) float64 {
	counted := l.count(b, load)
	least := load.Uncached / 4
	if b.Unit == Requests || b.Unit == OutputTokens {
		least = counted / max(1, l.Machines) // these counts are exact
	}
	return max(least, counted+load.Calls*b.Surplus/max(1, b.Calls))
}

// read corrects a bucket from the provider's reading. A reading describes the moment when its call arrived, which may be long
// ago.
func (l *Limit) read(ticket Ticket, reading Reading, refused bool) *bucket {
	b := l.Buckets[reading.Name]
	if b == nil {
		if b = (&bucket{Unit: reading.Unit}); l.Buckets == nil {
			l.Buckets = map[string]*bucket{}
		}
		l.Buckets[reading.Name] = b
	}
	if ticket.sent.Calls <= b.Latest {
		return b
	}
	b.Latest, b.Size, b.PerSecond = ticket.sent.Calls, reading.Size, reading.PerSecond
	spilt := max(0, reading.Remaining+b.PerSecond*l.SentAt.Sub(ticket.at).Seconds()-b.Size) // at worst
	before, known := ticket.spilt[reading.Name]
	if known {
		spilt = b.Spilt - before
	}
	if !refused {
		l.learnSurplus(b, ticket, reading)
	}
	most := min(b.Size, reading.Remaining+b.PerSecond*l.At.Sub(ticket.at).Seconds()-spilt-l.cost(b, l.Sent.minus(ticket.sent)))
	if least := most - ticket.crowd*l.cost(b, ticket.Load) - min(l.unwritten(b, ticket.flying), b.Size/2); l.Machines <= 1 || b.Level >= 0 { // a negative level means that it is the other machines' turn
		b.Level = max(b.Level, least)
	}
	b.Level = min(b.Level, most)
	return b
}

// learnSurplus compares the fall between two readings with the load between them.
func (l *Limit) learnSurplus(b *bucket, ticket Ticket, reading Reading) {
	from := b.From
	between := ticket.sent.minus(from.Sent)
	if between.Calls < 4*(ticket.crowd+from.Crowd) && from.Sent.Calls > l.Known { // too few to tell, as they arrive in any order
		return
	}
	b.From = mark{reading.Remaining, ticket.crowd, ticket.flying, ticket.at, ticket.sent}
	before := from.Remaining + b.PerSecond*ticket.at.Sub(from.At).Seconds()
	surplus := min(before, b.Size) - reading.Remaining - l.count(b, between) + l.unwritten(b, ticket.flying-from.Flying)
	switch {
	case from.Sent.Calls > 0 && from.Sent.Calls <= l.Known: // some of the calls between were refused
		return
	case before <= b.Size:
	case between.Calls == 1 && b.Unit != Requests: // the bucket has had time to fill, unless somebody else uses it
		surplus = min(surplus, ticket.MaxOutput)
	default:
		return
	}
	kept := 1 - min(between.Calls/averageWindow, 0.25)
	b.Surplus, b.Calls = b.Surplus*kept+surplus, b.Calls*kept+between.Calls
	b.Slack *= 0.999
}
