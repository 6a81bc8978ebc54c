package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/ui/render"
)

const (
	foldedOutputLines = 3
	foldedLiveLines   = 8
	foldedDiffLines   = 12
	foldedCells       = 5
)

// call is a tool call. The transcript has the call and its result. The other fields come from events, if those are still
// retained.
type call struct {
	message.Call
	block  *block
	result *message.Message

	turnNo  int64
	no      int
	end     *event.ToolEnd
	printed recentOutput
	cells   []*cell
	changes []event.Change
	// patch is the unified diff of changes, once it has been read.
	patch string
	// asking is set while the call waits for approval. The call is then shown in full, because that is what gets approved.
	asking bool
}

// cell is a sub-agent of a call.
type cell struct {
	event.CellStart
	of    *call
	doing string
	end   *event.CellEnd
}

func (c *call) failed() bool { return c.result != nil && c.result.Failed }

func (c *call) draw(width int, open bool) []string {
	if !c.failed() && (c.Name == toolspec.Ask || c.Name == toolspec.Quiet) {
		return nil // the turn's ending shows it
	}
	described := toolspec.Describe(c.Call)
	mark, took := paint(dim, "○"), ""
	if c.failed() {
		mark = paint(red, "✗")
	} else if c.result != nil || c.end != nil {
		mark = paint(green, "●")
	}
	if c.end != nil && c.end.DurationMs >= 100 {
		took = paint(dim, " "+short.Duration(time.Duration(c.end.DurationMs)*time.Millisecond))
	}
	head := mark + " " + paint(bold, oneLine(c.Name, 20)) + " "
	room := width - ansi.StringWidth(head+took)
	detail := cmp.Or(described.Detail, c.Args)
	title := []string{oneLine(detail, room)}
	if open {
		title = wrap(normal, detail, room)
	}
	title[0] += took
	bar := paint(dim, "  │ ")
	return append(hangingIndent(head, strings.Repeat(" ", ansi.StringWidth(head)), title), hangingIndent(bar, bar, c.body(width-4, open || c.asking))...)
}

func (c *call) body(width int, open bool) []string {
	lines := c.drawCells(width, open)
	edits := c.Name == toolspec.Edit || c.Name == toolspec.Write
	if c.result == nil {
		lines = append(lines, c.printed.draw(dim, width, foldedLiveLines, open)...)
	} else {
		output := strings.TrimSpace(strings.TrimPrefix(c.result.Text+"\n", "exit 0\n"))
		shorten := fold
		if c.Name == toolspec.Exec || c.Name == toolspec.WsExec {
			shorten = foldMiddle
		}
		switch {
		case c.failed():
			lines = append(lines, shorten(wrap(red, output, width), 2*foldedOutputLines, open)...)
		case output != "" && !edits && (open || c.Name != toolspec.Read && len(c.cells) == 0):
			lines = append(lines, shorten(wrap(dim, output, width), foldedOutputLines, open)...)
		}
	}
	var changes []string
	switch {
	case c.patch != "":
		changes = drawPatch(c.patch, width, !edits, true)
	case edits && !c.failed():
		if args, err := toolspec.Parse(c.Call); err == nil {
			changes = drawPatch(string(diff.Diff("", withFinalNewline(args.Old), "", withFinalNewline(args.New+args.Content))), width, false, c.Name == toolspec.Write)
		}
	default:
		for _, change := range c.changes {
			changes = append(changes, oneLine(change.Kind+" "+change.Path, width))
		}
	}
	return append(lines, fold(changes, foldedDiffLines, open)...)
}

// withFinalNewline adds a final newline to a fragment, so that a diff does not note the lack of one.
func withFinalNewline(fragment string) []byte {
	if fragment == "" {
		return nil
	}
	return []byte(strings.TrimSuffix(code(fragment), "\n") + "\n")
}

// drawCells counts the sub-agents and lists them: first those that still run, then those that failed.
func (c *call) drawCells(width int, open bool) []string {
	if len(c.cells) == 0 {
		return nil
	}
	var running, failed, answered []string
	var cost float64
	for _, sub := range c.cells {
		line := func(style render.Style, mark, state string) string {
			return cut(paint(style, mark)+" "+oneLine(sub.Precursor+" "+shortDir(sub.Dir), width)+" "+paint(dim, oneLine(state, width)), width)
		}
		if sub.end == nil {
			running = append(running, line(accent, "○", sub.doing))
			continue
		}
		if cost += sub.end.Cost; sub.end.Kept {
			answered = append(answered, line(green, "✓", dotted(short.Plural(sub.end.Rounds, "round"), short.Dollars(sub.end.Cost))))
		} else {
			failed = append(failed, line(red, "✗", dotted(string(sub.end.StopReason), sub.end.Detail)))
		}
	}
	sum := dotted(fmt.Sprintf("%d of %s answered", len(answered), short.Plural(len(c.cells), "sub-agent")), short.Dollars(cost))
	return append([]string{cut(sum, width)}, fold(append(append(running, failed...), answered...), foldedCells, open)...)
}

// shortDir keeps the end of an absolute path, which is the part that differs between sub-agents.
func shortDir(dir string) string {
	if !filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(filepath.Base(filepath.Dir(dir)), filepath.Base(dir))
}

var hunkHead = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// drawPatch colours a unified diff. With named, each file has a heading; with numbered, each line its number.
func drawPatch(patch string, width int, named, numbered bool) (lines []string) {
	var oldNo, newNo int
	inHunk := false
	for line := range strings.SplitSeq(strings.TrimSuffix(code(patch), "\n"), "\n") {
		style, no := normal, newNo
		switch hunk := hunkHead.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "diff "):
			if inHunk = false; named {
				lines = append(lines, paint(bold, cut(patchedPath(line), width)))
			}
			continue
		case hunk != nil:
			if inHunk {
				lines = append(lines, paint(dim, "   ⋮"))
			}
			oldNo, _ = strconv.Atoi(hunk[1])
			newNo, _ = strconv.Atoi(hunk[2])
			inHunk = true
			continue
		case !inHunk && (line == "" || strings.HasSuffix(line, " file mode 100644") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "index ")):
			continue
		case !inHunk || line == "" || !strings.ContainsAny(line[:1], "+- "):
			lines = append(lines, wrap(dim, line, width)...)
			continue
		case line[0] == '+':
			style, newNo = green, newNo+1
		case line[0] == '-':
			style, no, oldNo = red, oldNo, oldNo+1
		default:
			oldNo, newNo = oldNo+1, newNo+1
		}
		gutter := ""
		if numbered {
			gutter = fmt.Sprintf("%4d ", no)
		}
		pieces := strings.Split(ansi.Hardwrap(line[1:], max(width-len(gutter)-2, 1), true), "\n")
		for i, piece := range hangingIndent(line[:1]+" ", "  ", pieces) {
			pieces[i] = paint(style, piece)
		}
		lines = append(lines, hangingIndent(paint(dim, gutter), strings.Repeat(" ", len(gutter)), pieces)...)
	}
	return lines
}

// patchedPath returns PATH from "diff --git a/PATH b/PATH".
func patchedPath(header string) string {
	both := strings.TrimPrefix(header, "diff --git ")
	return strings.Replace(clean(both[:len(both)/2]), "a/", "", 1)
}
