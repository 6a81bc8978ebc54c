package llm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// CapRefusal is a request that was refused for its output cap, and that a lower one may get through.
type CapRefusal struct {
	// Room is the cap that the provider says would fit, which may be none at all. If it does not say, it is half the last.
	Room int64
	// Shared says that the cap is too high for what the prompt leaves of the window, and not for any prompt.
	Shared bool
	// Window is the model's, if the provider names it.
	Window int64
}

// capRefusal reads a failure for a complaint about the cap that was sent.
func capRefusal(failure *Error, sent int64) *CapRefusal {
	words := strings.ToLower(failure.Fault.Message)
	named := mentions(words, "max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "maxoutputtokens",
		"output tokens", "completion tokens")
	switch kind := failure.Fault.Type; {
	case sent == 0:
	case mentions(words, "request too large") && mentions(words, "per min"):
		return meteredRoom(words, sent)
	case kind == fault.QuotaExhausted && mentions(words, "can only afford"): // OpenRouter wants credit for the whole cap
		return &CapRefusal{Room: figure(words, `can only afford (\d+)`), Shared: true}
	case kind == fault.ContextOverflow && (named || mentions(words, "you requested")):
		return sharedRoom(words, sent)
	case kind == fault.ProviderError && named && mentions(words, "too large", "at most", "less than", "<=", " > ", "range", "between", "exceed", "maximum"):
		return &CapRefusal{Room: statedLimit(words, sent)}
	}
	return nil
}

// meteredRoom answers a rate limit that counts the cap whether or not it is used, as Groq's and OpenAI's do.
// It takes half of what the prompt leaves, so that the next call need not wait a whole minute.
func meteredRoom(words string, sent int64) *CapRefusal {
	limit, requested := figure(words, `limit:? (\d+)`), figure(words, `requested:? (\d+)`)
	if limit == 0 || requested < sent {
		return nil
	}
	return &CapRefusal{Room: (limit - (requested - sent)) / 2}
}

func sharedRoom(words string, sent int64) *CapRefusal {
	refusal := &CapRefusal{Room: sent / 2, Shared: true}
	refusal.Window = figure(words, `(?:context length (?:is|of)|\+ \d+ >|must be <=) (\d+)`)
	// A prompt of "at least" so many tokens is no count: vLLM stops at the first that does not fit.
	prompt := figure(words, `(?:request has|context limit:|given:) (\d+)`)
	if total := figure(words, `you requested (?:about |a total of )?(\d+) tokens`); total > sent {
		prompt = total - sent
	}
	if refusal.Window > 0 && prompt > 0 {
		refusal.Room = refusal.Window - prompt
	}
	return refusal
}

// statedLimit is the largest figure below the cap. Small ones are a status, or the low end of a range.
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

// figure compiles its pattern when it is needed, which few brokers live to see.
func figure(words, pattern string) int64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseInt(match[1], 10, 32)
	return n
}
