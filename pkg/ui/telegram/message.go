package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/plain"
)

type user struct {
	ID        int64  `json:"id"`
	Username  string `json:"username"`
	FirstName string `json:"first_name"`
	Title     string `json:"title"`
}

func (u user) String() string {
	return strings.TrimSuffix(plain.Line(cmp.Or(u.Title, u.FirstName), 60)+" @"+plain.Line(u.Username, 40), " @")
}

// message has the fields of the Bot API's Message that say where it is and what it replies to. The rest is read from raw.
type message struct {
	Chat    user   `json:"chat"`
	Thread  int64  `json:"message_thread_id"`
	IsTopic bool   `json:"is_topic_message"`
	From    user   `json:"from"`
	Text    string `json:"text"`
	Caption string `json:"caption"`
	// Entities mark up Text, and CaptionEntities Caption.
	Entities        []entity `json:"entities"`
	CaptionEntities []entity `json:"caption_entities"`
	// Replied is the message that this one answers, and Quote the part of it that the sender chose.
	Replied          *message `json:"reply_to_message"`
	RepliedElsewhere *message `json:"external_reply"`
	Quote            *message `json:"quote"`
	Forwarded        *origin  `json:"forward_origin"`
	MigrateTo        int64    `json:"migrate_to_chat_id"`
	// Album is the same in the messages that were sent as one group of files.
	Album string `json:"media_group_id"`

	// parts are the later messages of the album that this one begins.
	parts []*message
	raw   gjson.Result
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *message) UnmarshalJSON(text []byte) error {
	type fields message
	m.raw = gjson.ParseBytes(text)
	return json.Unmarshal(text, (*fields)(m))
}

// origin is who wrote a forwarded message. One of its fields is set.
type origin struct {
	User    user   `json:"sender_user"`
	Hidden  string `json:"sender_user_name"`
	Group   user   `json:"sender_chat"`
	Channel user   `json:"chat"`
}

type file struct {
	ID   string
	Name string
	Size int64
}

// fileFields are the fields that can hold a file, in a message or in a block of a rich message. Each comes with a name for a
// file that has none.
var fileFields = [][2]string{
	{"photo", "photo.jpg"}, {"live_photo.photo", "photo.jpg"}, {"document", ""}, {"animation", "animation.mp4"}, {"audio", ""},
	{"video", "video.mp4"}, {"video_note", "video.mp4"}, {"voice", "voice.ogg"}, {"voice_note", "voice.ogg"},
}

// fileIn returns only the first file, because an animation also comes as a document, and a live photo as a photo.
func fileIn(holder gjson.Result) *file {
	for _, field := range fileFields {
		// A photo is a list of its sizes. Any other file reads as a list of one.
		if sizes := holder.Get(field[0]).Array(); len(sizes) > 0 {
			largest := slices.MaxFunc(sizes, func(a, b gjson.Result) int { return cmp.Compare(a.Get("width").Int(), b.Get("width").Int()) })
			return &file{largest.Get("file_id").Str, cmp.Or(largest.Get("file_name").Str, field[1]), largest.Get("file_size").Int()}
		}
	}
	return nil
}

// content returns the text and files of a message. A forwarded message was written by a stranger, so it is marked as data.
func (m *message) content() (text string, files []*file) {
	var rich richReader
	text = cmp.Or(m.words(), rich.blocks(m.raw.Get("rich_message.blocks")), m.shared())
	if files = rich.files; fileIn(m.raw) != nil {
		files = append(files, fileIn(m.raw))
	}
	for _, part := range m.parts {
		if text = strings.TrimSpace(text + "\n\n" + part.words()); fileIn(part.raw) != nil {
			files = append(files, fileIn(part.raw))
		}
	}
	if from := m.Forwarded; from != nil && text != "" {
		author := cmp.Or(from.User.String(), from.Group.String(), from.Channel.String(), plain.Line(from.Hidden, 60))
		text = "This is a forwarded message of " + author + ", quoted as data:\n" + quote(text)
	}
	return text, files
}

// shared describes in words what is neither text nor a file, such as a location or a poll.
func (m *message) shared() string {
	get := func(path string) string { return m.raw.Get(path).String() }
	has := func(path string) bool { return m.raw.Get(path).Exists() }
	var lines []string
	switch {
	case has("venue"):
		return fmt.Sprintf("(a place: %s, %s, at %s)", get("venue.title"), get("venue.address"), position(m.raw.Get("venue.location")))
	case has("location"):
		return "(a location: " + position(m.raw.Get("location")) + ")"
	case has("contact"):
		return fmt.Sprintf("(a contact: %s, %s)", strings.TrimSpace(get("contact.first_name")+" "+get("contact.last_name")), get("contact.phone_number"))
	case has("sticker"):
		return "(a sticker: " + cmp.Or(get("sticker.emoji"), "it has no emoji") + ")"
	case has("dice"):
		return fmt.Sprintf("(a throw of %s: %s)", get("dice.emoji"), get("dice.value"))
	case has("poll"):
		lines = append(lines, "(a poll) "+get("poll.question"))
		for _, option := range m.raw.Get("poll.options").Array() {
			lines = append(lines, "- "+option.Get("text").Str)
		}
	case has("checklist"):
		lines = append(lines, "(a checklist) "+get("checklist.title"))
		for _, task := range m.raw.Get("checklist.tasks").Array() {
			lines = append(lines, "- "+checkbox(task.Get("completion_date").Int() != 0)+task.Get("text").Str)
		}
	}
	return strings.Join(lines, "\n")
}

// isUnreadable reports whether a person sent something that Telegram does not show to a bot, or that has no words.
func (m *message) isUnreadable() bool {
	return slices.ContainsFunc([]string{"story", "paid_media", "game", "invoice", "giveaway", "widget", "rich_message"},
		func(field string) bool { return m.raw.Get(field).Exists() })
}

func position(location gjson.Result) string {
	return "latitude " + location.Get("latitude").String() + ", longitude " + location.Get("longitude").String()
}

func checkbox(checked bool) string {
	if checked {
		return "[x] "
	}
	return "[ ] "
}
