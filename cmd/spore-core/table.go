package main

import (
	"os"

	"golang.org/x/term"

	"github.com/spore/spore/pkg/cli"
	"github.com/spore/spore/pkg/render"
)

// terminalWidth is zero if stdout is not a terminal.
func terminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(width, 0)
}

// newTable returns a table that suits stdout.
func newTable(header ...string) *render.Table {
	return &render.Table{Header: header, Colour: cli.Colour(os.Stdout), Width: terminalWidth()}
}
