package llm

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/protocol/message"
)

const (
	maxName = 64
	// maxCallID is the shortest limit that any provider sets, except for Mistral.
	maxCallID     = 40
	mistralCallID = 9
)

// callIDs gives calls ids that the target accepts and that no other call has.
// An id depends only on what came before it, so a history that is loaded again has the same bytes.
type callIDs struct {
	nineCharacters bool
	used           map[string]bool
	waiting        []renaming
}

type renaming struct{ recorded, sent string }

// assign returns the calls as they are to be sent. A model gets its own ids back, whatever their form.
func (c *callIDs) assign(calls []message.Call, own bool) []message.Call {
	calls, c.waiting = slices.Clone(calls), nil
	for i, call := range calls {
		id, acceptable := call.ID, own || c.accepts(call.ID)
		for id == "" || !acceptable || c.used[id] {
			id, acceptable = digest(strconv.Itoa(len(c.used)) + id)[:mistralCallID], true
		}
		c.used[id] = true
		c.waiting = append(c.waiting, renaming{call.ID, id})
		calls[i] = message.Call{ID: id, Name: toolName(call.Name), Args: objectOr(call.Args, "{}")}
	}
	return calls
}

// answer gives the id that the first unanswered call with this recorded id was sent under.
func (c *callIDs) answer(recorded string) string {
	i := slices.IndexFunc(c.waiting, func(r renaming) bool { return r.recorded == recorded })
	if i < 0 {
		return recorded
	}
	sent := c.waiting[i].sent
	c.waiting = slices.Delete(c.waiting, i, i+1)
	return sent
}

func (c *callIDs) accepts(id string) bool {
	if c.nineCharacters {
		return len(id) == mistralCallID && isIdentifier(id, mistralCallID) && !strings.ContainsAny(id, "_-")
	}
	return isIdentifier(id, maxCallID)
}

// toolName corrects a name that a model made up, since providers check the names in the history too.
func toolName(name string) string {
	if name == "" {
		return "unnamed"
	}
	name = strings.Map(identifierRune, name)
	return name[:min(len(name), maxName)]
}

func identifierRune(r rune) rune {
	if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return '_'
}

func isIdentifier(text string, limit int) bool {
	return len(text) <= limit && strings.Map(identifierRune, text) == text
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
