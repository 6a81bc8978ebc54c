package main

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("send", talking, "Send a message, and print the answer.", &sendCmd{})
	register("attach", talking, "Follow the running turn, or print the last one's answer.", &attachCmd{})
}

// messageFlags are what send and run share.
type messageFlags struct {
	Attach  []string `short:"a" sep:"none" placeholder:"FILE" help:"Send a file with the message. Repeat for more."`
	Schema  *string  `placeholder:"FILE" help:"Answer with one line of JSON that matches this JSON Schema."`
	Unsafe  bool     `help:"Run this turn with no confinement at all."`
	Mode    string   `placeholder:"MODE" help:"read-only, ask (before each write) or write. With any mode, a request to an unlisted host waits for spore allow."`
	Verbose bool     `short:"v" help:"Show every event."`
}

// spoolAll reads any pipes among the attachments. It runs early, while Ctrl-C still ends this process without sending
// anything.
func spoolAll(paths []string) (attachments []spore.Attachment, err error) {
	for _, path := range paths {
		if path == "" {
			return nil, fault.New(fault.Usage, "--attach names no file")
		}
		attachment, err := attach.Spool(path)
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, attachment)
	}
	return attachments, nil
}

func (f messageFlags) message(text string) (message spore.Message, err error) {
	message = spore.Message{Text: text, Unsafe: f.Unsafe, Mode: spore.Mode(f.Mode), Traceparent: os.Getenv("TRACEPARENT")}
	if message.Attachments, err = spoolAll(f.Attach); err != nil || f.Schema == nil {
		return message, err
	}
	if *f.Schema == "" {
		return message, fault.New(fault.Usage, "--schema names no file")
	}
	_, content, err := readArgument(*f.Schema, inspection.MaxSchemaBytes)
	if err != nil {
		return message, err
	}
	schema, err := inspection.Compile(context.Background(), *f.Schema, content)
	if err == nil {
		message.Schema = schema.Text
	}
	return message, err
}

// compose joins the words of a message. It adds stdin if there are no words, if the last word is "-", or if stdin is meant
// for this command.
func (f messageFlags) compose(words []string) (string, error) {
	last := len(words) - 1
	asked := last < 0 || words[last] == "-"
	if !asked {
		if slices.ContainsFunc(f.Attach, namesStdin) || f.Schema != nil && namesStdin(*f.Schema) || !inputIsOurs() {
			return strings.Join(words, " "), nil
		}
		last++
	}
	if cli.IsTerminal(os.Stdin) {
		cli.Notef("Type the message, and end it with Ctrl-D.")
	}
	input, err := textfile.ReadAll("the message on stdin", os.Stdin, spore.MaxMessageBytes)
	if err != nil {
		return "", fault.From(err, fault.Usage).Hint("send it as a file, with --attach")
	}
	text := strings.TrimSuffix(strings.TrimPrefix(string(input), "\ufeff"), "\n")
	if len(text) > 1<<20 {
		debug.FreeOSMemory() // reading left two more copies, and SQLite is about to make two of its own
	}
	if !asked && text == "" {
		return strings.Join(words, " "), nil
	}
	if last <= 0 {
		return text, nil
	}
	return strings.Join(words[:last], " ") + "\n\n" + text, nil
}

type sendCmd struct {
	Name    string   `arg:"" help:"The spore or SPORE@CONVERSATION. A dot means the current directory's spore."`
	Message []string `arg:"" optional:"" help:"The message. Piped input is added to it. End with - to always read stdin."`
	messageFlags
	conversationFlags
	RequestID *string `placeholder:"ID" help:"Make the command safe to repeat: with the same id, it prints the first one's answer. It sends again only after a failure that changed nothing."`
	Detach    bool    `short:"d" help:"Return once the message is on disk."`
}

func (sendCmd) Help() string {
	return `The turn runs in the background. Ctrl-C leaves it running, and spore attach follows it again.

  spore send q3 "compare with last quarter" --attach q2.csv
  git log -20 | spore send q3 "write release notes"
  spore send q3 --conversation taxes "what is due in March?"`
}

func (c *sendCmd) Run(flags *globals, host *spore.Host) error {
	ws, err := host.Workspace(c.Name) // check the name before stdin is consumed
	if err != nil {
		return err
	}
	text, err := c.compose(c.Message)
	if err != nil {
		return err
	}
	message, err := c.message(text)
	if err != nil {
		return err
	}
	if c.RequestID != nil {
		if message.RequestID, message.RetryFailed = *c.RequestID, true; message.RequestID == "" {
			return fault.New(fault.Usage, "--request-id is empty").Hint("give an id, or leave the flag out")
		}
		if c.New { // name the conversation after the request, or a repeat would start another and do the work twice
			c.New, c.Conversation = false, new(workspace.ConversationName("request "+message.RequestID))
		}
	}
	chosen, err := c.choose(host, ws)
	if err != nil {
		return err
	}
	if chosen.Made && !flags.JSON {
		cli.Notef("started %s", chosen.Name)
	}
	if !flags.JSON && scaffold.UpgradeDue(host.Config, ws) {
		cli.Notef("spore: the reference.md of %[1]s is from another release; spore upgrade %[1]s replaces it", ws.Shared().Name)
	}
	view := newTurnView(flags, chosen.Name, c.Verbose)
	if c.Detach {
		sent, err := host.Send(chosen.Name, message)
		if err == nil {
			view.sent(sent)
		}
		return err
	}
	return view.watch(host, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		return host.Ask(ctx, chosen.Name, message, observer)
	})
}

type attachCmd struct {
	Name    string `arg:"" help:"The spore, or . for the current directory's."`
	Backlog int64  `short:"n" default:"50" help:"Begin this many events back."`
	After   *int64 `placeholder:"SEQ" help:"Begin after this event."`
	Verbose bool   `short:"v" help:"Show every event."`
}

func (c *attachCmd) Run(flags *globals, host *spore.Host) error {
	return exitIfIdle(newTurnView(flags, c.Name, c.Verbose).watch(host, func(ctx context.Context, observer spore.Observer) (spore.Result, error) {
		return host.Attach(ctx, c.Name, spore.AttachOptions{After: c.After, Backlog: max(c.Backlog, 0)}, observer)
	}))
}
