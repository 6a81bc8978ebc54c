package tool

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/sandbox"
)

// TestMain seeds the property tests; -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

type with map[string]any

// bench is a workspace with no sandbox, so that whatever is refused here is refused by this package.
type bench struct {
	*Box
	t  *testing.T
	no protocol.CallNo
}

func newBench(t *testing.T) *bench {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Mkdir(dir+"/data", 0o755))
	b := &bench{t: t}
	b.Box = New(protocol.Setup{
		Workspace: dir, Dir: dir, Calls: dir + "/calls/r", Writable: []string{dir + "/data"},
		Env:       []string{"PATH=/usr/bin:/bin", "HOME=" + dir + "/data", "WHO=run"},
		MaxOutput: 1 << 20, Images: 1, ImageBytes: 1024,
	}, b.startPlain, func(path string) (protocol.Seen, error) { return protocol.Seen{Path: path}, nil })
	return b
}

type plainProcess struct{ *exec.Cmd }

func (b *bench) startPlain(command sandbox.Command, stdin, stdout, stderr *os.File) (Process, error) {
	cmd := &exec.Cmd{Path: command.Argv[0], Args: command.Argv, Env: command.Env, Dir: command.Dir, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if stdout != nil {
		cmd.Stdout = stdout
	}
	if stderr != nil {
		cmd.Stderr = stderr
	}
	return plainProcess{cmd}, cmd.Start()
}

func (p plainProcess) Kill() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }

func (p plainProcess) Wait() (sandbox.Exit, error) {
	if err := p.Cmd.Wait(); p.ProcessState == nil {
		return sandbox.Exit{}, err
	}
	if status := p.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return sandbox.Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal())}, nil
	}
	return sandbox.Exit{Code: p.ProcessState.ExitCode()}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) run(name string, args with, env ...string) protocol.ToolResult {
	text, err := json.Marshal(args)
	must(b.t, err)
	b.no++
	return b.Run(protocol.ToolCall{No: b.no, Call: message.Call{Name: name, Args: string(text)}}, env)
}

// want runs a call and checks its outcome, and that its text holds each part.
func (b *bench) want(name string, args with, outcome protocol.Outcome, parts ...string) protocol.ToolResult {
	b.t.Helper()
	result := b.run(name, args)
	good := result.Outcome == outcome && (result.Error == "") == (outcome == protocol.OK)
	for _, part := range parts {
		good = good && strings.Contains(result.Text, part)
	}
	if !good {
		b.t.Errorf("%s %.200v: got %s (%s) %.600q, want %s %q", name, args, result.Outcome, result.Error, result.Text, outcome, parts)
	}
	return result
}

func (b *bench) path(name string) string { return filepath.Join(b.setup.Dir, name) }

func (b *bench) put(name, content string) {
	must(b.t, os.WriteFile(b.path(name), []byte(content), 0o644))
}

func (b *bench) holds(name, want string) {
	b.t.Helper()
	if got, err := os.ReadFile(b.path(name)); err != nil || string(got) != want {
		b.t.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

func (b *bench) lacks(name string) {
	b.t.Helper()
	if _, err := os.Lstat(b.path(name)); !errors.Is(err, os.ErrNotExist) {
		b.t.Errorf("%s is there: %v", name, err)
	}
}

func TestEveryCallLeavesItsRecord(t *testing.T) {
	b := newBench(t)
	written := b.want("write", with{"path": "data/a", "content": "abc"}, protocol.OK, "created data/a (3 bytes)")
	b.holds("calls/r/1.json", written.Record+"\n")
	var kept record
	must(t, json.Unmarshal([]byte(written.Record), &kept))
	if kept.File.SHA256 != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" || kept.File.Mtime == "" {
		t.Errorf("the record is %s", written.Record)
	}
	b.holds("calls/r/2.json", b.want("nonesuch", nil, protocol.Refused, "no tool").Record+"\n")
	b.want("ask", with{"question": "Which?"}, protocol.OK)
	b.want("quiet", with{}, protocol.Refused, "because")
}

func TestACrashIsAResult(t *testing.T) {
	b := newBench(t)
	b.start = func(sandbox.Command, *os.File, *os.File, *os.File) (Process, error) { panic("boom") }
	b.want("exec", with{"command": "true"}, protocol.Exited, "boom")
}
