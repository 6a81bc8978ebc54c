package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/runner/plan"
)

// ItemPlan is what all the items of a precursor with no tools are given. Making one starts no turn.
type ItemPlan struct {
	*plan.Plan
	Prompt protocol.Prompt
	// Schema is nil if the answer is free text.
	Schema *inspection.Schema
	// Before and After are the notes on either side of each item's message.
	Before, After []message.Message
}

// PlanItems plans for a definition whose model is set. The text of the schema may be empty.
func PlanItems(ctx context.Context, settings *config.Config, def *definition.Definition, schema string) (*ItemPlan, error) {
	talker := *def
	talker.Tools, talker.Reach = nil, definition.Reach{} // nothing runs, so nothing can use the network
	made, err := plan.Make(plan.Request{Settings: settings, Definition: &talker, Cell: &plan.Cell{Parent: &plan.Plan{Def: &talker}}})
	if err != nil {
		return nil, err
	}
	p := &ItemPlan{Plan: made, Prompt: protocol.Prompt{System: strings.Join(made.System, "\n\n"), KeepMedia: true}}
	p.Prompt.CacheKey, _ = promptHash(p.Prompt)
	p.Before = []message.Message{note("It is " + time.Now().Format("Monday 2006-01-02") + ".")}
	if schema != "" {
		if p.Schema, err = inspection.Compile(ctx, "the schema", []byte(schema)); err != nil {
			return nil, err
		}
		p.Prompt.Schema, p.After = p.Schema.Text, []message.Message{schemaDemand(p.Schema)}
	}
	return p, nil
}

// Message builds an item's message from a text and the whole of each file. It fails if the model cannot be shown one of them.
func (p *ItemPlan) Message(ctx context.Context, text string, files []attach.File) (message.Message, error) {
	shown := message.Message{Role: message.User, Text: text}
	for _, file := range files {
		name := filepath.Base(cmp.Or(file.Name, file.Path))
		if err := p.show(ctx, &shown, name, file.Path); err != nil {
			return shown, fault.New(fault.Usage, "the model cannot be shown %s, and the precursor has no tool to read it with: %s", name, fault.From(err, fault.Usage).Message).
				Hint("attach UTF-8 text of at most %s, or a PDF or image within the images limit, or give it tools", units.FormatSize(maxPrompt))
		}
	}
	if shown.Text = strings.TrimLeft(shown.Text, "\n"); strings.TrimSpace(shown.Text) == "" {
		return shown, fault.New(fault.Usage, "its prompt is empty")
	}
	return shown, nil
}

func (p *ItemPlan) show(ctx context.Context, to *message.Message, name, path string) error {
	data, err := textfile.Read(path, message.MaxMediaBytes)
	if err != nil {
		return err
	}
	to.Text += fmt.Sprintf("\n\n%sAttached, as data: %q (%d bytes)", notePrefix, name, len(data))
	media := message.Media{Name: name, MIME: message.MediaType(data[:min(len(data), 12)]), Data: data}
	switch limit := p.Def.Images; {
	case media.MIME == "" && len(data) > maxPrompt:
		return textfile.TooLarge("it", maxPrompt)
	case media.MIME == "" && len(data) == 0 && namedAsMedia(name):
		return fault.New(fault.Usage, "it is empty")
	case media.MIME == "":
		text, err := textfile.Text(fault.Usage, name, data)
		to.Text += fenced(text)
		return err
	case limit.Count > 0 && (len(to.Media) == limit.Count || int64(len(data)) > limit.Bytes):
		return fault.New(fault.Usage, "it is past the precursor's limit of images")
	case media.MIME != message.PDF:
		fitted, err := inspection.Fit(ctx, data)
		if err != nil {
			return err
		}
		if len(fitted.Data) > 0 {
			media.MIME, media.Data = fitted.MIME, fitted.Data
		}
	}
	to.Media = append(to.Media, media)
	return nil
}
