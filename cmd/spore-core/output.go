package main

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

// terminalWidth is zero if stdout is not a terminal.
func terminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(width, 0)
}

// uncutTable returns a table that never cuts its cells. It is for values that are useless in part, such as a path or a rule.
func uncutTable(header ...string) *render.Table {
	return &render.Table{Header: header, Colour: cli.Colour(os.Stdout)}
}

// newTable returns a table that suits stdout.
func newTable(header ...string) *render.Table {
	return &render.Table{Header: header, Colour: cli.Colour(os.Stdout), Width: terminalWidth()}
}

// printLine prints a line on stdout, with any control sequences removed. In a pipe, bytes that are not UTF-8 are kept, so
// that a path still names its file.
func printLine(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	var line strings.Builder
	start := 0
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") && !cli.IsTerminal(os.Stdout) {
			line.WriteString(plain.Text(text[start:i]) + text[i:i+1])
			start = i + 1
		}
	}
	fmt.Println(line.String() + plain.Text(text[start:]))
}

// outcome prints what a verb did: the value with --json, and otherwise the line.
func (g *globals) outcome(value any, format string, args ...any) error {
	if g.JSON {
		return cli.JSON(value)
	}
	printLine(format, args...)
	return nil
}

func (g *globals) removed(name string) error {
	return g.outcome(map[string]string{"removed": name}, "removed %s", name)
}

// acknowledge prints nothing on success, unless JSON was asked for.
func acknowledge(flags *globals, err error, key string, value any) error {
	if err != nil || !flags.JSON {
		return exitIfIdle(err)
	}
	return cli.JSON(map[string]any{key: value})
}

// exitIfIdle gives "nothing is running" the exit status of a failure and not of a refusal, as pkill does.
func exitIfIdle(err error) error {
	if fault.Is(err, fault.NotRunning) {
		return cli.WithStatus(err, cli.Failed)
	}
	return err
}

func warn(concerns ...*spore.Error) {
	for _, concern := range concerns {
		if concern != nil {
			cli.Notef("spore: %v", concern)
		}
	}
}

// sheet prints labelled values, one to a line. An empty value gets no line.
type sheet struct {
	colour bool
	text   strings.Builder
}

func newSheet() *sheet { return &sheet{colour: cli.Colour(os.Stdout)} }

func (s *sheet) field(label, value string) { s.styled(label, "", value) }

func (s *sheet) styled(label string, style render.Style, value string) {
	const longest = 1000
	if value = plain.Line(value, longest); value != "" {
		fmt.Fprintln(&s.text, render.Dim.Paint(s.colour, fmt.Sprintf("%-12s", label)), style.Paint(s.colour, value))
	}
}

func (s *sheet) print() error {
	_, err := os.Stdout.WriteString(s.text.String())
	return err
}
