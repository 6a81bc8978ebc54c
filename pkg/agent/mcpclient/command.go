package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

const (
	maxTail = 2000
	// exitTime is how long a server may take to exit once its stdin is closed.
	exitTime = 700 * time.Millisecond
)

// command is the stdio transport. Unlike the SDK's, it tolerates banners and logs on stdout.
type command struct {
	server mcpspec.Server
	log    *tail
}

func (c command) Connect(ctx context.Context) (mcp.Connection, error) {
	argv := slices.Concat([]string{c.server.Command}, c.server.Args)
	if _, err := exec.LookPath(argv[0]); err != nil && strings.Contains(strings.TrimSpace(argv[0]), " ") { // Cursor takes a whole command line
		argv = slices.Concat(strings.Fields(argv[0]), c.server.Args)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.server.Dir, os.Environ(), exitTime
	for name, value := range c.server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	printed, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, c.log, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		if err := cmd.Wait(); err != nil {
			_, _ = io.WriteString(c.log, "\n"+err.Error())
		}
		_ = stdout.Close()
		close(exited)
	}()
	messages, sifted := io.Pipe()
	go func() { _, _ = sifted.CloseWithError(splitOutput(printed, sifted, c.log)), printed.Close() }()
	return (&mcp.IOTransport{Reader: messages, Writer: input{stdin, cmd.Process.Pid, exited}, MaxLineLength: -1}).Connect(ctx)
}

// splitOutput separates a server's stdout into messages and other text, which goes to the log. A banner may lack its newline.
func splitOutput(from io.Reader, messages, log io.Writer) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, MaxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		var message struct {
			Version string `json:"jsonrpc"`
		}
		at := bytes.IndexByte(line, '{')
		if at < 0 || json.Unmarshal(line[at:], &message) != nil || message.Version != "2.0" {
			_, _ = log.Write(append(line, '\n'))
		} else if _, err := messages.Write(append(line[at:], '\n')); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}

// input is a server's stdin. Closing it ends the server.
type input struct {
	io.WriteCloser
	group  int
	exited <-chan struct{}
}

func (i input) Close() error {
	_ = i.WriteCloser.Close()
	select {
	case <-i.exited:
	case <-time.After(exitTime):
		_ = syscall.Kill(-i.group, syscall.SIGKILL)
	}
	return nil
}

// tail keeps the end of what a server has printed besides its messages.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text[max(0, len(text)-maxTail):]...)
	t.text = t.text[max(0, len(t.text)-maxTail):]
	return len(text), nil
}

// forError returns the text in a form to append to an error, and clears it.
func (t *tail) forError() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(plain.Text(string(t.text)))
	if t.text = nil; text == "" {
		return ""
	}
	return "; it said: " + text
}
