package llm

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// LeastThinkingOutput is the lowest output limit that leaves room for Anthropic's smallest thinking budget.
const LeastThinkingOutput = 2048

// Foreign is a request that another program wrote. None of it is trusted.
type Foreign struct {
	Model string
	// MaxOutput is the output limit that the request asks for, or zero.
	MaxOutput int64
	// Thinks is true if the request sets a thinking budget, which must fit within the output limit.
	Thinks   bool
	HasTools bool
	// Words counts the words that the server must show the model. Reasoning is not counted.
	Words int64
	// Results are the answers to tool calls that its history holds.
	Results []message.Message
	// Prefixes are the starts of the prompt. The first is the instructions and tools, and each later one adds an entry of the
	// history.
	Prefixes []Prefix
	// Chains contain the request's whole text, for the record. Each chain is a list of pieces.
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
	unsigned   bool
	signatures Signatures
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

// Inspect reads a request. An error says why the request must not be sent. Chains is set even then.
func Inspect(api protocol.API, body string) (*Foreign, error) {
	f := &Foreign{api: api}
	request := gjson.Parse(body)
	if !request.IsObject() || tooComplex(body) || !gjson.Valid(body) {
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
		if name == "messages" || name == "input" || name == "system" || name == "instructions" {
			f.Words += wordsIn(value)
		}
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
	if seen["context_management"] || seen["truncation"] { // the program has asked the provider to drop part of the prompt
		f.Words = 0
	}
	f.Prefixes = append([]Prefix{{hex.EncodeToString(fixed.Sum(nil)), f.tokens}}, history...)
	for _, entry := range history {
		f.Prefixes[0].Tokens -= entry.Tokens
	}
	for i := range history {
		f.Prefixes[i+1].Tokens += f.Prefixes[i].Tokens
	}
	return f, refusal
}

func wordsIn(value gjson.Result) (count int64) {
	switch {
	case value.IsArray():
		for _, item := range value.ForEach {
			count += wordsIn(item)
		}
	case value.IsObject() && value.Get("type").Str != "reasoning":
		count = wordsIn(value.Get("content")) + wordsIn(value.Get("text")) + wordsIn(value.Get("output"))
	case !strings.Contains(value.Str, closeThink):
		count = message.Words(value.Str)
	}
	return count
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

// tooComplex reports whether reading JSON text would take too deep a stack, or far more memory than the text.
func tooComplex(text string) bool {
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
