package acp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// command is a prompt that spore answers itself, with Markdown.
type command struct {
	name, help, hint string
	run              func(order) (string, error)
}

// order is one use of a command.
type order struct {
	*view
	ctx      context.Context
	argument string
}

func commands() []command {
	const turn = "a turn's number"
	return []command{
		{"diff", "Show what the last turn changed.", turn, order.diff},
		{"undo", "Take back the last turn's changes.", turn, order.undo},
		{"redo", "Make the changes that were undone again.", turn, order.redo},
		{"accept", "Keep the changes that wait for a decision.", "", order.accept},
		{"reject", "Take back the changes that wait for a decision.", "", order.reject},
		{"wrap", "Have the running turn answer with what it has.", "", order.wrap},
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

// findCommand leaves any other word after a slash, such as a path, to the model.
func findCommand(message spore.Message) (found *command, argument string) {
	words, all := strings.Fields(plain.Head(message.Text, 200)), commands()
	if len(words) == 0 {
		return nil, ""
	}
	at := slices.IndexFunc(all, func(c command) bool { return "/"+c.name == words[0] })
	if at < 0 {
		return nil, ""
	}
	return &all[at], strings.Join(words[1:], " ")
}

// runCommand shows a refusal as an answer, since the user only needs to read it.
func (s *session) runCommand(ctx context.Context, c *command, argument string) (err error) {
	v := s.newView()
	if v.host, err = spore.Open(); err != nil {
		return err
	}
	var text string
	if argument != "" && c.hint == "" {
		err = fault.New(fault.Usage, "/%s takes nothing after it", c.name)
	} else {
		text, err = c.run(order{v, ctx, argument})
	}
	if err != nil {
		text = code(err.Error())
	}
	v.tell(text)
	return nil
}

func (o order) wrap() (string, error) {
	return "The agent has been told to finish.", o.host.Wrap(o.Name, 0)
}
