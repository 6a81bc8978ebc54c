package llm

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// edit replaces length bytes of the request, from the offset at.
type edit struct {
	at, length int
	text       string
}

// edited applies the edits that fall within a value. The edits must be in order.
func edited(value gjson.Result, edits []edit) string {
	var text strings.Builder
	done := 0
	for _, e := range edits {
		if at := e.at - value.Index; done <= at && at < len(value.Raw) {
			text.WriteString(value.Raw[done:at] + e.text)
			done = at + e.length
		}
	}
	if done == 0 {
		return value.Raw
	}
	return text.String() + value.Raw[done:]
}

// Advise adds a user message to the end of the history. The program that wrote the request never sees it.
func (f *Foreign) Advise(note string) { f.note = note }

func (f *Foreign) allEdits(d dialect) []edit {
	edits := slices.Concat(f.edits, f.signings(d))
	if f.note != "" && f.spoken.Exists() {
		var entry draft
		if d.MistralRules && f.spoken.Get("role").Str == "tool" {
			entry.raw(",", resultsReceived)
		}
		entry.raw(`,{"role":"user"`).field("content", f.note).raw("}")
		edits = append(edits, edit{at: f.spoken.Index + len(f.spoken.Raw), text: string(entry.bytes)})
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.at - b.at })
	return edits
}

// encode returns the request as it is sent. It has the members that passed the checks, the definition's controls, an output limit,
// and a request to report usage.
func (f *Foreign) encode(route protocol.Route, maxOutput int64) []byte {
	d := dialectOf(route)
	var out draft
	out.raw("{")
	edits := f.allEdits(d)
	for i, m := range newControls(route, d, maxOutput).over(f.members) {
		raw := edited(m.value, edits)
		switch {
		case m.name == "thinking" && gjson.Get(raw, "budget_tokens").Int() >= maxOutput:
			raw = withRaw(raw, "budget_tokens", strconv.FormatInt(maxOutput*3/4, 10))
		case m.name == "model" && m.value.Str != f.Model:
			raw = string(new(draft).quote(f.Model).bytes)
		case f.unsigned && (m.name == "messages" || m.name == "input"):
			raw = withoutReasoning(raw)
		}
		out.comma(i).raw(`"`, m.name, `":`, raw)
	}
	name := oldCapName
	switch f.api {
	case protocol.Responses:
		name = "max_output_tokens"
	case protocol.Chat:
		name = d.chatCapName()
	case protocol.Messages, protocol.Script:
	}
	out.raw(f.cacheMark(d)).limit(name, maxOutput)
	if f.api == protocol.Chat && f.stream && d.asksForUsage() {
		out.raw(`,"stream_options":{"include_usage":true}`)
	}
	return out.raw("}").bytes
}

// passedHeaders are the only headers that are passed on from the sandbox. They change how a provider reads a request, or which
// cache it reaches.
const passedHeaders = "Accept User-Agent Anthropic-Beta Openai-Beta Originator Session_id Session-Id X-App X-Codex-Turn-State X-Openai-Internal-Codex-Responses-Lite"

// Send posts the request with the route's model and key. It returns a response of any status. sent is true if the provider may
// have received the request.
func (f *Foreign) Send(ctx context.Context, client *http.Client, route protocol.Route, header http.Header, maxOutput int64) (response *http.Response, sent bool, err error) {
	c := NewContext(route, protocol.Prompt{})
	f.Model = route.ID
	post, failure := c.post(ctx, c.format.path(), f.encode(route, maxOutput), nil)
	if failure != nil {
		return nil, false, failure.from(route.Model, route.Key)
	}
	for name := range strings.FieldsSeq(passedHeaders) {
		if values := header.Values(name); values != nil {
			post.Header[name] = values
		}
	}
	if response, sent, err = send(*client, post); err != nil {
		return nil, sent, unreachable(err).from(route.Model, route.Key)
	}
	return response, true, nil
}

// RefusedParam returns the parameter that a failure refuses, if the broker added it to the request. The program has to deal with a
// refusal of its own parameters.
func (f *Foreign) RefusedParam(failure *Error, route protocol.Route) string {
	added := Foreign{api: f.api, stream: f.stream, HasTools: f.cacheMark(dialectOf(route)) != ""}
	return refusedParam(failure, route, added.encode(route, defaultMaxTokens))
}

// Omitted lists the route's controls that a Foreign request is sent without.
func Omitted(route protocol.Route, maxOutput int64) []protocol.Omission {
	return newControls(route, dialectOf(route), maxOutput).omitted
}

// Outcome reads the response to a Foreign request from body, as Call would.
func Outcome(route protocol.Route, response *http.Response, body io.Reader, delta func(message.Delta)) (Reply, error) {
	if response.StatusCode/100 != 2 {
		return Reply{}, refusal(response, body).from(route.Model, route.Key)
	}
	reply, err := Decode(route.API, body, delta)
	reply.Signatures = signaturesIn(reply.Message.Native)
	reply.Message.Model, reply.Message.Native = route.Model, ""
	if !dialectOf(route).Bills {
		reply.Billed = nil
	}
	return reply, err
}
