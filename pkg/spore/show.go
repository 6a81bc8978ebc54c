package spore

import (
	"cmp"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/jobs"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	maxUnread      = 20
	maxUnreadRunes = 500
)

// Details is all that `spore show` says of a spore.
type Details struct {
	Status
	// Definition is nil if it cannot be read.
	Definition *definition.Definition `json:"definition,omitempty"`
	// SpentToday is what counts against the definition's spendPerDay.
	SpentToday money.Micros `json:"spentTodayMicros"`
	// Limits are the current limits of the running turn. If none runs, they are the definition's.
	Limits []Gauge `json:"limits"`
	// Unread has the oldest waiting messages, each cut to its beginning.
	Unread     []record.Message      `json:"unread,omitempty"`
	UpgradeDue bool                  `json:"upgradeDue"`
	Schedules  []clock.ScheduleState `json:"schedules,omitempty"`
	// Deliveries has one delivery for each recently used address: the first that is pending, or else the last.
	Deliveries []record.Delivery `json:"deliveries,omitempty"`
	// Jobs are those with no recorded end.
	Jobs []Job `json:"jobs,omitempty"`
	// Silent lists the reasons why the spore is not working or answering.
	Silent []Obstacle `json:"silent"`

	// waited is how long the latest turn has waited for a person.
	waited time.Duration
}

// Obstacle is one reason why a spore does not work or answer: a stable Type, the cause, and the fix as its hint.
type Obstacle = *Error

// Gauge is a limit and how much of it the latest turn has used, in rounds, dollars or milliseconds.
type Gauge struct {
	record.Bound
	Used float64 `json:"used"`
}

// Show describes one spore. A broken record or definition is part of the description, and not an error.
func (h *Host) Show(name string) (Details, error) {
	if h.Starter.Launcher != nil {
		return launch.Call[Details](h.Starter.Launcher, launch.MethodShow, name)
	}
	ws, err := h.Workspace(name)
	if err != nil {
		return Details{}, err
	}
	details := Details{UpgradeDue: scaffold.UpgradeDue(h.Config, ws), Limits: []Gauge{}, Silent: []Obstacle{}}
	current, _ := choice.Load(ws) // if the current definition cannot be worked out, show the conversation's last copy
	subject := health.Read(ws)
	subject.Definition = cmp.Or(current, subject.Definition)
	details.Status, details.Definition = statusOf(subject), subject.Definition
	totals, _ := ledger.Spent(ledger.At(h.Config.StateDir, h.Config.Ledger), ws.Account(), time.Now()) // a damaged ledger is among the obstacles
	details.SpentToday = totals.Account
	bounds, err := details.readRecord(ws)
	if err != nil || details.Problem != nil { // a spore that was removed meanwhile is not a damaged one
		if _, gone := h.Workspace(name); gone != nil {
			return Details{}, gone
		}
	}
	if err != nil && details.Problem == nil {
		return details, err
	}
	details.measure(bounds)
	if details.Problem == nil {
		details.Schedules, _ = clock.Schedules(h.Config, ws.Name) // a failure is among the findings
	}
	details.Findings = health.Examine(h.Config, []*health.Subject{subject}, health.Plans).Findings
	for _, finding := range details.Findings {
		if finding.Level != health.Advice && finding.Type != fault.ChangesPending {
			details.Silent = append(details.Silent, finding.Error)
		}
	}
	return details, nil
}

// readRecord returns the limits of the open turn, if there is one.
func (d *Details) readRecord(ws workspace.Workspace) (bounds map[event.Dimension]record.Bound, err error) {
	rec, err := record.Open(ws)
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	if d.Jobs, err = jobs.List(rec); err != nil {
		return nil, err
	}
	d.Jobs = slices.DeleteFunc(d.Jobs, func(j Job) bool { return !j.EndedAt.IsZero() })
	err = rec.Read(func(tx record.Tx) {
		if d.Last != nil && d.Last.Open() {
			bounds = tx.Bounds(d.Last.TurnNo)
		} else if d.Last != nil {
			d.Last.Output = tx.Turn(d.Last.TurnNo).Output
		}
		d.Deliveries = latestDeliveries(tx)
		if d.Last != nil {
			d.waited = tx.WaitedForApproval(d.Last.TurnNo, cmp.Or(d.Last.EndedAt, time.Now()))
		}
		taken, _ := tx.Inbox()
		for message, found := tx.MessageAfter(taken); found && len(d.Unread) < maxUnread; message, found = tx.MessageAfter(message.InboxNo) {
			message.Text = plain.Head(message.Text, maxUnreadRunes)
			d.Unread = append(d.Unread, message)
		}
	})
	return bounds, err
}

// latestDeliveries returns one delivery for each recent address: the first that is pending, or else the last.
func latestDeliveries(tx record.Tx) (latest []record.Delivery) {
	const recent = 20
	for _, d := range append(tx.Pending(), tx.LastDeliveries(recent)...) {
		if len(latest) < recent && !slices.ContainsFunc(latest, func(listed record.Delivery) bool { return listed.Address == d.Address }) {
			latest = append(latest, d)
		}
	}
	return latest
}

func (d *Details) measure(bounds map[event.Dimension]record.Bound) {
	var limits definition.Limits
	if d.Definition != nil {
		limits = d.Definition.Limits
	}
	var last Turn
	var took time.Duration
	if d.Last != nil {
		if last = *d.Last; !last.Open() {
			took = last.EndedAt.Sub(last.StartedAt)
		} else if d.State == StateRunning {
			took = time.Since(last.StartedAt)
		}
	}
	for _, gauge := range []Gauge{
		{record.Bound{Dimension: event.Rounds}, float64(last.Rounds)},
		{record.Bound{Dimension: event.Cost}, last.TreeUSD},
		{record.Bound{Dimension: event.Wall}, float64(max(took-d.waited, 0).Milliseconds())},
	} {
		gauge.Soft, gauge.Hard = limits.Of(gauge.Dimension)
		if current, set := bounds[gauge.Dimension]; set {
			gauge.Bound = current
		}
		if gauge.Hard > 0 {
			d.Limits = append(d.Limits, gauge)
		}
	}
}
