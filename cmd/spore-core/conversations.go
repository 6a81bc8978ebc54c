package main

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("conversations", reading, "List a spore's conversations, the latest first.", &conversationsVerb{})
	register("compact", talking, "Replace a conversation's messages by a summary, to make later turns cheaper.", &compactVerb{})
}

// conversationFlags choose where a message goes.
type conversationFlags struct {
	New          bool    `xor:"conversation" help:"Start a conversation with no history, and print its name on stderr."`
	Conversation *string `xor:"conversation" short:"c" placeholder:"NAME" help:"Send the message to this conversation, and start it if it is new."`
	Model        string  `placeholder:"PROVIDER/ID" help:"One of the spore's models, for this conversation from now on."`
	Effort       string  `placeholder:"LEVEL" help:"How hard the model thinks, in this conversation from now on."`
}

// choose finds or starts the conversation, and gives it the model and the effort.
func (f conversationFlags) choose(host *spore.Host, ws workspace.Workspace) (chosen spore.Conversation, err error) {
	options := spore.ConversationOptions{Model: f.Model, Effort: f.Effort}
	switch chosen.Name = ws.Name; {
	case f.New:
		chosen, err = host.NewConversation(ws.Name, options)
	case f.Conversation != nil && *f.Conversation == "":
		err = fault.New(fault.Usage, "--conversation is empty").Hint("give a name, or leave the flag out")
	case f.Conversation != nil:
		chosen, err = host.OpenConversation(ws.Name, strings.TrimPrefix(*f.Conversation, ws.Lead().Name+"@"), options)
	}
	if err != nil || chosen.Made {
		return chosen, err
	}
	if f.Model != "" && chosen.Name == ws.Lead().Name {
		return chosen, fault.New(fault.Usage, "the main conversation runs on the definition's model").
			Hint("add --new or --conversation, or switch it with spore model %s %s", chosen.Name, f.Model)
	}
	if f.Effort != "" {
		err = spore.CheckEffort(f.Effort) // check first, so that a bad effort leaves the model unchanged too
	}
	if err == nil && f.Model != "" {
		_, err = host.SetModel(chosen.Name, f.Model)
	}
	if err == nil && f.Effort != "" {
		err = host.SetEffort(chosen.Name, f.Effort)
	}
	return chosen, err
}

type conversationsVerb struct {
	Name string `arg:"" default:"." help:"The spore."`
}

func (v *conversationsVerb) Run(flags *globals, host *spore.Host) error {
	all, err := host.Conversations(v.Name)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(map[string][]spore.Status{"conversations": all})
	case len(all) == 0:
		cli.Notef("it has had no messages yet")
		return nil
	}
	table := newTable("NAME", "STATE", ">TURNS", "ACTIVE", "TITLE")
	for _, status := range all {
		active := "-"
		if status.Last != nil {
			active = short.Ago(status.ActiveAt())
		}
		table.AddCells(render.Cell{Text: status.Name}, render.Cell{Text: string(status.State), Style: stateStyle(status.State)},
			render.Cell{Text: strconv.FormatInt(status.Turns, 10)}, render.Cell{Text: active}, render.Cell{Text: cmp.Or(status.Title, "-")})
	}
	return table.Print(os.Stdout)
}

type compactVerb struct {
	Name  string   `arg:"" default:"." help:"The spore, or SPORE@CONVERSATION."`
	Focus []string `arg:"" optional:"" help:"What the summary must keep."`
}

func (v *compactVerb) Run(flags *globals, host *spore.Host) error {
	return newTurnView(flags, v.Name, false).watch(host, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		return host.Ask(ctx, v.Name, spore.CompactMessage(strings.Join(v.Focus, " ")), observer)
	})
}
