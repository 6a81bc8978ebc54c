package acp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// message turns a prompt's blocks into text and attachments, and lists the links that the agent cannot reach. A link is
// never opened here, outside the sandbox. The agent reads it itself, if it is allowed to.
func (s *session) message(blocks []sdk.ContentBlock) (message spore.Message, unreadable []string, err error) {
	var text strings.Builder
	word := func(word string) {
		if soFar := text.String(); word != "" && soFar != "" && !isSpace(soFar[len(soFar)-1]) && !isSpace(word[0]) {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	attach := func(name string, content []byte) {
		message.Attachments = append(message.Attachments, spore.Attachment{Name: name, Content: bytes.NewReader(content)})
	}
	decode := func(name, data string) {
		content, bad := base64.StdEncoding.DecodeString(data)
		if attach(name, content); bad != nil {
			err = fault.New(fault.Usage, "the data of %s is not base64", name)
		}
	}
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			word(block.Text.Text)
		case block.Image != nil:
			decode("image."+path.Base(block.Image.MimeType), block.Image.Data)
		case block.ResourceLink != nil:
			place, reachable := s.locate(block.ResourceLink.Uri)
			if !reachable {
				unreadable = append(unreadable, code(place))
				place += " (" + plain.Line(block.ResourceLink.Name, 200) + ": only a link, outside the project)"
			}
			word(place)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			resource := block.Resource.Resource.TextResourceContents
			place, _ := s.locate(resource.Uri)
			word(place)
			attach(fileName(resource.Uri), []byte(resource.Text))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			resource := block.Resource.Resource.BlobResourceContents
			place, _ := s.locate(resource.Uri)
			word(place)
			decode(fileName(resource.Uri), resource.Blob)
		default:
			err = fault.New(fault.Usage, "a prompt takes text, images, links and embedded resources, and nothing else")
		}
	}
	if message.Text = text.String(); strings.TrimSpace(message.Text) == "" && len(message.Attachments) == 0 {
		err = cmp.Or(err, error(fault.New(fault.Usage, "the prompt is empty")))
	}
	return message, unreadable, err
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' }

// locate converts a URI to the path or URL that the agent would use.
func (s *session) locate(uri string) (place string, reachable bool) {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return uri, err == nil && (address.Scheme == "https" || address.Scheme == "http")
	}
	place, reachable = rebase(address.Path, s.cwd, s.Dir)
	if !reachable {
		place, reachable = rebase(address.Path, s.Dir, s.Dir)
	}
	if address.Fragment == "" {
		return place, reachable
	}
	if _, err := os.Lstat(place + "#" + address.Fragment); err == nil && reachable { // not every editor escapes a # in a file's name
		return place + "#" + address.Fragment, true
	}
	return place + " (" + selection(address.Fragment) + ")", reachable
}

// selection puts a fragment such as L1:2 or L1-L2 in words, so that it is not taken for part of a path.
func selection(fragment string) string {
	lines := strings.FieldsFunc(fragment, func(r rune) bool { return strings.ContainsRune("L:-", r) })
	switch {
	case len(lines) == 0 || len(lines) > 2 || strings.Trim(strings.Join(lines, ""), "0123456789") != "":
		return "at " + plain.Line(fragment, 200)
	case lines[0] == lines[len(lines)-1]:
		return "line " + lines[0]
	}
	return "lines " + lines[0] + " to " + lines[1]
}

// rebase rewrites a path under the directory from as the same path under to. It reports whether the path is under from.
func rebase(path, from, to string) (string, bool) {
	within, err := filepath.Rel(from, path)
	if err != nil || !filepath.IsLocal(within) {
		return path, false
	}
	return filepath.Join(to, within), true
}

// shown converts a path that the agent used to the path that the editor knows.
func (s *session) shown(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	if s.Project {
		path, _ = rebase(path, s.Dir, s.cwd)
	}
	return path
}

func fileName(uri string) string {
	if address, err := url.Parse(uri); err == nil {
		return path.Base(address.Path)
	}
	return "attachment"
}

// code and block keep a model's or a command's text from being read as Markdown.
func code(text string) string {
	text = plain.Line(text, 4096)
	ticks := fence(text, "`")
	if ticks != "`" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func block(language, text string) string {
	text = plain.Text(text)
	ticks := fence(text, "```")
	return ticks + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + ticks
}

func fence(text, ticks string) string {
	for strings.Contains(text, ticks) {
		ticks += ticks
	}
	return ticks
}
