package mockprovider

import (
	"crypto/sha256"
	"io"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	leastCached = 1024
	lookBack    = 20
)

// Cache counts prompts by Anthropic's rules. A prompt is its tools, its system text and its messages, as a list of blocks.
// The start that ends at a block with cache_control is stored, if it has 1,024 tokens. A later prompt finds it
// from a mark of its own up to 20 blocks on. Nothing expires. The other APIs have no marks, so each prompt's end counts as one.
type Cache struct {
	mu     sync.Mutex
	stored map[string]bool
}

// prefix is the start of a prompt, up to the end of one block.
type prefix struct {
	hash   string
	tokens int64
	mark   gjson.Result
}

// Count gives the input of a request, at four bytes a token, and stores what it marks.
func (c *Cache) Count(r *Request) (usage message.Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stored == nil {
		c.stored = map[string]bool{}
	}
	all := prefixes(r)
	for i, p := range all {
		for _, earlier := range all[max(0, i-lookBack) : i+1] {
			if p.mark.Exists() && c.stored[earlier.hash] {
				usage.CacheRead = max(usage.CacheRead, earlier.tokens)
			}
		}
	}
	for _, p := range all {
		if !p.mark.Exists() || p.tokens < leastCached {
			continue
		}
		c.stored[p.hash] = true
		if more := max(0, p.tokens-usage.Prompt()); p.mark.Get("ttl").Str == "1h" {
			usage.CacheWrite1h += more
		} else {
			usage.CacheWrite += more
		}
	}
	usage.Input = all[len(all)-1].tokens - usage.Prompt()
	return usage
}

func prefixes(r *Request) []prefix {
	body, sum, size := gjson.Parse(r.Body), sha256.New(), 0
	all := []prefix{{}}
	add := func(block gjson.Result, text string) {
		_, _ = io.WriteString(sum, text+"\x00")
		size += len(text)
		all = append(all, prefix{string(sum.Sum(nil)), int64(size / bytesPerToken), block.Get("cache_control")})
	}
	for _, tool := range body.Get("tools").Array() {
		schema, _ := sjson.Delete(tool.Raw, "cache_control")
		add(tool, schema)
	}
	blocks := slices.Concat(body.Get("system").Array(), body.Get("instructions").Array(), body.Get("input").Array())
	for _, entry := range body.Get("messages").Array() {
		if blocks = append(blocks, entry); r.API == protocol.Messages {
			blocks = append(blocks[:len(blocks)-1], entry.Get("content").Array()...)
		}
	}
	for _, block := range blocks {
		add(block, wording(block))
	}
	if last := &all[len(all)-1]; r.API != protocol.Messages {
		last.mark = gjson.Parse("{}")
	} else if automatic := body.Get("cache_control"); automatic.Exists() {
		last.mark = automatic
	}
	return all
}

// wording is what a model reads of a block, without the framing in which the APIs differ.
func wording(value gjson.Result) (text string) {
	if value.Type != gjson.JSON {
		return value.Str
	}
	for key, member := range value.ForEach {
		switch key.Str {
		case "input":
			text += member.Raw
		case "", "text", "content", "output", "thinking", "name", "arguments", "function", "tool_calls":
			text += wording(member)
		}
	}
	return text
}
