package runner

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

func TestACutKeepsResultsWithTheirCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		c := &conversation{run: &run{}}
		add := func(role message.Role) {
			c.outline = append(c.outline, record.Entry{Role: role, Tokens: 1 + random.Int64N(100)})
		}
		add(message.User)
		lastReply := 0
		for range 1 + random.IntN(6) {
			lastReply = len(c.outline)
			add(message.Assistant)
			for range 1 + random.IntN(3) {
				add(message.ToolRole)
			}
		}
		keep := random.Int64N(800)
		at, freed := c.cut(keep)
		if at > lastReply || c.outline[at].Role == message.ToolRole || freed != sumTokens(c.outline[:at]) || at < lastReply && sumTokens(c.outline[at:]) > keep {
			t.Fatalf("to keep %d it cuts at %d and frees %d of %+v", keep, at, freed, c.outline)
		}
	}
}

func overflow(model string) *protocol.ModelResult {
	return &protocol.ModelResult{Model: model, Failure: fault.New(fault.ContextOverflow, "too long")}
}

// withHugeResult has a result, the third entry, that outweighs all the rest.
func withHugeResult(t *testing.T) *run {
	r := testRun(t)
	say(t, r, message.Message{Role: message.User, Text: "go"}, asks("1"), answers("1", strings.Repeat("word ", 5000)), asks("2"), answers("2", "short"))
	return r
}

func storedStandins(t *testing.T, r *run) (count int) {
	write(t, r.turn.rec, func(tx record.Tx) { count = len(tx.Context(0).Standins) })
	return count
}

func TestBulkGoesBeforeHistory(t *testing.T) {
	r := withHugeResult(t)
	if left := r.fitWindow(overflow("own")); left != "the largest tool results" || r.talk.trim.lead != "" {
		t.Fatalf("first it left out %q", left)
	}
	if text := r.talk.trim.standins[r.talk.outline[2].No].Text; len(text) > 1000 || !strings.Contains(text, "The call succeeded") {
		t.Errorf("the stand-in is %q", text)
	}
	if left := r.fitWindow(overflow("own")); left != "the oldest messages" || r.talk.trim.first != r.talk.outline[3].No {
		t.Errorf("then it left out %q, up to entry %d", left, r.talk.trim.first)
	}
}

func TestATrimIsStoredOnlyOnceTheOwnModelHasReplied(t *testing.T) {
	for model, want := range map[string]int{"own": 1, "fallback": 0} {
		r := withHugeResult(t)
		r.fitWindow(overflow(model))
		if r.judgeTrim(overflow(model)); storedStandins(t, r) != 0 {
			t.Errorf("%s: a trim that did not help was stored", model)
		}
		if r.judgeTrim(&protocol.ModelResult{Model: model}); storedStandins(t, r) != want {
			t.Errorf("%s: %d stand-ins are stored, want %d", model, storedStandins(t, r), want)
		}
	}
}

func TestTheCurrentRequestIsNeverTrimmed(t *testing.T) {
	r := testRun(t)
	say(t, r, message.Message{Role: message.User, Text: strings.Repeat("word ", 5000)})
	if left := r.fitWindow(overflow("own")); left != "" {
		t.Errorf("it left out %q", left)
	}
}

func TestOnlyUnexplainedRefusalsInARowCostHistory(t *testing.T) {
	for passes, want := range map[bool]int{true: 0, false: 1} {
		r := withHugeResult(t)
		refused, answered := overflow("own"), &protocol.ModelResult{Model: "own"}
		refused.Unexplained = true
		for range maxTemporaryTrims + 1 {
			r.fitWindow(refused)
			r.judgeTrim(answered)
			if r.talk.trim = nil; passes {
				r.judgeTrim(answered)
			}
		}
		if got := storedStandins(t, r); got != want {
			t.Errorf("with whole calls between (%v): %d stand-ins are stored, want %d", passes, got, want)
		}
	}
}
