package tui

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/spore"
)

const (
	// ownCommandFile is the attachment that tells the agent of a command. Its name is all the explanation that the agent gets.
	ownCommandFile  = "the-user-ran-this.txt"
	foldedOwnLines  = 20
	backgroundGrace = 200 * time.Millisecond
)

// ownCommand is a line that begins with "!". It runs as the user, outside any sandbox.
type ownCommand struct {
	line string
	// private is set by "!!", and keeps the output from the agent.
	private bool
	block   *block
	cancel  context.CancelFunc
	// ending is empty while the command runs. It is then a text such as "exit status 1".
	ending string
	failed bool
	// secrets are those of the project's hidden files.
	secrets []string

	mu     sync.Mutex
	output recentOutput
}

// ownCommandEnded is the message that says that the user's command has ended.
type ownCommandEnded struct {
	command *ownCommand
	err     error
	secrets []string
	// unchecked is why the secrets are not known.
	unchecked error
}

func (c *ownCommand) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output.add(string(data))
	return len(data), nil
}

func (s *screen) runOwn(typed string) tea.Cmd {
	line, private := strings.CutPrefix(typed[1:], "!")
	switch line = strings.TrimSpace(line); {
	case !s.local:
		s.outcome.err = fault.New(fault.Denied, "! runs no command here").Hint("a space before it sends it as a message")
	case s.own != nil:
		s.outcome.err = fault.New(fault.Usage, "your last command still runs").Hint("esc stops it")
	}
	if s.outcome.err != nil || line == "" {
		return nil
	}
	ctx, cancel := context.WithCancel(s.ctx)
	own := &ownCommand{line: line, private: private, cancel: cancel}
	command := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", line)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = s.dir, own, own, backgroundGrace
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so it cannot take the terminal, and all that it starts can be stopped
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	if s.outcome.err = command.Start(); s.outcome.err != nil {
		cancel()
		return nil
	}
	s.own, own.block = own, s.transcript.add(time.Now(), own.draw)
	s.clearLine()
	ended := make(chan error, 1)
	s.owned.Go(func() { ended <- command.Wait() })
	name := s.name
	return func() tea.Msg {
		defer cancel()
		result := ownCommandEnded{command: own, err: <-ended}
		if !private {
			result.secrets, result.unchecked = own.findSecrets(s.ctx, s.host, name)
		}
		return result
	}
}

// findSecrets returns the project's secrets. The command ran outside the sandbox, where no file is hidden, so it may have
// printed them.
func (c *ownCommand) findSecrets(ctx context.Context, host *spore.Host, name string) ([]string, error) {
	_, def, err := lookup.Definition(host.Config, name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	shown := inspection.Shown{Command: c.line, Output: c.output.String()}
	c.mu.Unlock()
	return report.HiddenValues(ctx, host.Config, def, shown)
}

func (s *screen) endOwn(ended ownCommandEnded) {
	own := ended.command
	if own.ending, own.failed = "exit status 0", ended.err != nil && !errors.Is(ended.err, exec.ErrWaitDelay); own.failed {
		own.ending = ended.err.Error()
	}
	if own.secrets = ended.secrets; ended.unchecked != nil {
		own.private, s.outcome = true, outcome{"the agent will not see the output, which could not be checked for secrets", ended.unchecked}
	}
	own.block.changed()
	if s.own = nil; !own.private && s.transcript.has(own.block) {
		s.unshared = append(s.unshared, own)
	}
}

// report returns the command and its output for the agent. Keys are masked, because the user's environment contains them and
// a command may print them.
func (c *ownCommand) report(host *spore.Host) string {
	var keys scrub.Set
	keys.Add(host.Config.Credentials()...)
	keys.Add(c.secrets...)
	return keys.String("$ " + c.line + "\n" + strings.TrimLeft(c.output.String()+"\n", "\n") + c.ending + "\n")
}

func (c *ownCommand) draw(width int, open bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark, note := paint(green, "! "), "the agent sees this with your next message"
	if c.private {
		note = "the agent will not see this"
	}
	if c.ending == "" {
		mark, note = paint(accent, "! "), "running · esc stops it"
	} else if c.failed {
		mark, note = paint(red, "! "), dotted(c.ending, note)
	}
	bar := paint(dim, "  │ ")
	lines := hangingIndent(mark, "  ", wrap(bold, c.line, width-2))
	lines = append(lines, hangingIndent(bar, bar, c.output.draw(normal, width-4, foldedOwnLines, open))...)
	return append(lines, indent(wrap(dim, note, width-2))...)
}
