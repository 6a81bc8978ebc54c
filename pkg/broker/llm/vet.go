package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	maxNesting = 64
	maxMembers = 100
	maxValues  = 250_000
	// opaqueBytes is how many bytes of encrypted reasoning stand for a token.
	opaqueBytes = 6
)

func beyondPolicy(what string, args ...any) error {
	return fault.New(fault.Denied, "spore refuses "+what, args...).
		Hint("the provider would act outside the sandbox's rules and limits; turn that feature of the agent off")
}

func storedHistory() error { return beyondPolicy("history that is stored at the provider") }

// vetMember keeps a member of the request if it only shapes the reply. It refuses a member that is known to do more. It drops an
// unknown member, since that too may do more, or raise the price.
func (f *Foreign) vetMember(name string, value gjson.Result) (err error) {
	switch name {
	case "model":
		f.Model = value.Str
	case "stream":
		f.stream = value.Type == gjson.True
	case "thinking":
		f.Thinks = value.Get("budget_tokens").Exists()
	case "tools":
		err = f.vetTools(value)
	case "context_management":
		err = vetContextEdits(value)
	case "system", "instructions", "input", "messages", "tool_choice", "cache_control":
		err = f.vetContent(name, value)
	case "text", "response_format", "output_config", "output_format":
		f.tokens += message.Tokens(value.Raw)
	case "parallel_tool_calls", "temperature", "top_p", "top_k", "seed", "stop", "stop_sequences",
		"frequency_penalty", "presence_penalty", "reasoning", "reasoning_effort", "enable_thinking", "chat_template_kwargs", "verbosity",
		"include", "store", "truncation", "prompt_cache_key", "prompt_cache_retention", "metadata", "user":
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		f.MaxOutput = int64(max(0, min(value.Num, maxTokens)))
		return nil
	case "mcp_servers", "container", "web_search_options", "search_parameters", "plugins", "models",
		"previous_response_id", "conversation", "prompt", "background":
		if value.Type == gjson.Null || value.Type == gjson.False || value.Raw == "[]" {
			return nil
		}
		return beyondPolicy("the field %s", name)
	default:
		return nil
	}
	f.members = append(f.members, member{name, value})
	return err
}

// vetContextEdits allows only the context edits that delete. A summary would be a further model call, which neither the usage nor
// the output limit counts.
func vetContextEdits(value gjson.Result) error {
	if value.Type != gjson.JSON {
		return nil
	}
	for key, inner := range value.ForEach {
		if strings.EqualFold(key.Str, "type") && strings.HasPrefix(strings.ToLower(inner.Str), "compact") {
			return beyondPolicy("compaction by the provider")
		}
		if err := vetContextEdits(inner); err != nil {
			return err
		}
	}
	return nil
}

// vetTools allows only the tools that the client itself runs.
func (f *Foreign) vetTools(tools gjson.Result) error {
	for _, tool := range tools.Array() {
		f.HasTools = true
		f.tokens += message.Tokens(tool.Raw)
		local := tool.Get("name").Exists() && !tool.Get("type").Exists()
		for key, value := range tool.ForEach { // a key that is repeated is checked each time, since the provider may read either
			switch {
			case strings.EqualFold(key.Str, "tools"):
				before := f.tokens
				if err := f.vetTools(value); err != nil {
					return err
				}
				f.tokens = before
			case strings.EqualFold(key.Str, "cache_control"):
				if err := f.vetContent(key.Str, value); err != nil {
					return err
				}
			case !strings.EqualFold(key.Str, "type"):
			case clientRuns(value.Str):
				local = true
			default:
				return beyondPolicy("the provider-side tool %.40q", value.Str)
			}
		}
		if !local {
			return beyondPolicy("the tool %.60s", tool.Raw)
		}
	}
	return nil
}

func clientRuns(kind string) bool {
	family, _, _ := strings.Cut(kind, "_20") // Anthropic dates its kinds
	switch family {
	case "function", "custom", "namespace", "local_shell", "apply_patch", "bash", "text_editor", "memory":
		return true
	case "tool_search", "tool_search_tool_regex", "tool_search_tool_bm25": // these search the request's own tools
		return true
	}
	return false
}

func (f *Foreign) vetEntry(entry gjson.Result) error {
	f.tokens += (&message.Message{}).Tokens()
	f.noteResults(entry)
	role := entry.Get("role").Str
	if role == "" && entry.Get("type").Str == "" && entry.Get("id").Exists() { // an item_reference may leave out its type
		return storedHistory()
	}
	if role != "system" { // Anthropic lets only a reply follow a system message
		f.spoken = entry
	}
	return f.vetContent("", entry)
}

// vetContent adds up the size of content, and refuses anything that the provider would have to fetch. name is the content's key.
func (f *Foreign) vetContent(name string, value gjson.Result) error {
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	}
	switch text := value.Str; {
	case is("tools") && value.IsArray():
		return f.vetTools(value)
	case is("arguments", "input") && value.IsObject(): // a call's arguments are only text to the provider
		f.tokens += message.Tokens(value.Raw)
	case value.Type == gjson.JSON:
		if is("source") && value.Get("type").Str == "text" { // a text document, whose data must not be counted as an image
			f.tokens += message.Tokens(value.Raw)
		}
		for key, inner := range value.ForEach {
			under := key.Str
			if value.IsArray() {
				under = name
			}
			if err := f.vetContent(under, inner); err != nil {
				return err
			}
		}
	case text == "":
	case is("type") && text == "item_reference":
		return storedHistory()
	case is("ttl") && text != "5m": // a cache that lasts longer costs more than the price table has
		f.edits = append(f.edits, edit{value.Index, len(value.Raw), `"5m"`})
	case is("file_id"):
		return beyondPolicy("a file that is stored at the provider")
	case is("url", "image_url", "file_url", "video_url", "audio_url", "document_url", "file_uri", "image", "images", "file_data", "data"):
		// Base64 has no colon and no dot. A URL has a colon or, with its scheme left out, a dot.
		address := strings.ContainsAny(text, ":.")
		if is("data") {
			address = strings.Contains(text, ":") && !strings.ContainsAny(strings.TrimSpace(text), " \n")
		}
		if address && !strings.HasPrefix(text, "data:") {
			return beyondPolicy("the URL input %.80q", text)
		}
		f.tokens += mediaTokens(text)
	case is("signature", "encrypted_content"):
		f.tokens += int64(len(text) / opaqueBytes)
	default:
		f.tokens += message.Tokens(text)
	}
	return nil
}

func mediaTokens(encoded string) int64 {
	// A PDF's pages cannot be counted without decoding it, so the estimate uses its size. JVBER is %PDF in base64.
	const pdfBytesPerToken = 20
	least := (&message.Message{Media: []message.Media{{}}}).Tokens()
	if strings.Contains(encoded[:min(len(encoded), 64)], "JVBER") {
		return max(least, int64(len(encoded)/pdfBytesPerToken))
	}
	return least
}

func (f *Foreign) noteResults(entry gjson.Result) {
	add := func(id string, content gjson.Result, failed bool) {
		var texts []string
		for _, part := range content.Array() {
			if part.IsObject() {
				part = part.Get("text")
			}
			if part.Str != "" {
				texts = append(texts, part.Str)
			}
		}
		f.Results = append(f.Results, message.Message{Role: message.ToolRole, CallID: id, Text: strings.Join(texts, "\n"), Failed: failed})
	}
	switch role := entry.Get("role").Str; {
	case role == "tool":
		add(entry.Get("tool_call_id").Str, entry.Get("content"), false)
	case role == "user":
		for _, block := range entry.Get("content").ForEach {
			if id := block.Get("tool_use_id").Str; id != "" {
				add(id, block.Get("content"), block.Get("is_error").Bool())
			}
		}
	case strings.HasSuffix(entry.Get("type").Str, "_output"):
		add(entry.Get("call_id").Str, entry.Get("output"), false)
	}
}
