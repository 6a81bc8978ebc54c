package wire

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/chat"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// LeastThinkingOutput is the lowest cap that leaves room for Anthropic's smallest thinking budget.
const LeastThinkingOutput = 2048

// Foreign is a request that another program wrote. None of it is trusted.
type Foreign struct {
	Model string
	// MaxOutput is the cap that it asks for, or zero.
	MaxOutput int64
	// Thinks says that it sets a thinking budget, which must fit within the cap.
	Thinks   bool
	HasTools bool
	// Results are the answers to tool calls that its history holds.
	Results []chat.Message
	// Prefixes are the instructions and tools, then those with each further entry of the history.
	Prefixes []Prefix
	// Chains hold the whole text, each a list of pieces.
	Chains [][]protocol.Piece

	api     protocol.API
	members []member
	stream  bool
	tokens  int64
	edits   []edit
	// spoken is the last entry of the history that a note may follow.
	spoken gjson.Result
	note   string
	// unsigned leaves out the reasoning in its history.
	unsigned bool
}

// Prefix is a start of the prompt, which a provider may have cached.
type Prefix struct {
	Hash   string
	Tokens int64
}

type member struct {
	name  string
	value gjson.Result
}

// edit replaces length bytes of the request, from the offset at.
type edit struct {
	at, length int
	text       string
}

// edited applies those of the edits, which are in order, that fall within a value.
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

// Advise ends the history with a user's message. The program that wrote the request never sees it.
func (f *Foreign) Advise(note string) { f.note = note }

func (f *Foreign) allEdits(d dialect) []edit {
	if f.note == "" || !f.spoken.Exists() {
		return f.edits
	}
	var entry draft
	if d.mistralRules && f.spoken.Get("role").Str == "tool" {
		entry.raw(",", resultsReceived)
	}
	entry.raw(`,{"role":"user"`).field("content", f.note).raw("}")
	edits := append(slices.Clone(f.edits), edit{at: f.spoken.Index + len(f.spoken.Raw), text: string(entry.bytes)})
	slices.SortFunc(edits, func(a, b edit) int { return a.at - b.at })
	return edits
}

// Inspect reads a request. An error says why it must not leave; Chains is set even then.
func Inspect(api protocol.API, body string) (*Foreign, error) {
	f := &Foreign{api: api}
	request := gjson.Parse(body)
	if !request.IsObject() || unwieldy(body) || !gjson.Valid(body) {
		f.Chains = [][]protocol.Piece{extend(nil, body)}
		return f, fault.New(fault.Usage, "the request is not a JSON object, or has more than %d levels or %d values", maxNesting, maxValues).Hint("send plain, uncompressed JSON")
	}
	var refusal error
	var history []Prefix
	fixed, seen, done := sha256.New(), map[string]bool{}, 0
	for key, value := range request.ForEach {
		name := key.Str
		if refusal == nil && (seen[name] || len(seen) == maxMembers) {
			refusal = fault.New(fault.Usage, "the request has %.40q twice, or too many fields", name)
		}
		if refusal != nil {
			break
		}
		seen[name] = true
		var chain []protocol.Piece
		if (name == "messages" || name == "input") && value.IsArray() {
			for _, entry := range value.ForEach {
				before := f.tokens
				if refusal = f.vetEntry(entry); refusal != nil {
					break
				}
				end := entry.Index + len(entry.Raw)
				chain, done = extend(chain, body[done:end]), end
				history = append(history, Prefix{chain[len(chain)-1].Hash, f.tokens - before})
			}
			f.members = append(f.members, member{name, value})
		} else {
			refusal = f.vetMember(name, value)
			end := value.Index + len(value.Raw)
			chain, done = extend(nil, body[done:end]), end
			if slices.Contains([]string{"model", "system", "instructions", "tools", "input"}, name) {
				_, _ = io.WriteString(fixed, chain[0].Hash)
			}
		}
		if len(chain) > 0 {
			f.Chains = append(f.Chains, chain)
		}
	}
	f.Chains = append(f.Chains, extend(nil, body[done:]))
	f.Prefixes = append([]Prefix{{hex.EncodeToString(fixed.Sum(nil)), f.tokens}}, history...)
	for _, entry := range history {
		f.Prefixes[0].Tokens -= entry.Tokens
	}
	for i := range history {
		f.Prefixes[i+1].Tokens += f.Prefixes[i].Tokens
	}
	return f, refusal
}

func extend(chain []protocol.Piece, text string) []protocol.Piece {
	piece := protocol.Piece{Text: text}
	if len(chain) > 0 {
		piece.Parent = chain[len(chain)-1].Hash
	}
	hash := sha256.New()
	_, _ = io.WriteString(hash, piece.Parent+" ")
	_, _ = io.WriteString(hash, text)
	piece.Hash = hex.EncodeToString(hash.Sum(nil)[:16])
	return append(chain, piece)
}

// unwieldy reports whether reading JSON text would take too deep a stack, or far more memory than the text.
func unwieldy(text string) bool {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(text) && depth <= maxNesting && values <= maxValues; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == ',':
			values++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting || values > maxValues
}

// encode gives the request as it leaves: the members that passed, a cap, and an order to report usage.
func (f *Foreign) encode(d dialect, maxOutput int64) []byte {
	var out draft
	out.raw("{")
	edits := f.allEdits(d)
	for i, m := range f.members {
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
	name := "max_tokens"
	switch {
	case f.api == protocol.Responses:
		name = "max_output_tokens"
	case f.api == protocol.Chat && d.maxCompletionTokens:
		name = "max_completion_tokens"
	}
	out.limit(name, maxOutput)
	if f.api == protocol.Chat && f.stream && !d.mistralRules {
		out.raw(`,"stream_options":{"include_usage":true}`)
	}
	return out.raw("}").bytes
}

// passedHeaders change what a provider makes of a request, or which cache it reaches. No other leaves the sandbox.
const passedHeaders = "Accept User-Agent Anthropic-Beta Openai-Beta Originator Session_id Session-Id X-App X-Codex-Turn-State X-Openai-Internal-Codex-Responses-Lite"

// Send posts the request with the route's model and key. A response comes whatever its status; sent says that the provider may have the request.
func (f *Foreign) Send(ctx context.Context, client *http.Client, route protocol.Route, header http.Header, maxOutput int64) (response *http.Response, sent bool, err error) {
	c := NewContext(route, protocol.Prompt{})
	post, failure := c.post(ctx, Request{})
	if failure != nil {
		return nil, false, failure.from(route.Model, route.Key)
	}
	f.Model = route.ID
	body := f.encode(c.dialect, maxOutput)
	post.ContentLength = int64(len(body))
	post.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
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

// Outcome reads the response to a Foreign request from body, as Call would.
func Outcome(route protocol.Route, response *http.Response, body io.Reader, delta func(chat.Delta)) (Reply, error) {
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // The status alone will do.
		return Reply{}, refusal(response, text).from(route.Model, route.Key)
	}
	reply, err := Decode(route.API, body, delta)
	reply.Message.Model, reply.Message.Native = route.Model, ""
	if !dialectOf(route).bills {
		reply.Billed = nil
	}
	return reply, err
}
