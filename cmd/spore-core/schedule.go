package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/operate/tick"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("schedule", managing, "Send a spore a message at set times.", &scheduleVerb{})
}

type scheduleVerb struct {
	Ls  scheduleLs  `cmd:"" help:"List the schedules, each with its state."`
	Set scheduleSet `cmd:"" help:"Check a schedule file, and install it."`
	Rm  scheduleRm  `cmd:"" help:"Remove a schedule."`
	Try scheduleRun `cmd:"" name:"run" help:"Try a schedule now: run its gate and its turn, and deliver the answer."`
}

func (scheduleVerb) Help() string {
	return `A schedule is a file such as this one:

  ---
  when: 0 9 * * 1-5
  tz: Europe/Paris
  ---
  Report what is new in data/. If nothing is, end with quiet.

  spore schedule set q3 digest digest.cmk`
}

type oneSchedule struct {
	Name     string `arg:"" help:"The spore."`
	Schedule string `arg:"" help:"The schedule's name."`
}

const slotLayout = "Mon 2006-01-02 15:04 -07:00"

type scheduleSet struct {
	oneSchedule
	File string `arg:"" default:"-" help:"The schedule's file; by default, stdin."`
}

func (v *scheduleSet) Run(flags *globals, host *spore.Host) error {
	source, text, err := readArgument(v.File, schedule.MaxSize)
	if err != nil {
		return err
	}
	set, err := clock.SetSchedule(host.Config, v.Name, v.Schedule, source, text)
	if err != nil {
		return err
	}
	warn(clock.Stopped(host.Config))
	state := clock.ScheduleState{File: schedule.File{Name: v.Schedule, Schedule: set}, Next: set.Next(time.Now())}
	return flags.outcome(state, "set %s: %s", v.Schedule, scheduleStatus(state))
}

type scheduleRm struct{ oneSchedule }

func (v *scheduleRm) Run(flags *globals, host *spore.Host) error {
	if err := clock.RemoveSchedule(host.Config, v.Name, v.Schedule); err != nil {
		return err
	}
	return flags.removed(v.Schedule)
}

type scheduleLs struct {
	Name string `arg:"" default:"." help:"The spore."`
}

func (v *scheduleLs) Run(flags *globals, host *spore.Host) error {
	states, err := clock.Schedules(host.Config, v.Name)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(states)
	case len(states) == 0:
		cli.Notef("there are no schedules; spore schedule set installs one")
		return nil
	}
	table := newTable("SCHEDULE", "WHEN", "LAST", "STATE")
	for _, s := range states {
		table.Add(s.Name, scheduleTiming(s), lastFiring(s), scheduleStatus(s))
	}
	defer warn(clock.Stopped(host.Config))
	return table.Print(os.Stdout)
}

func scheduleTiming(s clock.ScheduleState) string {
	if s.Schedule == nil {
		return "?"
	}
	return strings.TrimSpace(s.When + " " + s.TZ)
}

func lastFiring(s clock.ScheduleState) string {
	if s.Last.Outcome == "" {
		return "never"
	}
	return fmt.Sprintf("%s %s", s.Last.Outcome, short.Ago(s.Last.At))
}

func scheduleStatus(s clock.ScheduleState) string {
	switch {
	case s.Problem != nil:
		return "broken: " + s.Problem.Error()
	case s.Held != nil:
		return "held: " + s.Held.Message
	case !s.Due.IsZero():
		return "due since " + s.Due.Format(slotLayout)
	case !s.Next.IsZero():
		return "next " + s.Next.Format(slotLayout)
	}
	return "over"
}

type scheduleRun struct {
	oneSchedule
	Force   bool `help:"Skip the schedule's gate."`
	Verbose bool `short:"v" help:"Show every event."`
}

func (v *scheduleRun) Run(flags *globals, host *spore.Host) error {
	ws, err := host.Workspace(v.Name)
	if err != nil {
		return err
	}
	to, message, err := tick.Rehearse(context.Background(), host, ws.Name, v.Schedule, v.Force)
	if fault.Is(err, fault.GateClosed) || fault.Is(err, fault.GateFailed) {
		return cli.WithStatus(err, cli.Failed)
	} else if err != nil {
		return err
	}
	if ws, err = host.Workspace(to); err != nil {
		return err
	}
	var result spore.Result
	err = newTurnView(flags, ws.Name, v.Verbose).watch(host, func(ctx context.Context, observer spore.Observer) (_ spore.Result, err error) {
		result, err = host.Ask(ctx, ws.Name, message, observer)
		return result, err
	})
	if result.Turn.StopReason == "" {
		return err
	}
	if undelivered := tick.AwaitDeliveries(context.Background(), ws, result.Turn.TurnNo); undelivered != nil {
		return cli.WithStatus(undelivered, cli.Failed)
	}
	return err
}

func showSchedules(page *sheet, details spore.Details) {
	if def := details.Definition; def != nil && def.Schedules.Count > 0 {
		grant := def.Schedules
		turns := grant.Count * int((24*time.Hour+grant.Interval-1)/grant.Interval)
		page.field("schedules", fmt.Sprintf("the agent may keep %d, each running once in %s: at most %s a day, or %s at the hard cost limit, plus retries",
			grant.Count, short.Duration(grant.Interval), short.Plural(turns, "turn"), short.Money(def.Limits.Cost.Hard*money.Micros(turns))))
	}
	for _, s := range details.Schedules {
		if s.Problem == nil {
			page.field("schedule", fmt.Sprintf("%s, %s; last: %s; %s", s.Name, scheduleTiming(s), lastFiring(s), scheduleStatus(s)))
		}
	}
}

func showDeliveries(page *sheet, details spore.Details) {
	for _, d := range details.Deliveries {
		what, state := fmt.Sprint("turn ", d.TurnNo), "given up"
		if strings.HasPrefix(d.Key, record.PingKey) {
			what = "a ping"
		} else if d.Notice != nil {
			what = "a notice of " + string(d.Notice.Type)
		}
		switch {
		case !d.DeliveredAt.IsZero():
			state = "delivered " + short.Ago(d.DeliveredAt)
		case !d.NextAt.IsZero():
			state = "pending, queued " + short.Ago(d.At)
		case d.Skipped():
			state = d.Error
		}
		page.field("delivery", fmt.Sprintf("%s to %s, %s", what, address.Show(d.Address), state))
	}
}
