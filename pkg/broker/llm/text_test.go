package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func content(text string) string { return chunk(fmt.Sprintf(`{"content":%q}`, text)) }

// replayed is the request that follows a reply.
func replayed(t *testing.T, api protocol.API, body string) string {
	r := newRig(t, api, "lab/m", mockprovider.Reply{Raw: body}, ok)
	r.Append(r.call().Message, user("go on"))
	r.call()
	return r.sent().Body
}

func TestMessageItemsAndTheirPhases(t *testing.T) {
	for _, test := range []struct{ first, second, want string }{
		{"commentary", "final_answer", "Five."},
		{"commentary", "", "Five."},
		{"final_answer", "commentary", "Checking."},
		{"commentary", "commentary", "Checking.\n\nFive."},
		{"", "", "Checking.\n\nFive."},
	} {
		var events, items []string
		for _, m := range [][2]string{{test.first, "Checking."}, {test.second, "Five."}} {
			item := fmt.Sprintf(`{"type":"message","role":"assistant","phase":%q,"content":[{"type":"output_text","text":%q}]}`, m[0], m[1])
			items = append(items, item)
			events = append(events, fmt.Sprintf(`{"type":"response.output_text.delta","delta":%q}`, m[1]), `{"type":"response.output_item.done","item":`+item+"}")
		}
		whole := `{"output":[` + strings.Join(items, ",") + "]}"
		for _, body := range []string{whole, sse(append(events, `{"type":"response.completed","response":{}}`)...)} {
			var streamed string
			reply, err := llm.Decode(protocol.Responses, strings.NewReader(body), func(d message.Delta) { streamed += d.Text })
			same(t, body, []any{reply.Message.Text, streamed, err}, []any{test.want, "Checking.\n\nFive.", nil})
			holds(t, replayed(t, protocol.Responses, body), strings.Join(items, ","), true)
		}
	}
}

func TestOnlyTextBlocksThatTouchAreOnePassage(t *testing.T) {
	const thought = `{"type":"thinking","thinking":"hm"},`
	body := `{"stop_reason":"end_turn","content":[` + thought + `{"type":"text","text":"One."},` + thought +
		`{"type":"text","text":"Two, "},{"type":"text","text":"cited.","citations":[]}]}`
	same(t, "text", replyTo(t, protocol.Messages, body).Message.Text, "One.\n\nTwo, cited.")
}

func TestReasoningInAThinkTag(t *testing.T) {
	for _, test := range []struct{ content, thinking, text string }{
		{"\n<think>a < b </t</think>\n\nYes. <think>", "a < b </t", "Yes. <think>"},
		{"<think>never closed </thi", "never closed </thi", ""},
		{"Use <think>x</think> tags", "", "Use <think>x</think> tags"},
		{" <thing>", "", " <thing>"},
		{"<thin", "", "<thin"},
	} {
		for size := 1; size <= len(test.content); size++ {
			var events []string
			for at := 0; at < len(test.content); at += size {
				events = append(events, content(test.content[at:min(at+size, len(test.content))]))
			}
			deltas := map[message.DeltaKind]string{}
			reply, err := llm.Decode(protocol.Chat, strings.NewReader(sse(append(events, finished)...)), func(d message.Delta) { deltas[d.Kind] += d.Text })
			same(t, test.content, []any{reply.Message.Thinking, deltas[message.ThinkingDelta], reply.Message.Text, deltas[message.MessageDelta], err},
				[]any{test.thinking, test.thinking, test.text, test.text, nil})
		}
	}
	holds(t, replayed(t, protocol.Chat, sse(content("<think>hm"), content("</think> Yes."), finished)), `think\u003e Yes."`, true)
}
