package tui

import (
	"context"
	"errors"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

// turnArgument parses a command's turn number. It returns zero if there is none.
func turnArgument(args []string) (int64, error) {
	if len(args) == 0 {
		return 0, nil
	}
	turnNo, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || turnNo < 1 {
		return 0, fault.New(fault.Usage, "%.40q is not the number of a turn", args[0])
	}
	return turnNo, nil
}

func (s *screen) diff(args []string) tea.Cmd {
	name, of := s.name, s.transcript
	return func() tea.Msg {
		turnNo, err := turnArgument(args)
		if err != nil {
			return outcome{err: err}
		}
		patch, err := readPatch(s.host, name, spore.ChangeQuery{Turn: turnNo})
		if err != nil {
			return outcome{err: err}
		}
		if patch == "" {
			return outcome{text: "no changes are on record"}
		}
		return shown{of, func(width int, _ bool) []string { return indent(drawPatch(patch, width-2, true, true)) }}
	}
}

func (s *screen) accept([]string) tea.Cmd {
	return s.act("", func(name string) error {
		_, err := s.host.Accept(name)
		return err
	})
}

// undoCommand makes the slash command for undo, redo or reject. An event shows what was done, so this reports only what was
// left alone.
func undoCommand(settle func(*spore.Host, context.Context, string, spore.UndoOptions) (spore.Settled, error)) func(*screen, []string) tea.Cmd {
	return func(s *screen, args []string) tea.Cmd {
		return s.act("", func(name string) error {
			turnNo, err := turnArgument(args)
			if err != nil {
				return err
			}
			settled, err := settle(s.host, s.ctx, name, spore.UndoOptions{Turn: turnNo})
			if err != nil || len(settled.Left) == 0 {
				return err
			}
			var reasons []string
			for _, left := range settled.Left {
				reasons = append(reasons, left.String())
			}
			return errors.New(strings.Join(append(reasons, settled.Advice(name)...), "\n"))
		})
	}
}

// readPatch joins the diffs of some changes, up to the size that can be shown.
func readPatch(host *spore.Host, name string, query spore.ChangeQuery) (string, error) {
	changes, err := host.Changes(name, query)
	var patch strings.Builder
	for _, change := range changes {
		if patch.Len() > maxShown {
			return patch.String()[:maxShown-100] + "\n… spore diff has the rest", nil
		}
		text, err := host.Diff(name, change)
		if err != nil {
			return "", err
		}
		patch.WriteString(text)
	}
	return patch.String(), err
}
