package main

import (
	"context"
	"strconv"

	"github.com/spore/spore/pkg/spore"
)

const resumeVerb = "__resume"

func init() { register(resumeVerb, hidden, "", &resumeCmd{}) }

// resumeCmd is the hidden command that goes on following a turn after a send or a run was killed while it was the turn's
// runner.
type resumeCmd struct {
	Verbose bool
	OneOff  bool
	Name    string `arg:""`
	InboxNo int64  `arg:""`
	After   int64  `arg:""`
	Turns   int64  `arg:""`
}

func (v *turnView) resumption() []string {
	if v.shown.InboxNo == 0 { // attach sends nothing, so it is never the runner
		return nil
	}
	flag := func(name string, set bool) string { return "--" + name + "=" + strconv.FormatBool(set) }
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return []string{
		resumeVerb, flag("json", v.json), flag("verbose", v.verbose), flag("one-off", v.oneOff),
		"--", v.shown.Spore, number(v.shown.InboxNo), number(v.shown.After), number(v.shown.Turns),
	}
}

func (c *resumeCmd) Run(flags *globals, host *spore.Host) error {
	view := newTurnView(flags, c.Name, c.Verbose)
	view.oneOff = c.OneOff
	follow := host.Follow
	if c.OneOff {
		follow = host.FollowRun
	}
	return view.watch(host, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		return follow(ctx, spore.Sent{Spore: c.Name, InboxNo: c.InboxNo, After: c.After, Turns: c.Turns}, observer)
	})
}
