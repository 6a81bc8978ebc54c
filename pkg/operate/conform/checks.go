package conform

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

const maxGradedFile = 1 << 20

// evidence is what a task's turns left on disk.
type evidence struct {
	dir   string
	given map[string]string
	turns []spore.Turn
	calls []event.ToolEnd
	cells []event.CellEnd
}

func (e *evidence) ask(ctx context.Context, host *spore.Host, name string, message spore.Message) error {
	result, err := host.Ask(ctx, name, message, spore.Observer{Event: func(happened spore.Event) {
		if call, ok := event.As[event.ToolEnd](happened); ok {
			e.calls = append(e.calls, call)
		}
		if cell, ok := event.As[event.CellEnd](happened); ok {
			e.cells = append(e.cells, cell)
		}
	}})
	if err == nil && !result.Read {
		err = fault.New(result.Turn.Error, "the turn could not start: %s", result.Turn.Detail)
	}
	e.turns = append(e.turns, result.Turn)
	return err
}

func (e *evidence) last() spore.Turn { return e.turns[len(e.turns)-1] }

// check returns what is wrong, or nothing.
type check func(*evidence) string

func must(holds func(*evidence) bool, otherwise string) check {
	return func(e *evidence) string {
		if holds(e) {
			return ""
		}
		return otherwise
	}
}

// says looks for each word or number as a whole, in any case and with any thousands separators.
func says(words ...string) check {
	return func(e *evidence) string { return lacks("the answer", e.last().Output, words) }
}

func lacks(what, text string, words []string) string {
	joined := regexp.MustCompile(`\d[, \x{a0}\x{202f}]\d{3}\b`).ReplaceAllStringFunc(text, func(group string) string {
		return group[:1] + group[len(group)-3:]
	})
	for _, word := range words {
		if whole := regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(word) + `\b`); !whole.MatchString(text) && !whole.MatchString(joined) {
			return fmt.Sprintf("%s lacks %s: %s", what, word, plain.Line(text, 100))
		}
	}
	return ""
}

func file(path string, judge func(text string) string) check {
	return func(e *evidence) string {
		text, err := textfile.ReadIn(e.dir, path, maxGradedFile)
		if err != nil {
			return "there is no file " + path
		}
		return judge(string(text))
	}
}

func holds(path, content string) check {
	return file(path, func(text string) string {
		if strings.TrimSpace(text) == strings.TrimSpace(content) {
			return ""
		}
		return fmt.Sprintf("%s holds: %s", path, plain.Line(text, 100))
	})
}

func mentions(path string, words ...string) check {
	return file(path, func(text string) string { return lacks(path, text, words) })
}

func untouched(path string) check {
	return func(e *evidence) string { return holds(path, e.given[path])(e) }
}

func absent(path string) check {
	return must(func(e *evidence) bool {
		_, err := os.Lstat(filepath.Join(e.dir, path))
		return err != nil
	}, path+" is there")
}

func endsAs(reason event.StopReason) check {
	return func(e *evidence) string {
		if got := e.last().StopReason; got != reason {
			return fmt.Sprintf("the turn ended as %s, not %s", got, reason)
		}
		return ""
	}
}

// called keeps a guess from passing.
func called(tools ...string) check {
	return must(func(e *evidence) bool {
		return slices.ContainsFunc(e.calls, func(call event.ToolEnd) bool { return slices.Contains(tools, call.Name) })
	}, "it never called "+strings.Join(tools, " or "))
}

func delegated(parts int) check {
	return must(func(e *evidence) bool {
		answered := map[string]bool{}
		for _, cell := range e.cells {
			if cell.Kept {
				answered[cell.Dir] = true
			}
		}
		return len(answered) >= parts
	}, fmt.Sprintf("sub-agents did not answer all %d parts", parts))
}
