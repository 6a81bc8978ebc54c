package telegram

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// richReader turns a RichMessage into Markdown. It keeps the words of a block or text whose kind it does not know.
type richReader struct{ files []*file }

func (r *richReader) blocks(list gjson.Result) string {
	var parts []string
	for _, block := range list.Array() {
		parts = append(parts, r.block(block))
	}
	return paragraphs(parts...)
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func (r *richReader) block(block gjson.Result) string {
	if attached := fileIn(block); attached != nil {
		r.files = append(r.files, attached)
	}
	text := paragraphs(richText(block.Get("summary")), richText(block.Get("text")), r.blocks(block.Get("blocks")), richText(block.Get("credit")))
	switch block.Get("type").Str {
	case "heading":
		text = strings.Repeat("#", int(min(max(block.Get("size").Int(), 1), 6))) + " " + text
	case "pre":
		text = "```" + block.Get("language").Str + "\n" + text + "\n```"
	case "blockquote", "expandable_blockquote", "pullquote":
		text = quote(text)
	case "divider":
		text = "---"
	case "mathematical_expression":
		text = "$$" + block.Get("expression").Str + "$$"
	case "map":
		text = "(a location: " + position(block.Get("location")) + ")"
	case "list":
		text = r.list(block.Get("items"))
	case "table":
		text = richTable(block.Get("cells"))
	case "buttons":
		for _, button := range block.Get("buttons").Array() {
			text = paragraphs(text, richText(button))
		}
	}
	return paragraphs(text, richText(block.Get("caption")), richText(block.Get("caption.credit")))
}

func (r *richReader) list(items gjson.Result) string {
	var lines []string
	for _, item := range items.Array() {
		marker := cmp.Or(item.Get("label").Str, "-") + " "
		if item.Get("has_checkbox").Bool() {
			marker += checkbox(item.Get("is_checked").Bool())
		}
		lines = append(lines, marker+strings.ReplaceAll(r.blocks(item.Get("blocks")), "\n", "\n  "))
	}
	return strings.Join(lines, "\n")
}

func richTable(rows gjson.Result) string {
	var lines []string
	for n, row := range rows.Array() {
		line := "|"
		for _, cell := range row.Array() {
			line += " " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(richText(cell.Get("text"))) + " |"
			line += strings.Repeat(" |", int(min(max(cell.Get("colspan").Int()-1, 0), 100)))
		}
		if lines = append(lines, line); n == 0 {
			lines = append(lines, "|"+strings.Repeat("---|", strings.Count(line, " |")))
		}
	}
	return strings.Join(lines, "\n")
}

var richMarks = map[string]string{"bold": "**", "italic": "*", "strikethrough": "~~", "code": "`"}

// richText reads a RichText: a string, a list of them, or an object around one.
func richText(node gjson.Result) string {
	if node.IsArray() {
		var all strings.Builder
		for _, part := range node.Array() {
			all.WriteString(richText(part))
		}
		return all.String()
	}
	if !node.IsObject() {
		return node.Str
	}
	text := richText(node.Get("text")) + richText(node.Get("button")) + node.Get("alternative_text").Str
	switch kind, url := node.Get("type").Str, node.Get("url").Str; {
	case url != "" && url != text:
		return text + " (" + url + ")"
	case kind == "mathematical_expression":
		return "$" + node.Get("expression").Str + "$"
	case kind == "superscript":
		return "^" + text
	case kind == "subscript":
		return "_" + text
	default:
		return richMarks[kind] + text + richMarks[kind]
	}
}
