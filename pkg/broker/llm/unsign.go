package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Unsign removes the reasoning from the request's history, if that is what the failure rejects. It returns true only the first
// time. A model accepts only the reasoning that it signed itself.
func (f *Foreign) Unsign(failure *Error) bool {
	news := failure.rejected == reasoningPart && !f.unsigned
	f.unsigned = f.unsigned || news
	return news
}

// withoutReasoning removes the reasoning from a history, which may be in the form of any of the three APIs.
func withoutReasoning(history string) string {
	return filtered(gjson.Parse(history), func(entry gjson.Result) string {
		raw := entry.Raw
		// An item's id would name the reasoning that it followed.
		for _, name := range []string{"id", "reasoning_details"} {
			raw, _ = sjson.Delete(raw, name)
		}
		content := entry.Get("content")
		switch kept := filtered(content, func(block gjson.Result) string { return block.Raw }); kept {
		case content.Raw:
			return raw
		case "[]":
			return ""
		default:
			return withRaw(raw, "content", kept)
		}
	})
}

// filtered rewrites the members of an array that are not reasoning, and drops the rest and those that come out empty.
func filtered(array gjson.Result, rewrite func(gjson.Result) string) string {
	if !array.IsArray() {
		return array.Raw
	}
	var kept []string
	for _, item := range array.ForEach {
		if slices.Contains([]string{"reasoning", "thinking", "redacted_thinking"}, item.Get("type").Str) {
			continue
		}
		if raw := rewrite(item); raw != "" {
			kept = append(kept, raw)
		}
	}
	return "[" + strings.Join(kept, ",") + "]"
}
