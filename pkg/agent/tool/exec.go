package tool

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	idleLimit = 120 * time.Second
	// lateOutput is how long a call waits for more output after its shell has exited, as `> >(tee log)` needs.
	lateOutput = 50 * time.Millisecond
	// maxArgument stays under the kernel's 128 KiB for one argument.
	maxArgument = 100 << 10
)

// stdio holds a command's three streams. A nil stream is /dev/null. stderr may be the same stream as stdout.
type stdio struct {
	in             *place
	source         *os.File
	stdout, stderr *stream
}

func (c *call) exec() error {
	c.record.Command = c.args.Command
	var p stdio
	process, err := c.launch(&p)
	if err != nil {
		_ = p.source.Close()
		for _, s := range p.streams() {
			_ = s.pipe.Close()
			_ = s.writeEnd.Close()
		}
		return err
	}
	var live *liveOutput
	if c.Watch != nil {
		live = &liveOutput{send: c.Watch, started: time.Now(), waiting: protocol.ToolOutput{No: c.result.No}}
		defer live.close()
	}
	for _, s := range p.streams() {
		if s.target == nil {
			s.live = live
		}
		_ = s.writeEnd.Close()
		go s.pump(process)
	}
	exit, lost := process.Wait()

	ending := ending{exit: exit, lost: lost}
	deadline, held := time.Now().Add(lateOutput), map[*stream]bool{}
	for _, s := range p.streams() {
		held[s] = s.await(deadline)
		if err := s.failed(); err != nil {
			ending.stopped = err
		}
	}
	settle := func(s *stream) *output {
		if s == nil {
			return nil
		}
		out := s.settle(held[s], !ending.clean() && c.mayBeInput(s.target, p.in))
		return &out
	}
	ending.stdout = settle(p.stdout)
	if p.stderr != p.stdout {
		ending.stderr = settle(p.stderr)
	}
	c.report(&ending)
	return nil
}

// mayBeInput reports whether a command could have read the file that its output replaces.
// If such a command fails, that file is all that is left of the data.
func (c *call) mayBeInput(named *target, in *place) bool {
	return named != nil && (in != nil && named.before.sameFile(in) || strings.Contains(c.args.Command, named.before.name))
}

func (p *stdio) streams() []*stream {
	return slices.DeleteFunc(slices.Compact([]*stream{p.stdout, p.stderr}), func(s *stream) bool { return s == nil })
}

func (c *call) launch(p *stdio) (Process, error) {
	if err := c.openStdio(p); err != nil {
		return nil, err
	}
	command, err := c.command()
	var feed [2]*os.File
	if err == nil && p.source != nil {
		feed, err = pipe(1)
		defer feed[0].Close()
	}
	var process Process
	if err == nil {
		process, err = c.start(command, feed[0], p.stdout.commandEnd(), p.stderr.commandEnd())
	}
	if err != nil {
		_ = feed[1].Close()
		return nil, fault.New(fault.NoSpawn, "the command could not start: %w", err)
	}
	if p.source != nil {
		go func() {
			_, _ = io.Copy(feed[1], p.source) // a command need not read all its input
			_ = feed[1].Close()
			_ = p.source.Close()
		}()
	}
	return process, nil
}

func (s *stream) commandEnd() *os.File {
	if s == nil {
		return nil
	}
	return s.writeEnd
}

func (c *call) openStdio(p *stdio) (err error) {
	if path := c.args.In; path != "" && path != os.DevNull {
		if p.in, err = c.toRead(path); err == nil {
			defer p.in.close()
			p.source, err = p.in.open(unix.O_RDONLY)
			err = c.readError(path, err)
		}
		if err != nil {
			return fmt.Errorf(`%w; the command was not run: call again with "in" empty, or naming a file for stdin`, err)
		}
		c.record.In = factsOf(p.in.path, p.in.stat)
	}
	if p.stdout, err = c.outlet(p, c.args.Out, "out"); err != nil {
		return err
	}
	p.stderr, err = c.outlet(p, c.args.Err, "err")
	return err
}

func (c *call) outlet(p *stdio, path, extension string) (*stream, error) {
	switch path {
	case "":
		return newStream(c.callFile(extension), nil, c.setup.MaxOutput)
	case os.DevNull:
		return nil, nil
	}
	named := &target{find: func() (*place, error) { return c.toWrite(path) }}
	before, err := named.find()
	if err != nil {
		return nil, err
	}
	before.close()
	named.before = before
	if p.stdout != nil && p.stdout.target != nil && p.stdout.target.before.sameFile(before) {
		return p.stdout, nil
	}
	return newStream(c.callFile(extension), named, c.setup.MaxOutput)
}

func (c *call) command() (sandbox.Command, error) {
	command := sandbox.Command{
		Argv: []string{c.shell(), "-c", "--", c.args.Command}, Env: withEnv(c.setup.Env, c.env),
		Dir: c.setup.Dir, View: sandbox.ReadView, Timeout: c.args.Timeout, Idle: idleLimit,
	}
	if c.getenv("SHELL") == "" { // else bash asks the user database, each time
		command.Env = append(command.Env, "SHELL="+c.shell())
	}
	if c.getenv("PYTHONUNBUFFERED") == "" { // else what Python has printed is lost when the command is killed
		command.Env = withEnv(command.Env, []string{"PYTHONUNBUFFERED=1"})
	}
	if c.args.Tool == toolspec.WsExec {
		command.View = sandbox.WriteView
	}
	if len(c.args.Command) <= maxArgument {
		return command, nil
	}
	script := c.callFile("sh")
	command.Argv = []string{c.shell(), script}
	return command, writeCallFile(script, []byte(c.args.Command))
}

// withEnv adds variables, and removes earlier ones of the same name. Programs differ on which of two they would use.
func withEnv(base, added []string) []string {
	kept := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name := entry[:strings.IndexByte(entry, '=')+1]
		return slices.ContainsFunc(added, func(other string) bool { return strings.HasPrefix(other, name) })
	})
	return append(kept, added...)
}

func (b *Box) findShell() string {
	for _, dir := range append([]string{"/bin", "/usr/bin"}, filepath.SplitList(b.getenv("PATH"))...) {
		if filepath.IsAbs(dir) && !b.mayWrite(dir) && unix.Access(dir+"/bash", unix.X_OK) == nil {
			return dir + "/bash"
		}
	}
	return "/bin/sh"
}
