package llm

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
)

// A third-party agent takes the broker for a plain server. So the broker adds what the real provider needs.

// Signatures are Gemini's thought signatures, by the id of the call that each came with.
type Signatures map[string]string

// signaturesIn returns the signatures in a reply.
func signaturesIn(native string) Signatures {
	found := Signatures{}
	for _, call := range gjson.Get(native, "message.tool_calls").ForEach {
		if extra := call.Get("extra_content"); extra.IsObject() {
			found[call.Get("id").Str] = `,"extra_content":` + extra.Raw
		}
	}
	return found
}

// Sign gives the request the signatures that the provider has sent so far.
func (f *Foreign) Sign(known Signatures) { f.signatures = known }

// signings returns the edits that put a signature back on the first call of each round, where it is missing.
func (f *Foreign) signings(d dialect) (edits []edit) {
	for _, m := range f.members {
		if !d.ThoughtSignatures || f.api != protocol.Chat || m.name != "messages" {
			continue
		}
		for _, entry := range m.value.ForEach {
			call := entry.Get("tool_calls.0")
			if !call.Get("function").Exists() || call.Get("extra_content").Exists() {
				continue
			}
			signature, known := f.signatures[call.Get("id").Str]
			if !known || f.unsigned {
				signature = unsignedCall
			}
			edits = append(edits, edit{at: call.Index + len(call.Raw) - 1, text: signature})
		}
	}
	return edits
}

// cacheMark returns the member that makes Claude cache the prompt behind a gateway. It is empty if the request has cache marks of
// its own or offers no tools, and for any other model.
func (f *Foreign) cacheMark(d dialect) string {
	for _, m := range f.members {
		if m.name == "cache_control" || strings.Contains(m.value.Raw, `"cache_control":`) {
			return ""
		}
	}
	if !d.cacheControl || !f.HasTools {
		return ""
	}
	return d.breakpoint()
}
