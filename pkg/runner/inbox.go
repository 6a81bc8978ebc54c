package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

const (
	// maxInlineFile is the largest text attachment that the model sees without reading it.
	maxInlineFile = 16 << 10
	// spillEdge is how many characters the model sees of each end of a message that is too long. The whole message goes to a file.
	spillEdge = 2000
)

// readInbox returns the waiting messages that may share the turn, as many as the context has room for.
func (t *turn) readInbox() (news input, err error) {
	r := t.root
	room := int64(guestRoom)
	if r.def.Agent == "" {
		room = r.contextLimit() / 2
	}
	like := record.Message{Origin: t.origin, Terms: t.sent, ReplyTo: t.replyTo}
	first, fits := t.taken == t.row.InboxFrom, record.Message.Steers
	if first {
		fits = record.Message.Joins
	}
	if err := t.releaseOwnJobNews(like); err != nil {
		return news, err
	}
	var messages []record.Message
	var controls []record.Control
	err = t.rec.Read(func(tx record.Tx) {
		controls = tx.Controls(t.row)
		for after, left := t.taken, room; left > 0; after++ {
			m, found := tx.MessageAfter(after)
			if !found || !fits(m, like) {
				break
			}
			messages = append(messages, m)
			left -= message.Tokens(m.Text) + 1
		}
	})
	// Orders are obeyed before the messages are taken. So a stop leaves later messages to the next turn.
	t.obey(controls)
	if err != nil || len(messages) == 0 || r.ended() {
		return news, err
	}

	if first {
		news.entries = append(news.entries, newNote(r.situation()))
	}
	intake := intake{run: r, dir: t.ws.Dir, room: room, images: r.def.Images.Count, imageBytes: r.def.Images.Bytes}
	for _, m := range messages {
		intake.whole = m.Origin == record.Spawned && !r.canReadFiles()
		said, err := intake.present(m)
		if err != nil {
			return input{}, err
		}
		news.entries = append(news.entries, said...)
		t.awaited = t.awaited || !m.Origin.Automatic()
	}
	news.inboxNo = messages[len(messages)-1].InboxNo
	return news, nil
}

// takeUpTo records that the messages up to a number have been added to the conversation.
func (t *turn) takeUpTo(tx record.Tx, inboxNo int64) {
	interjects := t.taken != t.row.InboxFrom
	t.taken = inboxNo
	t.takingUnsynced.Store(true)
	tx.Take(t.root.Run, inboxNo)
	if interjects {
		tx.Emit(t.root.Run, event.Interject{Round: t.root.budget.round()})
	}
}

// syncTaking puts on disk that the turn has taken its messages. It must return before the agent acts on them. Otherwise a power
// cut would leave them waiting, and the next turn would do their work again. If it fails, the turn ends.
func (t *turn) syncTaking() {
	t.syncing.Lock()
	defer t.syncing.Unlock()
	if t.takingUnsynced.Swap(false) {
		t.root.fail(t.rec.Sync(), fault.Internal)
	}
}

// releaseOwnJobNews moves the delayed messages of this turn's own jobs to the inbox. It reads first, since a write would cost
// every round a commit.
func (t *turn) releaseOwnJobNews(like record.Message) error {
	if t.root.def.Jobs.Count == 0 || t.root.ended() {
		return nil
	}
	var due time.Time
	if err := t.rec.Read(func(tx record.Tx) { due = tx.NextRelease() }); err != nil || due.IsZero() || due.After(time.Now()) {
		return err
	}
	return t.rec.Write(func(tx record.Tx) { tx.ReleaseOwnJobNews(t.row.TurnNo, like) })
}

func (r *run) canReadFiles() bool {
	return r.def.RunsCommands() || slices.Contains(r.def.Tools, toolspec.Read)
}

// intake turns messages into what the model sees, within a budget of tokens and images.
type intake struct {
	run        *run
	dir        string
	room       int64
	images     int
	imageBytes int64
	// whole is set for a sub-agent with no tool to read files. It must be shown everything, or be refused.
	whole bool
}

func (in *intake) present(m record.Message) (said []newEntry, err error) {
	if m.Origin != record.Person && m.Origin != record.Spawned {
		from := strings.TrimSpace(fmt.Sprintf("%s %s", m.Origin, plain.Line(m.Source, 100)))
		said = append(said, newNote("The next message is from: "+from+"."))
	}
	shown := message.Message{Role: message.User, Text: m.Text}
	if !in.whole && message.Tokens(m.Text) > in.room && len(m.Text) > 3*spillEdge {
		path := m.LongTextPath()
		if err := createIn(in.dir, path, m.Text); err != nil {
			return nil, err
		}
		shown.Text = fmt.Sprintf("%s\n%sThe middle is left out. The whole message, %d bytes, is in %s.\n%s",
			plain.Head(m.Text, spillEdge), notePrefix, len(m.Text), filepath.Join(in.dir, path), plain.Tail(m.Text, spillEdge))
		in.run.leaveOut("the middle of the message", "it is too long for the context, so the model is only told where the whole message is: "+path)
	}
	in.room -= message.Tokens(shown.Text)
	for _, file := range m.Files {
		if !in.attach(&shown, file) && in.whole {
			return nil, fault.New(fault.Usage, "the model cannot be shown %s, and the precursor has no tool to read it with", filepath.Base(file.Path)).
				Hint("attach UTF-8 text of at most %s, or a PDF or image within the images limit, or give it tools", units.FormatSize(maxPrompt))
		}
	}
	shown.Text = strings.TrimLeft(shown.Text, "\n")
	return append(said, newMessage(shown)), nil
}

// attach names a file, and adds its content if it is a short text or media that the definition allows.
func (in *intake) attach(to *message.Message, file event.File) (shown bool) {
	to.Text += fmt.Sprintf("\n\n%sAttached, as data: %q (%d bytes)", notePrefix, filepath.Join(in.dir, file.Path), file.Bytes)
	if file.MIME != "" {
		data, err := textfile.ReadIn(in.dir, file.Path, min(in.imageBytes, message.MaxMediaBytes))
		if err != nil || in.images == 0 {
			to.Text += ", not shown: it is past the definition's `images` limit."
			in.run.leaveOut(filepath.Base(file.Path), "it is past the definition's limit of images")
			return false
		}
		in.images--
		kept, notes := in.run.fitImages([]message.Media{{Name: filepath.Base(file.Path), MIME: file.MIME, Data: data}})
		to.Media, to.Text = append(to.Media, kept...), to.Text+notes
		return len(kept) > 0
	}
	if file.Bytes == 0 && namedAsMedia(file.Path) {
		in.run.leaveOut(filepath.Base(file.Path), "it is empty")
		return false
	}
	limit := int64(maxInlineFile)
	if in.whole {
		limit = maxPrompt
	}
	data, err := textfile.ReadIn(in.dir, file.Path, limit)
	text := strings.TrimPrefix(string(data), "\ufeff")
	if err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) || !in.whole && message.Tokens(text) > in.room {
		to.Text += ". Read it if you need it."
		if namedAsMedia(file.Path) {
			in.run.leaveOut(filepath.Base(file.Path), "its content is not PNG, JPEG, GIF, WebP, BMP, TIFF or PDF, so the model gets only its path")
		} else if !in.whole && !in.run.canReadFiles() {
			in.run.leaveOut(filepath.Base(file.Path), "it is not a short text, and the agent has no tool to read it with")
		}
		return false
	}
	in.room -= message.Tokens(text)
	to.Text += fenced(text)
	return true
}

// fenced puts text in a code fence that the text does not contain. So the text cannot be taken for the sender's words.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fmt.Sprintf(":\n%s\n%s\n%s", fence, strings.TrimRight(text, "\r\n"), fence)
}
