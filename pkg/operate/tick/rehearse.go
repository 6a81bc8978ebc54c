package tick

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Rehearse prepares a trial run of a schedule. It runs the gate, unless force is set, and returns the conversation and the
// message that a slot would send. It uses up no slot.
func Rehearse(ctx context.Context, host *spore.Host, name, scheduleName string, force bool) (to string, _ spore.Message, _ error) {
	ws, err := host.Workspace(name)
	if err != nil {
		return "", spore.Message{}, err
	}
	files, err := schedule.ReadDir(ws.Dir)
	if err != nil {
		return "", spore.Message{}, err
	}
	c, err := openFirer(host, ws, files, time.Now().Truncate(time.Second))
	if err != nil {
		return "", spore.Message{}, err
	}
	defer c.Record.Close()
	at := slices.IndexFunc(files, func(f schedule.File) bool { return f.Name == scheduleName })
	if at < 0 {
		return "", spore.Message{}, clock.NoSchedule(ws, scheduleName)
	}
	f := files[at]
	if f.Problem != nil {
		return "", spore.Message{}, f.Problem
	}
	if f.If != "" && !force {
		if err := launch.Admit(host.Config, ws, record.Terms{}); err != nil {
			return "", spore.Message{}, err
		}
		firing := record.Firing{Schedule: f.Name, Due: c.Now}
		if firing.Outcome, firing.Detail = c.gate(ctx, f, c.Now); firing.Outcome != record.Fired {
			return "", spore.Message{}, clock.WhySkipped(ws, firing)
		}
	}
	conversation := spore.Conversation{Name: ws.Name}
	if f.Fresh {
		conversation, err = host.NewConversation(ws.Name, spore.ConversationOptions{Automatic: true})
	}
	return conversation.Name, spore.Message{Text: f.Body, Origin: record.Schedule, Source: f.Name, Mode: record.Mode(f.Mode), ReplyTo: f.TrustedRoute(ws).ReplyTo()}, err
}

// AwaitDeliveries attempts a turn's deliveries, and fails unless all of them arrive.
func AwaitDeliveries(ctx context.Context, ws workspace.Workspace, turnNo int64) error {
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	var owed []record.Delivery
	read := func(tx record.Tx) {
		owed = slices.DeleteFunc(tx.DeliveriesOf(turnNo), func(d record.Delivery) bool { return !d.DeliveredAt.IsZero() })
	}
	if err := rec.Read(read); err != nil || len(owed) == 0 {
		return err
	}
	program, err := sibling.Path("spore-tick")
	if err != nil {
		return err
	}
	// Ignore the exit status, which also covers other turns' deliveries. The record says how these went.
	complaint, _ := exec.CommandContext(ctx, program, "--deliver", ws.Name, "--new", "--home", ws.Home).CombinedOutput()
	if err := rec.Read(read); err != nil || len(owed) == 0 {
		return err
	}
	var causes []string
	retried := false
	for _, d := range owed {
		causes = append(causes, address.Show(d.Address)+": "+cmp.Or(d.Error, "it was not tried, after "+plain.Line(string(complaint), 300)))
		retried = retried || !d.NextAt.IsZero()
	}
	why := fault.New(fault.Undelivered, "the answer has not reached %s", strings.Join(causes, "; nor "))
	if retried {
		return why.Hint("ticks keep trying; spore show %s says how that goes", ws.Name)
	}
	return notice.HintResend(why, owed[0])
}
