package deliver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/operate/deliver/markup"
	"github.com/spore/spore/pkg/record/workspace"
)

// maxMessages is the most messages that one answer is split into. For a longer answer, the start is sent as text and the
// whole as a file.
const maxMessages = 10

// File is a file that is sent with an answer.
type File struct {
	Name    string
	Content *io.SectionReader
}

// Chat sends an answer to a chat service, as a series of messages and files. Its functions mark their errors as a Sender
// does.
type Chat struct {
	Dialect markup.Dialect
	// Titled puts the sender's name above an answer, for a channel that several spores may share.
	Titled bool
	Say    func(context.Context, markup.Message) error
	// Upload is nil if the place takes no files.
	Upload  func(context.Context, File) error
	MaxFile int64
}

// Send sends the messages and files that earlier attempts have not sent. The series is the same at every attempt, because it
// depends only on the record.
func (c Chat) Send(ctx context.Context, p *Parcel) (err error) {
	pieces := c.pieces(p)
	for p.Parts < len(pieces) && err == nil {
		if err = pieces[p.Parts](ctx); err == nil {
			err = p.Sent(p.Parts + 1)
		}
	}
	return err
}

func (c Chat) pieces(p *Parcel) (pieces []func(context.Context) error) {
	lines := markup.Parse(p.Text)
	if c.Titled && p.IsAnswer() {
		lines = append([]markup.Line{{Spans: []markup.Span{{Text: p.Sender(), Style: markup.Bold}}}}, lines...)
	}
	messages := c.Dialect.Render(lines)
	long := len(messages) > maxMessages
	if long && c.Upload != nil {
		messages = messages[:1]
	}
	for _, message := range messages[:min(len(messages), maxMessages)] {
		pieces = append(pieces, func(ctx context.Context) error { return c.Say(ctx, message) })
	}
	if long {
		pieces = append(pieces, func(ctx context.Context) error { return c.sendWhole(ctx, p) })
	}
	if c.Upload == nil && len(p.Turn.Deliverables) > 0 {
		return append(pieces, func(ctx context.Context) error { return c.note(ctx, p.listFiles()) })
	}
	for _, file := range p.Turn.Deliverables {
		pieces = append(pieces, func(ctx context.Context) error { return c.sendFile(ctx, p, file.Path) })
	}
	if leftOut := p.LeftOut(); leftOut != "" {
		pieces = append(pieces, func(ctx context.Context) error { return c.note(ctx, leftOut) })
	}
	return pieces
}

func (c Chat) note(ctx context.Context, text string) error {
	return c.Say(ctx, c.Dialect.Render(markup.Literal(text))[0])
}

func (c Chat) sendWhole(ctx context.Context, p *Parcel) error {
	if size := int64(len(p.Text)); c.Upload != nil && size <= c.MaxFile {
		if err := c.Upload(ctx, File{"answer.md", io.NewSectionReader(strings.NewReader(p.Text), 0, size)}); !IsPermanent(err) {
			return err
		}
	}
	return c.note(ctx, "The answer is too long to show here. spore log "+p.Workspace.Name+" has all of it.")
}

// sendFile uploads a file. If the file can never be sent, it sends a note that says why.
func (c Chat) sendFile(ctx context.Context, p *Parcel, path string) error {
	err := p.WithFile(path, c.MaxFile, func(file File) error { return c.Upload(ctx, file) })
	if IsPermanent(err) {
		return c.note(ctx, NotSent(path, err))
	}
	return err
}

// NotSent returns the note that is sent in place of a file.
func NotSent(path string, why error) string {
	return plain.Line(fmt.Sprintf("%.300s was not sent: %v.", path, why), 800)
}

func (p *Parcel) listFiles() string {
	var paths []string
	for _, file := range p.Turn.Deliverables {
		paths = append(paths, file.Path)
	}
	return plain.Line(fmt.Sprintf("Files cannot be sent here. The workspace of %s has %s for you: %s", p.Workspace.Shared().Name,
		short.Plural(int64(len(paths)+p.Turn.MoreDeliverables), "file"), strings.Join(paths, ", ")), 900)
}

// WithFile opens one of the files that the turn delivered, and calls use with it. If the file can never be sent, the error
// is Permanent. No link is followed, because the agent may have replaced the file since its turn.
func (p *Parcel) WithFile(path string, limit int64, use func(File) error) error {
	file, info, err := beneath.OpenFile(p.Workspace.Path(workspace.Data), strings.TrimPrefix(path, workspace.Data+"/"), os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return Permanent(errors.New("it is no longer a regular file that can be read"))
	}
	defer file.Close()
	switch size := info.Size(); {
	case size == 0:
		return Permanent(errors.New("it is empty"))
	case size > limit:
		return Permanent(fmt.Errorf("a file of more than %d MB cannot be sent", limit>>20))
	}
	return use(File{plain.Line(filepath.Base(path), 255), io.NewSectionReader(file, 0, info.Size())})
}
