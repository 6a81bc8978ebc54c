package llm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// CapRefusal describes a request that was refused for its output limit. The request may succeed with a lower limit.
type CapRefusal struct {
	// Room is the limit that the provider says would fit, which may be no tokens at all. If the provider does not say, Room is
	// half of the limit that was sent.
	Room int64
	// Shared is true if the limit is too high only together with this prompt, and not for every prompt. The two may share the
	// window, a rate limit or the remaining credit.
	Shared bool
	// Window is the model's context window, if the provider names it.
	Window int64
}

// capRefusal returns the CapRefusal in a failure that complains of the output limit that was sent, and otherwise nil.
func capRefusal(failure *Error, sent int64) *CapRefusal {
	words := strings.ToLower(failure.Fault.Message)
	named := mentions(words, "max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "maxoutputtokens",
		"output tokens", "completion tokens")
	switch kind := failure.Fault.Type; {
	case sent == 0:
	case mentions(words, "request too large") && mentions(words, "per min"):
		return meteredRoom(words, sent)
	case kind == fault.QuotaExhausted && mentions(words, "can only afford"): // OpenRouter wants credit for the whole output limit
		return &CapRefusal{Room: numberIn(words, `can only afford (\d+)`), Shared: true}
	case kind == fault.ContextOverflow && (named || mentions(words, "you requested")):
		return sharedRoom(words, sent)
	case kind == fault.ProviderError && named && mentions(words, "too large", "at most", "less than", "<=", " > ", "range", "between", "exceed", "maximum"):
		return &CapRefusal{Room: statedLimit(words, sent)}
	}
	return nil
}

// meteredRoom handles a rate limit that counts the whole output limit, used or not, as Groq's and OpenAI's do. It takes half of
// what the prompt leaves, so that the next call need not wait a whole minute.
func meteredRoom(words string, sent int64) *CapRefusal {
	limit, requested := numberIn(words, `limit:? (\d+)`), numberIn(words, `requested:? (\d+)`)
	if limit == 0 || requested < sent {
		return nil
	}
	return &CapRefusal{Room: (limit - (requested - sent)) / 2}
}

func sharedRoom(words string, sent int64) *CapRefusal {
	refusal := &CapRefusal{Room: sent / 2, Shared: true}
	refusal.Window = numberIn(words, `(?:context length (?:is|of)|\+ \d+ >|must be <=) (\d+)`)
	// A prompt of "at least" so many tokens is not a real count: vLLM stops counting at the first token that does not fit.
	prompt := numberIn(words, `(?:request has|context limit:|given:) (\d+)`)
	if total := numberIn(words, `you requested (?:about |a total of )?(\d+) tokens`); total > sent {
		prompt = total - sent
	}
	if refusal.Window > 0 && prompt > 0 {
		refusal.Room = refusal.Window - prompt
	}
	return refusal
}

// statedLimit returns the largest number in a message that is below the limit that was sent. It ignores small numbers, which are a
// status or the low end of a range.
func statedLimit(words string, sent int64) int64 {
	const least = 500
	var limit int64
	for _, digits := range regexp.MustCompile(`\b\d+\b`).FindAllString(words, -1) {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil && least <= n && n < sent {
			limit = max(limit, n)
		}
	}
	if limit == 0 {
		return sent / 2
	}
	return limit
}

// numberIn returns the number that the pattern captures, or 0. It compiles the pattern on each use, since few brokers ever need it.
func numberIn(words, pattern string) int64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseInt(match[1], 10, 32)
	return n
}
