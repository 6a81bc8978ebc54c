package mockprovider

import (
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func TestCacheRules(t *testing.T) {
	const mark = `,"cache_control":{"type":"ephemeral"}`
	block := func(letter string, tokens int, more string) string {
		return `{"type":"text","text":"` + strings.Repeat(letter, tokens*bytesPerToken) + `"` + more + "}"
	}
	var cache Cache
	for _, c := range []struct {
		name, blocks string
		want         message.Usage
	}{
		{"too short", block("a", 1000, mark), message.Usage{Input: 1000}},
		{"written up to the mark", block("a", 2000, mark) + "," + block("b", 5, ""), message.Usage{CacheWrite: 2000, Input: 5}},
		{"no mark", block("a", 2000, ""), message.Usage{Input: 2000}},
		{"extended", block("a", 2000, "") + "," + block("c", 7, `,"cache_control":{"ttl":"1h"}`), message.Usage{CacheRead: 2000, CacheWrite1h: 7}},
		{"too far back", block("a", 2000, "") + strings.Repeat(","+block("d", 1, ""), 20) + "," + block("d", 1, mark), message.Usage{CacheWrite: 2021}},
		{"changed", block("z", 2000, mark), message.Usage{CacheWrite: 2000}},
	} {
		if got := cache.Count(&Request{API: protocol.Messages, Body: `{"messages":[{"content":[` + c.blocks + "]}]}"}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
