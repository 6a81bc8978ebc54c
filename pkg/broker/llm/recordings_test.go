package llm_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

// recordings holds real providers' streams as API/NAME.sse, each with its expected result in NAME.json.
const recordings = "../../../../shared/streams"

func TestRecordings(t *testing.T) {
	paths, err := filepath.Glob(recordings + "/*/*.sse")
	if err != nil || len(paths) == 0 {
		t.Skipf("no recorded streams in %s", recordings)
	}
	for _, path := range paths {
		api, name := protocol.API(filepath.Base(filepath.Dir(path))), strings.TrimSuffix(filepath.Base(path), ".sse")
		t.Run(string(api)+"/"+name, func(t *testing.T) {
			stream, want := readFile(t, path), gjson.ParseBytes(readFile(t, strings.TrimSuffix(path, "sse")+"json"))
			deltas := map[message.DeltaKind]string{}
			reply, err := llm.Decode(api, iotest.OneByteReader(bytes.NewReader(stream)), func(d message.Delta) { deltas[d.Kind] += d.Text })
			same(t, "text", []string{reply.Message.Text, deltas[message.MessageDelta]}, []string{want.Get("text").Str, want.Get("text").Str})
			same(t, "thinking", []string{reply.Message.Thinking, deltas[message.ThinkingDelta]}, []string{want.Get("thinking").Str, want.Get("thinking").Str})
			checkUsage(t, name, reply, want)
			if message := want.Get("error.message").Str; message != "" {
				holds(t, failed(t, err, fault.ProviderError, name == "groq-error").Error(), message, true)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			same(t, "stop", reply.Stop, message.Complete)
			calls := []any{}
			for _, call := range reply.Message.Calls {
				calls = append(calls, map[string]any{"id": call.ID, "name": call.Name, "args": gjson.Parse(call.Args).Value()})
			}
			same[any](t, "calls", calls, want.Get("tool_calls").Value())
			checkReplay(t, api, reply.Message, want)
			checkCuts(t, api, stream, reply)
		})
	}
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// checkUsage corrects the expected counts, which are as the provider reported them.
func checkUsage(t *testing.T, name string, reply llm.Reply, want gjson.Result) {
	count := func(field string) int64 { return want.Get("usage." + field).Int() }
	usage := message.Usage{
		Input: count("input_uncached"), CacheRead: count("cache_read"), CacheWrite: count("cache_write"),
		Output: count("output") - count("reasoning"), Thinking: count("reasoning"),
	}
	switch name {
	case "xai-parallel", "vercel-gemini-thinking-tool":
		usage.Output = count("output")
	case "openrouter-error":
		usage.Output, usage.Thinking = 0, count("output")
	case "anthropic-compaction":
		usage = usage.Plus(message.Usage{Input: 100, Output: 83, CacheRead: 55096})
	}
	same(t, "usage", reply.Usage, usage)
	same(t, "usage is final", reply.UsageFinal, want.Get("usage").IsObject())
	bills := map[string]money.Micros{"xai-parallel": 166, "openrouter-claude-parallel": 1285, "openrouter-thinking": 12, "openrouter-error": 0}
	if bill, known := bills[name]; known {
		same(t, "bill", reply.Billed, &bill)
	}
}

func checkReplay(t *testing.T, api protocol.API, message message.Message, want gjson.Result) {
	same(t, "native is JSON", json.Valid([]byte(message.Native)), true)
	r := newRig(t, api, "lab/m", mockprovider.Reply{Text: "ok"})
	r.mock.Strict = false // These signatures are not the mock's.
	message.Model = r.route.Model
	r.Append(message)
	for _, call := range message.Calls {
		r.Append(result(call.ID, "done"))
	}
	r.Append(user("go on"))
	r.call()
	same(t, "request is JSON", json.Valid([]byte(r.sent().Body)), true)
	for _, opaque := range want.Get("opaque").Array() {
		holds(t, r.sent().Body, opaque.Str, true)
	}
	same(t, "replayed text", r.sent().Messages[1].Text, message.Text)
	same(t, "replayed calls", len(r.sent().Messages[1].Calls), len(message.Calls))
}

// checkCuts ends the stream early at many places: it must fail, or else have lost nothing of the reply.
func checkCuts(t *testing.T, api protocol.API, stream []byte, whole llm.Reply) {
	for end := 0; end < len(stream); end += len(stream)/40 + 1 {
		reply, err := llm.Decode(api, bytes.NewReader(stream[:end]), nil)
		if err == nil {
			same(t, "message of a cut stream", reply.Message, whole.Message)
			continue
		}
		_ = failed(t, err, fault.NetError, true)
		same(t, "calls of a cut stream", len(reply.Message.Calls), 0)
	}
}
