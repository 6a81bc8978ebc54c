// Package shell splits a command line into the commands that it runs, so that a person can approve similar commands
// permanently.
package shell

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// maxLine keeps the parser, which recurses, within its stack.
const maxLine = 16 << 10

// Split returns the commands of a list or a pipeline. It returns none if the text does not show everything that the line would
// do. That is the case for a variable, a substitution, a loop, a redirection that writes a file, and an option that names a
// program to run.
func Split(_ context.Context, line string) ([]inspection.Command, error) {
	// Shells and parsers differ on odd spaces and on continued lines.
	odd := func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }
	if len(line) > maxLine || strings.ContainsFunc(line, odd) || strings.Contains(line, "\\\n") || strings.Contains(line, event.AnyArguments) {
		return nil, nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, nil //nolint:nilerr // such a line can still be allowed as it stands
	}
	var commands []inspection.Command
	for node := range syntax.Preorder(file) {
		if !isPlain(node) {
			return nil, nil
		}
		if call, ok := node.(*syntax.CallExpr); ok {
			command := describe(line, call)
			if command.Rule != command.Text && namesAProgram(command.Text) {
				return nil, nil
			}
			commands = append(commands, command)
		}
	}
	return commands, nil
}

func isPlain(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.File, *syntax.Word, *syntax.BinaryCmd:
		return true
	case *syntax.Stmt:
		return n.Cmd != nil && !n.Coprocess
	case *syntax.CallExpr:
		return len(n.Args) > 0
	case *syntax.Assign:
		return n.Index == nil && n.Array == nil
	case *syntax.Lit:
		return !strings.Contains(n.Value, "\n")
	case *syntax.SglQuoted:
		return !n.Dollar && !strings.Contains(n.Value, "\n")
	case *syntax.DblQuoted:
		return !n.Dollar
	case *syntax.Redirect:
		target := n.Word.Lit()
		standard := n.N == nil || n.N.Value == "1" || n.N.Value == "2"
		return standard && (n.Op == syntax.RdrOut && target == "/dev/null" || n.Op == syntax.DplOut && (target == "1" || target == "2"))
	}
	return false
}

// describe keeps each word as it was written, so that rm '*' and rm * stay apart. Variables that are set for a command are part of its rule.
func describe(line string, call *syntax.CallExpr) inspection.Command {
	var words []string
	for _, assign := range call.Assigns {
		words = append(words, line[assign.Pos().Offset():assign.End().Offset()])
	}
	for _, word := range call.Args {
		words = append(words, line[word.Pos().Offset():word.End().Offset()])
	}
	command := inspection.Command{Text: strings.Join(words, " ")}
	command.Rule = command.Text
	if length := prefixLength(words[len(call.Assigns):]); length > 0 {
		command.Rule = strings.Join(append(slices.Clone(words[:len(call.Assigns)+length]), event.AnyArguments), " ")
	}
	return command
}
