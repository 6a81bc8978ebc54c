package llm

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/spore/spore/pkg/protocol/message"
)

// draft is a request body that only grows. Its last entry may be left open for more of the same role.
type draft struct {
	bytes []byte
	// role is the last entry's role, and closer is the text that would end that entry.
	role   message.Role
	closer string
}

func (d *draft) raw(texts ...string) *draft {
	for _, text := range texts {
		d.bytes = append(d.bytes, text...)
	}
	return d
}

func (d *draft) quote(text string) *draft {
	d.bytes = gjson.AppendJSONString(d.bytes, text)
	return d
}

// field adds a member to an object that already has at least one.
func (d *draft) field(name, text string) *draft { return d.raw(`,"`, name, `":`).quote(text) }

// limit adds the output limit, if there is one.
func (d *draft) limit(name string, tokens int64) {
	if tokens > 0 {
		d.raw(`,"`, name, `":`, strconv.FormatInt(tokens, 10))
	}
}

// comma writes the comma that goes before the element at index i of an array.
func (d *draft) comma(i int) *draft {
	if i > 0 {
		d.raw(",")
	}
	return d
}

// entry ends the last entry of the conversation and starts another.
func (d *draft) entry(role message.Role) *draft {
	d.close()
	if d.role != "" {
		d.raw(",")
	}
	d.role = role
	return d
}

func (d *draft) close() {
	d.raw(d.closer)
	d.closer = ""
}

func (d *draft) base64(prefix string, data []byte) *draft {
	d.raw(`"`, prefix)
	d.bytes = base64.StdEncoding.AppendEncode(d.bytes, data)
	return d.raw(`"`)
}

func (d *draft) dataURL(media message.Media) *draft {
	return d.base64("data:"+media.MIME+";base64,", media.Data)
}

// tools adds the list of tools, each with the text that its API puts around the name and the schema.
func (d *draft) tools(tools []message.Tool, before, schemaField, after string) {
	if len(tools) == 0 {
		return
	}
	d.raw(`,"tools":[`)
	for i, tool := range tools {
		d.comma(i).raw(before, `"name":`).quote(tool.Name).field("description", tool.Description)
		d.raw(`,"`, schemaField, `":`, objectOr(tool.Schema, `{"type":"object","properties":{}}`), after)
	}
	d.raw("]")
}

// reserve makes room for a long history at once; growing by steps would leave five times its size as garbage.
func (d *draft) reserve(messages []message.Message) {
	const framing = 128
	size := 0
	for i := range messages {
		m := &messages[i]
		size += framing + max(len(m.Text), len(m.Native))
		for _, media := range m.Media {
			size += base64.StdEncoding.EncodedLen(len(media.Data))
		}
	}
	d.bytes = slices.Grow(d.bytes, size+size/8)
}

// objectOr gives text if it is a JSON object, and else the fallback.
func objectOr(text, fallback string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "{") && utf8.ValidString(text) && json.Valid([]byte(text)) {
		return text
	}
	return fallback
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// nativeOf returns one member of a message's Native. Each API uses a different member.
func nativeOf(m *message.Message, member string) gjson.Result {
	return gjson.Get(objectOr(m.Native, ""), member)
}

// withString sets a member of a JSON object, and leaves every other byte as it is.
func withString(object, name, text string) string {
	if gjson.Get(object, name).Str == text {
		return object
	}
	return withRaw(object, name, string(gjson.AppendJSONString(nil, text)))
}

func withRaw(object, name, value string) string {
	changed, err := sjson.SetRaw(object, name, value)
	if err != nil {
		return object // It is not an object, so it has no member to set.
	}
	return changed
}
