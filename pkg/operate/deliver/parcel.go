package deliver

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Parcel is a delivery with all that a Sender needs.
type Parcel struct {
	// Delivery's Address has had its record.Ruled prefix removed. A sender that splits the answer skips the first Parts
	// parts, which were already sent.
	record.Delivery
	Config    *config.Config
	Workspace workspace.Workspace
	// Ruled says that an agent may have chosen the address.
	Ruled bool
	// Turn is the zero Turn for a notice.
	Turn record.Turn
	// Text is for a person: the answer or the question, or what went wrong and the next step. It is never empty.
	Text string

	clerk Clerk
	// withheld is why a ping may not be sent yet.
	withheld error
}

// Sent records how many parts have been sent, so that another attempt does not repeat them.
func (p *Parcel) Sent(parts int) error {
	if p.Parts = parts; p.clerk == nil { // a test message to an address is not recorded
		return nil
	}
	return p.clerk.Attempted(p.Workspace, p.Delivery)
}

func (c Courier) pack(rec *record.Record, d record.Delivery) (*Parcel, error) {
	p := &Parcel{Delivery: d, Config: c.Config, Workspace: rec.Workspace, clerk: c.Clerk}
	p.Address, p.Ruled = strings.CutPrefix(d.Address, record.Ruled)
	err := rec.Read(func(tx record.Tx) {
		p.Turn = tx.Turn(d.TurnNo)
		if lost, found := tx.UndeliveredBehind(d); found {
			p.withheld = fmt.Errorf("no ping is sent, since the answer has not reached %s", address.Show(lost))
		}
	})
	p.Text = p.text()
	return p, err
}

// ID is the same in every attempt, and differs between deliveries.
func (p *Parcel) ID() string {
	return fmt.Sprintf("%s-%d-%d", p.Workspace.Name, p.At.UnixMilli(), p.DeliveryNo)
}

// Sender names the spore, and the schedule or hook that started its turn.
func (p *Parcel) Sender() string {
	if p.Origin.Automatic() {
		return fmt.Sprintf("%s (%s %s)", p.Workspace.Name, p.Origin, p.Source)
	}
	return p.Workspace.Name
}

// IsAnswer reports whether Text is the agent's own words. Any other Text already names the Sender.
func (p *Parcel) IsAnswer() bool { return p.Text == p.Turn.Output }

// IsQuestion reports whether the agent waits for a person.
func (p *Parcel) IsQuestion() bool { return p.Turn.StopReason == event.Question }

// IsPing reports whether the parcel is a ping, which tells a monitoring service that a schedule has run.
func (p *Parcel) IsPing() bool { return strings.HasPrefix(p.Key, record.PingKey) }

// IsTrouble reports whether the parcel is a notice, or reports a failure.
func (p *Parcel) IsTrouble() bool {
	reason := p.Turn.StopReason
	return p.Notice != nil || reason != "" && !reason.Concluded() && !reason.IsSoft()
}

// LeftOut returns a note about the files past the limit that one turn may deliver, or "" if there are none.
func (p *Parcel) LeftOut() string {
	if p.Turn.MoreDeliverables == 0 {
		return ""
	}
	return fmt.Sprintf("Only the first %d of %d files come with this answer. The rest are in %s/ of %s.",
		len(p.Turn.Deliverables), len(p.Turn.Deliverables)+p.Turn.MoreDeliverables, p.Workspace.Outbox(), p.Workspace.Shared().Name)
}

func (p *Parcel) text() string {
	turn, who := p.Turn, p.Sender()
	switch reason := turn.StopReason; {
	case p.IsPing():
		return who + " has run."
	case p.Notice != nil && strings.HasPrefix(p.Key, record.NoticeKey):
		return fmt.Sprintf("%s: %v", who, p.Notice)
	case p.Notice != nil:
		return fmt.Sprintf("%s did not run: %v", who, p.Notice)
	case turn.TookNothing():
		return fmt.Sprintf("%s could not start, and the message waits: %s", who, cmp.Or(turn.Detail, string(reason)))
	case reason == event.Failed:
		return fmt.Sprintf("%s failed (%s): %s", who, turn.Error, turn.Detail)
	case reason == event.Cancelled:
		return who + " was stopped before it answered."
	case reason.IsHard():
		return fmt.Sprintf("%s did not answer: %s.", who, turn.Detail)
	case reason == event.Question && p.Origin.Automatic():
		return fmt.Sprintf("%s waits for an answer: %s\n\nAnswer with `spore send %s ANSWER`.", who, turn.Output, p.Workspace.Name)
	case strings.TrimSpace(turn.Output) == "":
		return who + " gave an empty answer."
	}
	return turn.Output
}
