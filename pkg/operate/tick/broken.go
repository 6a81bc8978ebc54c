package tick

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// breakage is a mistake in a file, which keeps a schedule or a hook from working.
type breakage struct {
	origin record.Origin
	// source is empty if the mistake is not about one schedule or hook.
	source string
	why    error
	// replyTo is empty if the mistake keeps the address from being read.
	replyTo string
}

// reportBroken sends a notice of a mistake, at most once a day. Under a timer, nobody reads what a tick prints.
func (t *sporeTick) reportBroken(b breakage) error {
	rec, err := record.Open(t.ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	why := fault.From(b.why, fault.BadConfig)
	n := notice.Notice{
		Key:  fmt.Sprintf("broken:%s:%s:%s", b.origin, b.source, t.now.Local().Format(time.DateOnly)),
		What: fault.New(why.Type, "work is stopped until this is fixed: %s", why.Message).Hint("%s", why.Next), ReplyTo: b.replyTo,
	}
	if b.source != "" {
		n.Origin, n.Source = b.origin, b.source
	}
	var told bool
	err = rec.Read(func(tx record.Tx) {
		if told = tx.Posted(record.NoticeKey + n.Key); n.ReplyTo == "" {
			n.ReplyTo = tx.Work(tx.LatestOf(b.origin, b.source, "")).ReplyTo
		}
	})
	if err != nil || told {
		return err
	}
	return rec.WriteSynced(func(tx record.Tx) {
		tx.Now = t.now
		t.posted = notice.Post(t.host.Config, tx, t.ws.Name, n) || t.posted
	})
}

// reportSchedule reports why a schedule cannot run.
func (t *sporeTick) reportSchedule(f schedule.File, why error) error {
	b := breakage{origin: record.Schedule, why: why}
	if f.ByOwner(t.ws) { // an agent's files share one notice, or the agent could cause a thousand
		b.source = f.Name
	}
	if f.Schedule != nil {
		b.replyTo = f.TrustedRoute(t.ws).ReplyTo()
	}
	return t.reportBroken(b)
}

// CheckHooks reports the mistakes in hooks.json. They matter because the server refuses a broken hook's requests, and many
// senders never retry. Call it before Run, which sends the notices.
func CheckHooks(host *spore.Host, options Options) {
	hooks, err := hook.Load(host.ServerFile)
	if err != nil {
		hooks = []hook.Hook{{Problem: fault.From(err, fault.BadConfig)}}
	}
	if hooks = slices.DeleteFunc(hooks, func(k hook.Hook) bool { return k.Problem == nil }); len(hooks) == 0 {
		return
	}
	spores, _ := workspace.List(host.Config.Home) // Run reports this error
	if len(spores) == 0 {
		return
	}
	for _, k := range hooks {
		// A notice needs a record. If the hook's spore is not known, use the first spore's.
		ws := spores[max(0, slices.IndexFunc(spores, func(ws workspace.Workspace) bool { return slices.Contains(k.Spores, ws.Name) }))]
		t := sporeTick{host: host, ws: ws, now: cmp.Or(options.Now, time.Now())}
		err := t.reportBroken(breakage{origin: record.Hook, source: k.Name, why: k.Problem})
		if options.Tell != nil {
			options.Tell(clock.Ticked{Spore: ws.Name, Subject: strings.TrimSpace("hook " + k.Name), Action: clock.ActionBroken, Detail: errors.Join(k.Problem, err).Error()})
		}
	}
}
