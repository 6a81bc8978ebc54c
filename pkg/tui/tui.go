// Package tui is spore's terminal screen: one spore's conversation, its running turn, and a line to talk to it.
//
//	host, err := spore.Open()
//	left, err := tui.Run(ctx, host, tui.Options{Spore: "q3"})
//
// Its libraries are slow to start, so no program that runs during a turn may link it.
package tui

import (
	"cmp"
	"context"
	"io"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/spore"
)

const framesPerSecond = 30

// Options say what to open, and where.
type Options struct {
	// Spore is the one to open. The default is that of the current directory, or else the one last opened, or else the one
	// last active.
	Spore string
	// Continue opens the conversation of Spore that was last on a screen, in place of its main one. With no Spore, that is the default.
	Continue bool
	// Mode says what a turn may do without approval, until the user changes it.
	Mode spore.Mode
	// Input and Output are the terminal, in place of stdin and stdout. With an Input, the user may be on another machine. So
	// the screen then never suspends the process, starts a program, or reads a file outside the project.
	Input  io.Reader
	Output io.Writer
	// Columns and Rows are the size of an Output that cannot be asked for it. The default is 80 by 24.
	Columns, Rows int
}

// Left is the state of the screen when it closed.
type Left struct {
	Spore string
	// Running means that the spore's turn is still running.
	Running bool
	// Unsent is the text that was typed and not sent.
	Unsent string
}

// Run shows the screen until the user quits or ctx ends, and restores the terminal either way. The only signal that it
// handles is a resize. The caller should end ctx on the others.
func Run(ctx context.Context, host *spore.Host, options Options) (Left, error) {
	if options.Mode != "" {
		if err := spore.CheckMode(options.Mode); err != nil {
			return Left{}, err
		}
	}
	name, err := choose(host, options)
	if err != nil {
		return Left{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &screen{ctx: ctx, host: host, mode: options.Mode, input: newInput(), local: options.Input == nil, pastedMentions: map[string]bool{}}
	s.width, s.height = cmp.Or(options.Columns, 80), cmp.Or(options.Rows, 24)
	if err := s.open(name); err != nil {
		return Left{}, err
	}
	settings := []tea.ProgramOption{tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond), tea.WithWindowSize(s.width, s.height)}
	if options.Input != nil {
		settings = append(settings, tea.WithInput(options.Input))
	}
	if options.Output != nil {
		settings = append(settings, tea.WithOutput(options.Output))
	}
	program := tea.NewProgram(s, settings...)
	s.post = program.Send
	context.AfterFunc(ctx, program.Quit)
	_, err = program.Run()
	cancel()
	s.owned.Wait()
	return Left{Spore: s.name, Running: s.running(), Unsent: s.unsent()}, err
}
