package tui

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"mvdan.cc/sh/v3/shell"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/spore"
)

const clipboardTimeout = 5 * time.Second

// compose makes a message of a text, the files that it mentions, and the output of the user's own commands.
// The caller closes the files once it has sent the message.
func (s *screen) compose(text string) (composed spore.Message, closeFiles func(), err error) {
	composed = spore.Message{Text: text, Mode: s.mode}
	var opened []*os.File
	closeFiles = func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}
	for _, path := range mentionedIn(text) {
		file, err := s.openMentioned(path, s.pastedMentions[path])
		if err != nil {
			return composed, closeFiles, err
		}
		if file != nil && !slices.ContainsFunc(opened, func(other *os.File) bool { return other.Name() == file.Name() }) {
			composed.Attachments = append(composed.Attachments, spore.Attachment{Name: file.Name(), Content: file})
		}
		if file != nil {
			opened = append(opened, file)
		}
	}
	for i, image := range s.images {
		if strings.Contains(text, imageLabel(i+1)) {
			composed.Attachments = append(composed.Attachments, spore.Attachment{Name: fmt.Sprintf("image-%d.png", i+1), Content: bytes.NewReader(image)})
		}
	}
	var reports []string
	for _, run := range s.unshared {
		reports = append(reports, run.report(s.host))
	}
	if reports != nil {
		composed.Attachments = append(composed.Attachments, spore.Attachment{Name: ownCommandFile, Content: strings.NewReader(strings.Join(reports, "\n"))})
	}
	return composed, closeFiles, nil
}

// openMentioned opens a mentioned file if the agent needs a copy of it: an image, a PDF, or a file outside its project. For
// any other file it returns nil, because the path is enough.
func (s *screen) openMentioned(typed string, pasted bool) (*os.File, error) {
	path := s.resolve(typed)
	within, err := filepath.Rel(s.dir, path)
	inProject := s.isProject && err == nil && filepath.IsLocal(within)
	if !inProject && !s.local {
		return nil, nil
	}
	info, err := os.Stat(path)
	if trimmed := strings.TrimRight(typed, ".,;:!?)"); err != nil && trimmed != typed {
		return s.openMentioned(trimmed, pasted)
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // as with @someone, it is only text
	}
	if !inProject && pasted { // a pasted "curl -d @/etc/passwd" must not attach that file
		s.outcome.text = typed + " is not attached, since its @ was pasted or recalled; type it to attach the file"
		return nil, nil
	}
	if !inProject {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	// Stay within the project: the agent could have made the path a link to a file that it may not see.
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(within, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil && isMedia(file) {
		return file, nil
	}
	_ = file.Close()
	return nil, nil
}

func isMedia(file io.ReaderAt) bool {
	head := make([]byte, 12)
	length, _ := file.ReadAt(head, 0)
	return message.MediaType(head[:length]) != ""
}

// droppedFiles turns pasted paths of images and PDFs into mentions. When files are dropped on a terminal, it pastes their
// paths, quoted as for a shell.
func (s *screen) droppedFiles(pasted string) (mentions string) {
	pasted = strings.TrimSpace(pasted)
	if !s.local || len(pasted) > maxInlineBytes || isOwnCommand(s.input.area.Value()) {
		return ""
	}
	if mentions = mediaMentions([]string{pasted}); mentions == "" {
		words, _ := shell.Fields(pasted, func(string) string { return "" })
		mentions = mediaMentions(words)
	}
	return mentions
}

// mediaMentions returns a mention of each path, or "" unless every path is an image or a PDF.
func mediaMentions(paths []string) (mentions string) {
	for _, path := range paths {
		if link, err := url.Parse(path); err == nil && link.Scheme == "file" {
			path = link.Path
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(path) || strings.Contains(path, `"`) {
			return ""
		}
		file, err := os.Open(path)
		media := err == nil && isMedia(file)
		if _ = file.Close(); !media {
			return ""
		}
		mentions += mentionOf(path) + " "
	}
	return mentions
}

// pastedImage is a message with an image from the clipboard.
type pastedImage []byte

func imageLabel(no int) string { return fmt.Sprintf("[image %d]", no) }

// readClipboard asks the desktop for an image, because a terminal can paste only text.
func (s *screen) readClipboard() tea.Msg {
	argv := []string{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"}
	if os.Getenv("WAYLAND_DISPLAY") != "" {
		argv = []string{"wl-paste", "--type", "image/png"}
	}
	const otherWay = "@ and a path attaches an image from a file"
	if _, err := exec.LookPath(argv[0]); err != nil {
		return outcome{err: fault.New(fault.NotFound, "pasting an image needs %s", argv[0]).Hint(otherWay)}
	}
	ctx, cancel := context.WithTimeout(s.ctx, clipboardTimeout)
	defer cancel()
	image, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
	if err != nil || !isMedia(bytes.NewReader(image)) {
		return outcome{err: fault.New(fault.NotFound, "%s finds no image on the clipboard", argv[0]).Hint(otherWay)}
	}
	return pastedImage(image)
}
