package metrics

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// countersFile is in the state directory. Without it, counting starts again from the records that remain.
const countersFile = "metrics.json"

// counters are saved between calls of Gather, so that each call reads only what is new. Saving them also keeps them from
// falling when an old conversation is removed, which Prometheus would treat as a restart.
type counters struct {
	Totals samples         `json:"totals"`
	Marks  map[string]mark `json:"marks"`
}

// mark is how far one record has been counted.
type mark struct {
	// First is the id of the first turn. It distinguishes a record from an earlier one of the same name.
	First    string `json:"first"`
	TurnNo   int64  `json:"turnNo"`
	ChargeNo int64  `json:"chargeNo"`
	// Last is the id of the latest turn, if that had ended.
	Last string `json:"last"`
}

// addCounters updates the counters, and adds them to the page. It does so even if it cannot save them, because metrics
// matter most when the disk is full.
func addCounters(page samples, cfg *config.Config, subjects []*health.Subject) {
	path := filepath.Join(cfg.StateDir, countersFile)
	_ = os.MkdirAll(cfg.StateDir, 0o700)
	if lock, err := filelock.Whole().Open(path+".lock", true); err == nil {
		defer lock.Close()
	}
	var kept counters
	before, _ := os.ReadFile(path)
	if json.Unmarshal(before, &kept) != nil || kept.Totals == nil {
		kept = counters{Totals: samples{}}
	}
	now := counters{Totals: kept.Totals, Marks: map[string]mark{}}
	for _, s := range subjects {
		if !s.IsOneOff() {
			now.Marks[s.Name] = now.count(s.Workspace, s.Summary, kept.Marks[s.Name])
		}
		if s.Shared() == s.Workspace { // increase() misses the first failure unless the series was there before it
			now.Totals.add(turns, labels("spore", owner(s.Workspace), "stop_reason", string(event.Failed)), 0)
		}
	}
	oneOffs, _ := workspace.ListOneOffs(cfg.Home)
	for _, ws := range oneOffs {
		summary, _ := record.Summarize(ws)
		key := filepath.Join(workspace.OneOffs, ws.Name)
		now.Marks[key] = now.count(ws, summary, kept.Marks[key])
	}
	if after, _ := json.Marshal(now); !bytes.Equal(before, after) {
		_ = atomicfile.Replace(path, after, 0o600)
	}
	maps.Copy(page, now.Totals)
}

// count adds what a record has after the mark, and returns the new mark. It skips a damaged record, which spore_problems
// reports.
func (c counters) count(ws workspace.Workspace, summary record.Summary, at mark) mark {
	if summary.Last.TurnNo == 0 || summary.Last.TurnID == at.Last && !summary.Last.Open() {
		return at
	}
	rec, err := record.Open(ws)
	if err != nil {
		return at
	}
	defer rec.Close()
	spore := owner(ws)
	_ = rec.Read(func(tx record.Tx) {
		if first := tx.TurnID(1); first != at.First {
			at = mark{First: first}
		}
		for turn := range tx.TurnsAfter(at.TurnNo) {
			c.Totals.add(turns, labels("spore", spore, "stop_reason", string(turn.StopReason)), 1)
			c.Totals.observe(turnDuration, labels("origin", string(turn.Origin)), turn.Took)
			at.TurnNo = turn.TurnNo
		}
		for call := range tx.ChargesAfter(at.ChargeNo) {
			c.countCall(spore, call)
			at.ChargeNo = call.ChargeNo
		}
		at.Last = tx.TurnID(at.TurnNo)
	})
	return at
}

func (c counters) countCall(spore string, call record.ChargedCall) {
	c.Totals.add(cost, labels("spore", spore), dollars(call.Cost))
	c.Totals.observe(callDuration, labels("model", call.Model), time.Duration(call.TookMs)*time.Millisecond)
	u := call.Usage
	for kind, count := range map[string]int64{"input": u.Input, "output": u.Output, "thinking": u.Thinking, "cache_write": u.CacheWrite, "cache_read": u.CacheRead} {
		c.Totals.add(tokens, labels("model", call.Model, "kind", kind), float64(count))
	}
}
