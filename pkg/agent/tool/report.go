package tool

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/sandbox"
)

// outputLimit is the one limit that the agent enforces itself.
const outputLimit sandbox.Limit = "output"

// ending is how a command ended, and what it printed.
type ending struct {
	exit           sandbox.Exit
	lost           error // the sandbox reported no exit status
	stopped        error // a stream could take no more, so the command was killed
	stdout, stderr *output
}

func (e *ending) clean() bool { return e.exit == sandbox.Exit{} && e.lost == nil && e.stopped == nil }

// output is the state of a stream when its call ended. Its Content is what the model sees of it.
type output struct {
	facts
	lines   int64
	binary  bool
	held    bool  // a background process can still write to it
	spared  bool  // the file that the call named was left alone
	taken   bool  // the command wrote that file itself
	unsaved error // the file that it belongs in could not be written
}

// wordEnds are the characters at which a long line is cut. The runner could not recognise and mask half of a short secret.
const wordEnds = " \t\"'"

// preview shows all of a short stream, and the ends of a long one, cut at line ends where there are any.
func (o *output) preview(head, tail []byte) {
	shown := head
	if o.Bytes > inlineBytes {
		head = wholeRunes(head[:headBytes])
		if end := bytes.LastIndexByte(head, '\n'); end > len(head)/2 {
			head = head[:end+1]
		} else if end := bytes.LastIndexAny(head, wordEnds); end > len(head)/2 {
			head = head[:end+1]
		}
		if end := bytes.IndexByte(tail, '\n'); 0 <= end && end < len(tail)/2 {
			tail = tail[end+1:]
		} else if end := bytes.IndexAny(tail, wordEnds); 0 <= end && end < len(tail)/2 {
			tail = tail[end+1:]
		}
		for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
			tail = tail[1:]
		}
		gap := fmt.Sprintf("[… %s left out; grep the saved file to search them …]\n", plural(o.Bytes-int64(len(head)+len(tail)), "byte"))
		shown = append([]byte(addLine(string(head), gap)), tail...)
	}
	text, replaced := printable(shown)
	if o.binary = replaced > 16 && replaced > len(shown)/3; !o.binary {
		o.Content = text
	}
}

func (c *call) report(e *ending) {
	status := c.setOutcome(e)
	text, sums := status, status
	if out := e.stdout; out != nil {
		c.record.Out, c.result.OutPath = &out.facts, out.Path
		text, sums = addLine(text, c.section("stdout", c.args.Out, out)), sums+out.SHA256
	}
	if out := e.stderr; out != nil {
		c.record.Err, c.result.ErrPath = &out.facts, out.Path
		text, sums = addLine(text, c.section("stderr", c.args.Err, out)), sums+out.SHA256
	}
	if c.result.Outcome != protocol.OK && c.result.Error == "" {
		c.result.Error = status
	}
	c.result.Text, c.result.Digest = addLine(text, c.denialNote(e)), digest([]byte(sums))
}

// setOutcome sets the outcome, and returns the result's first line.
func (c *call) setOutcome(e *ending) string {
	if e.lost != nil {
		c.result.Outcome = protocol.Signaled
		return "the command's end is unknown: " + e.lost.Error()
	}
	c.result.Exit, c.record.Signal, c.record.Limit = &e.exit.Code, e.exit.Signal, e.exit.Limit
	c.result.Outcome = protocol.Killed
	switch {
	case errors.Is(e.stopped, errOutputCap):
		c.record.Limit = outputLimit
		return "killed: its output passed the limit of " + units.FormatSize(c.setup.MaxOutput) + ", and is cut there"
	case e.stopped != nil:
		return "killed: its output could not be saved: " + cause(e.stopped).Error()
	case e.exit.Limit != "":
		return "killed: " + c.limitReached(e.exit.Limit)
	case e.exit.Signal != 0:
		c.result.Outcome = protocol.Signaled
		return fmt.Sprintf("exit %d (%s)", e.exit.Code, unix.SignalName(syscall.Signal(e.exit.Signal)))
	case e.exit.Code != 0:
		c.result.Outcome = protocol.Exited
	default:
		c.result.Outcome = protocol.OK
	}
	return fmt.Sprintf("exit %d", e.exit.Code)
}

func (c *call) limitReached(limit sandbox.Limit) string {
	switch limit {
	case sandbox.TimeLimit:
		return fmt.Sprintf("it ran past its timeout of %s; give a longer one (%.0f seconds at most), or start a server with &",
			units.FormatDuration(c.args.Timeout), toolspec.MaxTimeout.Seconds())
	case sandbox.IdleLimit:
		return "it went " + units.FormatDuration(idleLimit) + " with no output and no use of the CPU"
	case sandbox.RAMLimit:
		return "the sandbox reached its limit on memory (ram)"
	case sandbox.ProcessLimit:
		return "the sandbox reached its limit on processes"
	case sandbox.FileSizeLimit:
		return "a file reached the limit on its size (largestFile)"
	}
	return "it reached the limit on " + string(limit)
}

// section is a stream as the model sees it. Short stdout, the usual case, has no heading.
func (c *call) section(label, named string, o *output) string {
	var about []string
	if o.Path != "" {
		about = append(about, plural(o.Bytes, "byte"))
		if o.binary {
			about = append(about, "binary")
		} else if o.Bytes > inlineBytes {
			about = append(about, plural(o.lines, "line"))
		}
		about = append(about, "saved in "+c.shown(o.Path))
	}
	if o.held {
		about = append(about, "where a background process may add more")
	}
	var text string
	switch {
	case len(about) > 0:
		text = fmt.Sprintf("[%s: %s]", label, strings.Join(about, ", "))
	case label != "stdout" && o.Bytes > 0:
		text = "[" + label + "]"
	}
	text = addLine(text, o.Content)
	if o.spared {
		text = addLine(text, "note: "+named+" was not replaced, since the command failed and may need it as input")
	}
	if o.taken {
		text = addLine(text, "note: the command wrote "+named+" itself, so "+label+" was not saved over it")
	}
	if o.unsaved != nil {
		if named == "" {
			named = label
		}
		problem := c.writeError(named, o.unsaved).Error()
		if c.result.Outcome == protocol.OK {
			c.result.Outcome, c.result.Error = protocol.Exited, problem
		}
		text = addLine(text, "error: "+problem)
	}
	return text
}

// denialNote explains a denial by the sandbox. A model would otherwise assume a broken disk, or try sudo.
func (c *call) denialNote(e *ending) string {
	var said string
	if e.stderr != nil {
		said = e.stderr.Content
	}
	if e.stdout != nil && !e.clean() {
		said += e.stdout.Content
	}
	said = strings.ToLower(said)
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	var note string
	switch {
	case mentions("read-only file system", "erofs"):
		note = "note: the sandbox denied a write."
	case !e.clean() && mentions("permission denied", "operation not permitted", "eacces", "eperm", "readonly database",
		"no such file or directory, mkdir"): // how Node, and so npm, reports a directory that it may not create
		note = "note: this may be the sandbox's denial."
	default:
		return ""
	}
	if c.args.Tool == toolspec.Exec {
		return fmt.Sprintf("%s exec is read-only, apart from %s, so tests and builds can fail for that alone. Writable with wsexec, write and edit: %s", note, c.tmp(), c.writable())
	}
	return note + " Writable: " + c.writable()
}
