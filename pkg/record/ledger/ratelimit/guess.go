package ratelimit

import "time"

// These figures were tuned on the simulation in the tests, and checked on seeds that the tuning had not seen.
const (
	// A batch starts at startRate calls a second. Each call that is sent adds rampStep, which doubles the rate in under a
	// second. So few calls are in flight at the first refusal, which comes far sooner than the first reply.
	startRate, rampStep, startBurst = 30, 1, 2
	// Until that refusal, each reply also lets credit more calls be sent at once, so that a fast provider is not slowed down.
	credit, mostCredit = 1.2, 512
	// After it, the batch starts again slowly. It must then soon meet a second refusal, which ends the first measurement.
	restartRate, restartStep = 8, 4
)

// guess estimates a limit that the headers do not report. The provider's bucket is empty at each refusal, so the calls that it
// accepts between two refusals give its rate.
type guess struct {
	PerSecond, Level float64
	// Calls were accepted in Seconds. Older measurements count for less.
	Calls, Seconds float64
	// The last refusal: when its call was sent, and its number. Since then, Taken calls were sent and Lost were refused.
	At                  time.Time `json:",omitzero"`
	Number, Taken, Lost float64
}

func newGuess() guess { return guess{PerSecond: startRate, Level: startBurst} }

func (g *guess) burst() float64 {
	if g.At.IsZero() {
		return max(startBurst, g.PerSecond*jitter)
	}
	return max(1, g.PerSecond*jitter) // two calls that end a pause together may both be refused
}

func (g *guess) refill(seconds float64) {
	g.Level = max(g.Level, min(g.Level+g.PerSecond*seconds, g.burst()))
}

func (g *guess) wait(ahead float64) float64 {
	wait := (ahead + 1 - g.Level) / g.PerSecond
	if g.Calls == 0 {
		return min(wait, jitter/2) // by then the rate has risen
	}
	return wait
}

func (g *guess) take() {
	switch g.Level = max(g.Level-1, -1); {
	case g.Calls > 0:
		// The rate starts at the measured value and rises ever faster, in case the limit is higher. A better measurement delays
		// the rise.
		g.Taken++
		rate := g.Calls / g.Seconds
		progress := g.Taken / min(12*(1+g.Calls), 160+6*rate)
		g.PerSecond = min(rate*(1+0.4*progress*progress*max(1, progress*progress)), 1e6)
	case g.Level >= g.burst()/2: // the rate holds nothing back
	case g.At.IsZero():
		g.PerSecond += rampStep
	default:
		g.PerSecond += restartStep
	}
}

func (g *guess) accepted() {
	if g.At.IsZero() {
		g.Level = max(g.Level, min(g.Level+credit, mostCredit))
	}
}

// lost counts a refusal that starts no new measurement.
func (g *guess) lost(ticket Ticket) {
	if ticket.sent.Calls > g.Number {
		g.Lost++
	} else if g.Calls >= 2 { // it had been counted as accepted
		g.Calls--
	}
}

func (g *guess) refused(ticket Ticket) {
	next := guess{PerSecond: restartRate, Calls: g.Calls, Seconds: g.Seconds, At: ticket.at, Number: ticket.sent.Calls}
	if !g.At.IsZero() {
		accepted := ticket.sent.Calls - g.Number - 1 - g.Lost
		if accepted <= 0 || g.Calls == 0 && accepted < 2 { // too few to tell, so the measurement goes on
			g.Lost, g.Level, g.PerSecond = g.Lost+1, 0, min(g.PerSecond, restartRate)
			return
		}
		kept := min(0.9, g.Calls/(g.Calls+accepted)) // a short measurement takes little weight from a long one
		next.Calls, next.Seconds = g.Calls*kept+accepted, g.Seconds*kept+max(ticket.at.Sub(g.At).Seconds(), jitter)
		next.PerSecond = next.Calls / next.Seconds
	}
	*g = next
}
