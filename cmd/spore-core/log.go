package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("log", reading, "Print a spore's conversation, and how each turn ended.", &logVerb{})
}

type logVerb struct {
	Name    string `arg:"" default:"." help:"The spore."`
	Last    int64  `short:"n" xor:"turns" placeholder:"N" help:"Only the last N turns."`
	Turn    string `xor:"turns" help:"Only this turn: a number, an id, or last."`
	Verbose bool   `short:"v" help:"Add thinking, whole tool calls and results, summaries, and spore's notes to the agent."`
}

func (v *logVerb) Run(flags *globals, host *spore.Host) error {
	page := &logPage{colour: cli.Colour(os.Stdout), verbose: v.Verbose}
	for logged, err := range host.Log(v.Name, spore.LogOptions{Last: v.Last, Turn: v.Turn}) {
		if err == nil && flags.JSON {
			err = cli.JSON(logged)
		} else if err == nil {
			err = page.print(logged)
		}
		if err != nil {
			return err
		}
	}
	if !flags.JSON && v.Turn == "" {
		noteOtherConversations(host, v.Name)
	}
	return nil
}

// noteOtherConversations says where the turns are that a spore's own log does not show, such as those of a fresh schedule.
func noteOtherConversations(host *spore.Host, name string) {
	ws, err := host.Workspace(name)
	if err != nil || ws.IsConversation() {
		return
	}
	if others, _ := workspace.ListConversations(ws); len(others) > 0 {
		cli.Notef("spore: %s has %s; spore conversations %[1]s lists them, and spore log %[3]s prints one", ws.Name, short.Plural(len(others), "other conversation"), others[0].Name)
	}
}

type logPage struct {
	colour, verbose bool
	text            strings.Builder
}

// block prints text with a mark before every line, so that the text cannot pass for another speaker's or for a heading.
func (p *logPage) block(style render.Style, mark, text string) {
	for line := range strings.Lines(strings.Trim(plain.Text(text), "\n")) {
		fmt.Fprintln(&p.text, style.Paint(p.colour, strings.TrimRight(mark+line, " \n")))
	}
}

func (p *logPage) print(turn spore.Logged) error {
	const longest = 400
	heading := fmt.Sprintf("turn %d, %s, from %s %s", turn.TurnNo, turn.StartedAt.Local().Format(time.DateTime), turn.Origin, turn.Source)
	p.block(render.Bold, "", plain.Line(heading, longest))
	var said string
	for _, line := range turn.Entries {
		if p.entry(line); line.Role == message.Assistant {
			said = line.Text
		}
	}
	if strings.TrimSpace(turn.Output) != strings.TrimSpace(said) {
		p.block("", "  ", turn.Output)
	}
	style, ending := render.Dim, "not ended yet"
	if !turn.Open() {
		ending = fmt.Sprintf("%s: %s, %s, %s", strings.TrimSpace(string(turn.StopReason)+" "+string(turn.Error)),
			short.Plural(turn.Rounds, "round"), turnCost(turn.Turn), short.Duration(turn.EndedAt.Sub(turn.StartedAt)))
	}
	if why := cmp.Or(turn.Detail, turn.Because); why != "" {
		ending += ": " + why
	}
	if !turn.StopReason.Concluded() {
		style = render.Yellow
	}
	p.block(style, "= ", plain.Line(ending, longest))
	_, err := os.Stdout.WriteString(p.text.String())
	p.text.Reset()
	p.text.WriteByte('\n')
	return err
}

func (p *logPage) entry(line record.Line) {
	const longest = 160
	switch {
	case line.Kind != record.MessageEntry && p.verbose:
		p.block(render.Dim, "# ", line.Text)
	case line.Kind == record.CompactionEntry:
		p.block(render.Dim, "# ", "the older conversation was compacted")
	case line.Kind != record.MessageEntry:
	case line.Role == message.User:
		p.block(render.Green, "> ", line.Text)
	case line.Role == message.ToolRole && p.verbose:
		p.block(render.Dim, "| ", line.Text)
	case line.Role == message.ToolRole && line.Failed:
		p.block(render.Yellow, "| ", plain.Line(line.Text, longest))
	case line.Role == message.Assistant:
		if p.verbose {
			p.block(render.Dim, "~ ", line.Thinking)
		}
		p.block("", "  ", line.Text)
	}
	for _, call := range line.Calls {
		if p.verbose {
			p.block(render.Dim, "· ", call.Name+" "+call.Args)
		} else {
			p.block(render.Dim, "· ", plain.Line(call.Name+" "+toolspec.Describe(call).Title, longest))
		}
	}
}
