package record

import "time"

// Schedule is the origin of a scheduled message. Its source is the schedule's name.
const Schedule Origin = "schedule"

// FiringOutcome is what became of a slot.
type FiringOutcome string

// The outcomes.
const (
	Fired      FiringOutcome = "fired"
	TooLate    FiringOutcome = "late"        // it could not start within the time that the late field allows
	Gated      FiringOutcome = "gated"       // the gate said not to run
	GateFailed FiringOutcome = "gate-failed" // the gate gave no result
)

// Firing is the final decision on a slot: whether it ran, and if not, why.
type Firing struct {
	Schedule string        `json:"schedule"`
	Due      time.Time     `json:"due"`
	At       time.Time     `json:"at"`
	Outcome  FiringOutcome `json:"outcome"`
	InboxNo  int64         `json:"inboxNo,omitempty"`
	Detail   string        `json:"detail,omitempty"`
}

// Settle records a firing as its schedule's latest. It also forgets the latest firing of any schedule that is not in existing.
func (tx Tx) Settle(f Firing, existing []string) {
	added := tx.Exec("INSERT OR IGNORE INTO firing VALUES (NULL, ?, ?, ?, ?, ?, ?)", f.Schedule, col(&f.Due), col(&f.At), f.Outcome, col(&f.InboxNo), col(&f.Detail))
	if added.Rows > 0 {
		tx.Exec("REPLACE INTO slot VALUES (?, ?)", f.Schedule, added.ID)
	}
	tx.Exec("DELETE FROM slot WHERE schedule NOT IN (SELECT value FROM json_each(?))", col(&existing))
}

// Settled reports whether a slot has a firing.
func (tx Tx) Settled(schedule string, due time.Time) bool {
	return tx.Row("SELECT 1 FROM firing WHERE schedule = ? AND due = ?", schedule, col(&due)).Scan(new(int))
}

// LatestFirings returns the latest firing of each schedule, by name.
func (tx Tx) LatestFirings() map[string]Firing {
	latest := map[string]Firing{}
	for row := range tx.Rows("SELECT slot.schedule, due, at, outcome, inboxNo, detail FROM slot CROSS JOIN firing USING (firingNo)") {
		var f Firing
		row.Scan(&f.Schedule, col(&f.Due), col(&f.At), &f.Outcome, col(&f.InboxNo), col(&f.Detail))
		latest[f.Schedule] = f
	}
	return latest
}

// FiredAt is the time of the nth latest firing, up to now, that sent a message, or the zero time.
func (tx Tx) FiredAt(nth int, now time.Time) (at time.Time) {
	tx.Row("SELECT at FROM firing WHERE outcome = 'fired' AND at <= ? ORDER BY at DESC LIMIT 1 OFFSET ?", col(&now), nth-1).Scan(col(&at))
	return at
}

// LastFired is when a schedule last sent its message, up to now, or the zero time.
func (tx Tx) LastFired(schedule string, now time.Time) (at time.Time) {
	tx.Row("SELECT at FROM firing WHERE schedule = ? AND outcome = 'fired' AND at <= ? ORDER BY due DESC LIMIT 1", schedule, col(&now)).Scan(col(&at))
	return at
}
