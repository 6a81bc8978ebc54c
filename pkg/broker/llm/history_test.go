package llm_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

// TestAnyHistoryMakesValidRequests plays untidy conversations to the strict provider, which checks every signature.
func TestAnyHistoryMakesValidRequests(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		same(t, "seeding", flag.Set("rapid.seed", "1"), nil)
	}
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", " \n", "\xff\x00\"\\", "</a>\u2028"}))
	media := rapid.SliceOfN(rapid.SampledFrom([]message.Media{image, pdf}), 0, 2)
	calls := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) message.Call {
		return message.Call{
			ID:   rapid.SampledFrom([]string{"", "a", "a", "f.g:0"}).Draw(t, "id"),
			Name: rapid.SampledFrom([]string{"read", "functions.read<|x|>"}).Draw(t, "name"),
			Args: rapid.SampledFrom([]string{"", `{"a": 1}`, `{"a":`, "[1]"}).Draw(t, "args"),
		}
	}), 0, 3)
	rapid.Check(t, func(p *rapid.T) {
		model := rapid.SampledFrom([]string{"lab/m", "mistral/m", "gemini/m", "deepseek/m", "openrouter/anthropic/m"}).Draw(p, "model")
		replies := rapid.SliceOfN(rapid.Custom(func(p *rapid.T) mockprovider.Reply {
			return mockprovider.Reply{Thinking: rapid.String().Draw(p, "thinking"), Text: text.Draw(p, "text"), Calls: calls.Draw(p, "calls")}
		}), 1, 4).Draw(p, "replies")
		r := newRig(t, rapid.SampledFrom(apis).Draw(p, "api"), model, replies...)
		history := []message.Message{user("hello")}
		for range replies {
			reply := r.call().Message
			if rapid.Bool().Draw(p, "rewritten") {
				reply.Model, reply.Calls = "other/m", calls.Draw(p, "calls")
			}
			round := []message.Message{reply}
			for _, call := range reply.Calls {
				round = append(round, result(call.ID, text.Draw(p, "result"), media.Draw(p, "media")...))
			}
			for range rapid.IntRange(max(0, 1-len(reply.Calls)), 2).Draw(p, "users") {
				round = append(round, user(text.Draw(p, "user"), media.Draw(p, "media")...))
			}
			r.Append(round...)
			history = append(history, round...)
		}
		r.call()
		r.load(history...)
		r.call()
		requests := r.mock.Requests()
		same(t, "a history loaded again", r.sent().Body, requests[len(requests)-2].Body)
		for i, next := range requests[1:] {
			body := requests[i].Body
			if stem := strings.TrimRight(body[:strings.LastIndex(body, `,"max_`)], `"]}`); !strings.HasPrefix(next.Body, stem) {
				p.Fatalf("%s\ndoes not extend\n%s", next.Body, body)
			}
		}
	})
}

// newRound gives one round of a conversation that starts with this many 3 KB results, against a server that only reads.
func newRound(t testing.TB, api protocol.API, results int) func() {
	r := newRig(t, api, "lab/m")
	r.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(w, unstreamed[api])
	})
	history := []message.Message{user("hello")}
	for range results {
		history = append(history, foreign("x"), result("x", strings.Repeat("a line of some file\n", 150)))
	}
	r.load(history...)
	return func() { r.call() }
}

func TestARoundDoesNotCopyTheHistory(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		const rounds = 20
		round := newRound(t, api, 1000)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range rounds {
			round()
		}
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / rounds; each > 300<<10 {
			t.Errorf("a round on 3 MB of history allocated %d bytes", each)
		}
	})
}

func BenchmarkRound(b *testing.B) {
	for _, results := range []int{0, 200} {
		b.Run(fmt.Sprintf("%dKB", 3*results), func(b *testing.B) {
			round := newRound(b, protocol.Messages, results)
			b.ReportAllocs()
			for b.Loop() {
				round()
			}
		})
	}
}

func BenchmarkLoad600KB(b *testing.B) {
	history := make([]message.Message, 0, 400)
	for i := range 200 {
		id := fmt.Sprint("call_", i)
		history = append(history, foreign(id), result(id, strings.Repeat("a line of some file\n", 150)))
	}
	b.ReportAllocs()
	for b.Loop() {
		llm.NewContext(protocol.Route{API: protocol.Messages}, prompt).Append(history...)
	}
}
