package markup

import (
	"encoding/json"
	"html"
	"math"
	"regexp"
	"strings"
)

// invisible is a zero-width space. It breaks up markup that a service has no way to escape.
const invisible = "\u200b"

var fenced = map[Block][2]string{Preformatted: {"```\n", "```\n"}}

// The dialects. Each limit is a little under the one that the service documents.
var (
	Slack = Dialect{Limit: 3900, Size: Units, Around: fenced, Line: marks{
		bold: "*", italic: "_", quote: "> ", prose: escapeSlack, code: escapeSlack,
		link: func(url string) string { return "<" + escapeSlack(url) + ">" },
	}.line}
	Discord = Dialect{Limit: 2000, Size: Units, Around: fenced, Line: marks{
		bold: "**", italic: "*", quote: "> ", prose: escapeMarkdown, code: same,
		link: func(url string) string { return "<" + url + ">" },
	}.line}
	// Mattermost also pings a group by its name, so there every mention in prose is broken up.
	Mattermost = Dialect{Limit: 16000, Size: Units, Around: fenced, Line: marks{
		bold: "**", italic: "*", quote: "> ", code: breakTags, link: same,
		prose: func(text string) string {
			return mention.ReplaceAllString(escapeMarkdown(breakTags(text)), "$0"+invisible)
		},
	}.line}
	GoogleChat = Dialect{Limit: 4000, Size: Units, Around: fenced, Line: marks{
		bold: "*", italic: "_", quote: "> ", prose: breakTags, code: breakTags, link: same,
	}.line}
	Ntfy = Dialect{Limit: 4000, Size: Bytes, Line: func(line Line) string {
		return map[Block]string{Quote: "> "}[line.Block] + line.Plain() + "\n"
	}}
	Telegram = Dialect{Limit: 4096, Size: Units, Line: func(line Line) string { return htmlLine(line, false) + "\n" },
		Around: map[Block][2]string{Preformatted: {"<pre>", "</pre>"}, Quote: {"<blockquote>", "</blockquote>"}}}
	// Matrix limits the whole event to 65,536 bytes, and the event contains the plain text too.
	Matrix = Dialect{Limit: 28000, Size: JSONBytes, Line: webLine, Around: webBlocks}
	Email  = Dialect{Limit: math.MaxInt, Size: Bytes, Line: webLine, Around: webBlocks}
	// Teams produces the elements of an Adaptive Card, each with a comma after it.
	Teams = Dialect{Limit: 20000, Size: Bytes, Line: cardLine}
)

var (
	mention = regexp.MustCompile(`(^|[^a-zA-Z0-9])@+`)
	// tag matches the start of a mention, or of a link with its own text, in Slack, Mattermost, Teams and Google Chat.
	tag      = regexp.MustCompile(`(?i)<(?:[!@#]|users/|at>|chat-|[^<>\s|]+\|)`)
	wordsAt  = regexp.MustCompile(`[a-zA-Z0-9]*@[a-zA-Z0-9]+`)
	markedUp = regexp.MustCompile("[\\\\*_~|`<>#\\[\\]&$]|^[-+=]")

	escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	escapeURL   = strings.NewReplacer("<", "%3C", ">", "%3E", "|", "%7C", "`", "%60", "[", "%5B", "]", "%5D").Replace
)

func same(text string) string { return text }

func escapeMarkdown(text string) string { return markedUp.ReplaceAllString(text, `\$0`) }

func breakTags(text string) string {
	return tag.ReplaceAllStringFunc(text, func(found string) string { return "<" + invisible + found[1:] })
}

// Hush breaks up the words that ping everyone in a channel.
func Hush(text string) string { return replaceChannelPings(text, "@"+invisible) }

func replaceChannelPings(text, with string) string {
	return wordsAt.ReplaceAllStringFunc(text, func(word string) string {
		switch strings.ToLower(word) {
		case "@all", "@channel", "@everyone", "@here", "@room":
			return with + word[1:]
		}
		return word
	})
}

// marks is a syntax that puts marks around words, as Markdown does.
type marks struct {
	bold, italic, quote string
	// These escape the three kinds of text.
	prose, code, link func(string) string
}

func (m marks) line(line Line) string {
	if line.Block == Preformatted {
		return Hush(strings.ReplaceAll(m.code(line.Plain()), "``", "`"+invisible+"`"+invisible)) + "\n"
	}
	var text strings.Builder
	if line.Block == Quote {
		text.WriteString(m.quote)
	}
	for _, span := range line.Spans {
		text.WriteString(m.span(span))
	}
	return Hush(text.String()) + "\n"
}

func (m marks) span(span Span) string {
	switch {
	case span.Style == Link:
		return m.link(replaceChannelPings(escapeURL(span.Text), "%40"))
	case span.Style == Code && !strings.Contains(span.Text, "`"):
		return "`" + m.code(span.Text) + "`"
	}
	// A mark works only if it touches its words.
	words := strings.TrimSpace(span.Text)
	before, after, _ := strings.Cut(span.Text, words)
	if words == "" {
		return span.Text
	}
	if words = m.prose(words); span.Style&Italic != 0 {
		words = m.italic + words + m.italic
	}
	if span.Style&Bold != 0 {
		words = m.bold + words + m.bold
	}
	return before + words + after
}

var webBlocks = map[Block][2]string{Preformatted: {"<pre><code>", "</code></pre>"}, Quote: {"<blockquote>", "</blockquote>"}}

func webLine(line Line) string {
	if line.Block == Preformatted {
		return htmlLine(line, true) + "\n"
	}
	return htmlLine(line, true) + "<br/>\n"
}

func htmlLine(line Line, anchors bool) string {
	var all strings.Builder
	for _, span := range line.Spans {
		text := html.EscapeString(span.Text)
		if span.Style == Link && anchors {
			text = `<a href="` + text + `">` + text + "</a>"
		}
		for i, name := range []string{"b", "i", "code"} {
			if span.Style&(Bold<<i) != 0 {
				text = "<" + name + ">" + text + "</" + name + ">"
			}
		}
		all.WriteString(text)
	}
	return all.String()
}

// cardLine writes a line as TextRun elements, in which Teams interprets no Markdown.
func cardLine(line Line) string {
	type fields = map[string]any
	runs := []fields{}
	for _, span := range line.Spans {
		run := fields{"type": "TextRun", "text": breakTags(span.Text)}
		if span.Style&Bold != 0 {
			run["weight"] = "Bolder"
		}
		if span.Style&Italic != 0 || line.Block == Quote {
			run["italic"] = true
		}
		if span.Style == Code || line.Block == Preformatted {
			run["fontType"], run["text"] = "Monospace", strings.ReplaceAll(breakTags(span.Text), "  ", "\u00a0\u00a0")
		}
		if span.Style == Link {
			run["selectAction"] = fields{"type": "Action.OpenUrl", "url": span.Text}
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		runs = append(runs, fields{"type": "TextRun", "text": "\u00a0"})
	}
	text, _ := json.Marshal(fields{"type": "RichTextBlock", "spacing": "None", "inlines": runs})
	return string(text) + ","
}
