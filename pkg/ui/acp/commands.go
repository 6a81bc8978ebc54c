package acp

import (
	"context"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// command is a slash command, which spore answers itself, in Markdown.
type command struct {
	name, help, hint string
	// atOnce is set for a command that does not wait for a running turn.
	atOnce bool
	run    func(invocation) (string, error)
}

// invocation is one use of a command.
type invocation struct {
	*view
	ctx      context.Context
	argument string
}

// compactCommand has no run function, because it is carried out as a turn.
const compactCommand = "compact"

func commands() []command {
	const turn = "a turn's number"
	return []command{
		{"diff", "Show what the last turn changed.", turn, false, invocation.diff},
		{"undo", "Undo the last turn's changes.", turn, false, invocation.undo},
		{"redo", "Redo the changes that were undone.", turn, false, invocation.redo},
		{"accept", "Keep the changes that wait for a decision.", "", false, invocation.accept},
		{"reject", "Undo the changes that wait for a decision.", "", false, invocation.reject},
		{"wrap", "Have the running turn answer with what it has.", "", true, invocation.wrap},
		{"new", "Start a conversation with no history.", "", true, invocation.startNew},
		{"resume", "List the project's conversations, or go on with one.", "a conversation's name", true, invocation.resume},
		{compactCommand, "Replace the messages so far by a summary.", "what the summary must keep", false, nil},
	}
}

func (s *session) offerCommands() {
	var offered []sdk.AvailableCommand
	for _, c := range commands() {
		one := sdk.AvailableCommand{Name: c.name, Description: c.help}
		if c.hint != "" {
			one.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.hint}}
		}
		offered = append(offered, one)
	}
	s.update(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}

// findCommand finds a slash command in a prompt. It looks at the last text and at the first, because editors put their
// context before or after what was typed. Any other word after a slash, such as a path, goes to the model.
func findCommand(blocks []sdk.ContentBlock) (found *command, argument string) {
	var texts []string
	for _, block := range blocks {
		if block.Text != nil && strings.TrimSpace(block.Text.Text) != "" {
			texts = append(texts, strings.TrimSpace(block.Text.Text))
		}
	}
	if len(texts) == 0 {
		return nil, ""
	}
	for _, text := range []string{texts[len(texts)-1], texts[0]} {
		word := strings.Fields(plain.Head(text, 200))[0]
		for _, c := range commands() {
			if "/"+c.name == word {
				return &c, strings.TrimSpace(text[len(word):])
			}
		}
	}
	return nil, ""
}

// runCommand runs a slash command. It shows a refusal as a normal answer, because the user only needs to read it.
func (s *session) runCommand(ctx context.Context, c *command, argument string) (err error) {
	v := s.newView()
	if v.host, err = spore.Open(); err != nil {
		return err
	}
	var text string
	if argument != "" && c.hint == "" {
		err = fault.New(fault.Usage, "/%s takes nothing after it", c.name)
	} else {
		text, err = c.run(invocation{v, ctx, argument})
	}
	if err != nil {
		text = code(err.Error())
	}
	v.tell(text)
	return nil
}

func (o invocation) wrap() (string, error) {
	return "The agent has been told to finish.", o.host.Wrap(o.Name, 0)
}
