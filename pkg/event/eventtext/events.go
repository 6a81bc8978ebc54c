package eventtext

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/sandbox"
)

func init() {
	describe(turnStart)
	describe(usage)
	describe(toolStart)
	describe(toolEnd)
	describe(heartbeat)
	describe(wrap)
	describe(deliverables)
	describe(turnEnd)
	describe(func(event.Stream) note { return note{} })
	describe(func(event.ToolOutput) note { return note{} })
	describe(func(e event.Queued) note {
		return progress.say("waiting for one of the machine's %s", short.Plural(e.Slots, "turn slot"))
	})
	describe(func(e event.Throttled) note {
		return warning.say("waiting about %s: %s is at its rate limit", millis(e.WaitMs), e.Model)
	})
	describe(func(e event.InboxRead) note { return detail.say("read the inbox up to message %d", e.InboxTo) })
	describe(func(event.Interject) note { return progress.say("the agent read a new message") })
	describe(func(e event.Round) note { return detail.say("round %d", e.Index) })
	describe(func(e event.Retry) note {
		if e.WaitMs == 0 {
			return warning.say("trying %s: %s", e.Model, e.Why)
		}
		return warning.say("trying %s in %s: %s", e.Model, millis(e.WaitMs), e.Why)
	})
	describe(func(e event.ToolBlock) note { return detail.say("the runner blocked a call of %s", e.Name) })
	describe(func(e event.Unwrap) note {
		return progress.say("%s limit raised to %s, hard %s", e.Dimension, Amount(e.Dimension, e.Soft), Amount(e.Dimension, e.Hard))
	})
	describe(func(e event.CompactionStarted) note {
		return progress.say("compacting %s tokens of history", short.Count(e.Tokens))
	})
	describe(func(e event.Compaction) note {
		if e.SummaryChars == 0 {
			return progress.say("compacted")
		}
		return progress.say("compacted into a summary of %d characters", e.SummaryChars)
	})
	describe(func(e event.CompactionFailed) note {
		return warning.say("the oldest turns are removed from the context with no summary: %s", e.Why)
	})
	describe(func(e event.Rejected) note { return warning.say("asking again: %s", e.Why) })
	describe(func(e event.Complete) note { return detail.say("finished: %s", e.StopReason) })
	describe(func(e event.ApprovalAsked) note {
		return warning.say("approval %d waits for spore allow or spore deny: %s", e.ApprovalNo, e.Title)
	})
	describe(func(e event.ApprovalAnswered) note { return progress.say("approval %d: %s", e.ApprovalNo, e.Verdict) })
	describe(func(e event.CellStart) note { return detail.say("%s starts in %s on %s", e.Precursor, e.Dir, e.Model) })
	describe(func(e event.CellEnd) note {
		if e.Kept {
			return progress.say("%s answered in %s", e.Precursor, e.Dir)
		}
		return warning.say("%s has no answer in %s: %s %s", e.Precursor, e.Dir, e.StopReason, e.Detail)
	})
	describe(func(e event.Recall) note {
		if len(e.Problems) > 0 {
			return warning.say("recall is degraded: %s", strings.Join(e.Problems, "; "))
		}
		return detail.say("recalls %s", strings.Join(e.Anchors, ", "))
	})
	describe(func(e event.Refusal) note { return warning.say("%s: %s", e.What, e.Why) })
	describe(func(e event.Gap) note { return warning.say("events %d to %d were pruned (retain)", e.From, e.To) })
	describe(func(event.Reset) note { return warning.say("the record was replaced, and its events start again") })
}

func millis(ms int64) string { return short.Duration(time.Duration(ms) * time.Millisecond) }

func turnStart(e event.TurnStart) note {
	switch sandbox.Mode(e.Confinement) {
	case sandbox.Unsafe:
		return warning.say("turn %d runs with no confinement (--unsafe)", e.TurnNo)
	case sandbox.Uncontained:
		return warning.say("turn %d runs without namespaces (contain is off)", e.TurnNo)
	default:
		return detail.say("turn %d starts on %s", e.TurnNo, cmp.Or(e.Model, "no model"))
	}
}

func usage(e event.Usage) note {
	cost := short.Dollars(e.Cost)
	if e.Unpriced {
		cost = "unpriced"
	} else if e.Estimated {
		cost = "about " + cost
	}
	return detail.say("%s: %s tokens in (%s cached), %s out, %s, %s",
		e.Model, short.Count(e.Prompt()), short.Count(e.CacheRead), short.Count(e.Output+e.Thinking), cost, millis(e.ElapsedMs))
}

func toolStart(e event.ToolStart) note {
	title := plain.Line(cmp.Or(e.Title, e.Args), lineLimit/2)
	return progress.say("%s %s", e.Name, strings.TrimPrefix(title, e.Name+" "))
}

func toolEnd(e event.ToolEnd) note {
	if e.Outcome == protocol.OK {
		return detail.say("%s done in %s", e.Name, millis(e.DurationMs))
	}
	if e.Outcome == protocol.Refused {
		return warning.say("%s refused: %s", e.Name, cmp.Or(e.Error, e.Result))
	}
	return warning.say("%s failed: %s", e.Name, cmp.Or(e.Error, string(e.Outcome)))
}

func heartbeat(e event.Heartbeat) note {
	return progress.say("still waiting for %s (%s)", cmp.Or(e.Tool, "the "+e.Phase), millis(e.ElapsedMs))
}

func wrap(e event.Wrap) note {
	if e.Dimension == event.Progress {
		return warning.say("wrapping up: the turn is making no progress")
	}
	return warning.say("wrapping up at the soft %s limit", e.Dimension)
}

func deliverables(e event.Deliverables) note {
	paths := make([]string, len(e.Files))
	for i, file := range e.Files {
		paths[i] = file.Path
	}
	return progress.say("delivered %s: %s", short.Plural(len(paths)+e.More, "file"), strings.Join(paths, ", "))
}

func turnEnd(e event.TurnEnd) note {
	cost := short.Dollars(e.TreeUSD)
	if !e.Settled {
		cost = "about " + cost
	}
	said := detail.say("turn %d ended: %s, %s, %s", e.TurnNo, strings.TrimSpace(string(e.StopReason)+" "+string(e.Error)), short.Plural(e.Rounds, "round"), cost)
	if e.Detail != "" {
		said.text += ": " + e.Detail
	}
	return said
}

// Amount formats the value of a limit, which is in rounds, dollars or milliseconds.
func Amount(dimension event.Dimension, value float64) string {
	switch dimension {
	case event.Cost, event.Spend:
		return short.Dollars(value)
	case event.Wall:
		return millis(int64(value))
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}
