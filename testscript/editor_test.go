package testscript

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/spore/spore/testscript/peers"
)

// The command editor drives one spore-acp, and checks all that it writes against the schema.
// JSON has its $VARIABLES expanded. What is read goes to stdout, and the text of the agent's messages to stderr.
//
//	editor start [-raw] [-deaf] PROGRAM ARG...   start it and, unless raw, initialize; deaf closes its stderr
//	editor new [DIR [MCP-SERVERS]]               session/new, in project by default; sets $S
//	editor prompt TEXT, editor call METHOD JSON  send a request, and read up to its answer
//	editor type TEXT, editor send METHOD JSON    only send it; editor wait reads up to the next answer
//	editor cancel, editor raw FILE               send session/cancel, or a file's bytes
//	editor until REGEXP                          read up to a line that matches
//	editor asked, editor answer JSON             read up to a request for permission; send members of its answer
//	editor choose OPTION                         both, with that option
//	editor close, editor gone                    close its stdin and wait for its end; or only wait
func init() {
	var current *editor
	commands["editor"] = func(ts *testscript.TestScript, negated bool, args []string) {
		usage(ts, negated || len(args) == 0 || args[0] != "start" && current == nil, "editor start PROGRAM, and then editor VERB ARG...")
		if args[0] == "start" {
			current = startEditor(ts, args[1:], current)
			return
		}
		current.do(args[0], append(args[1:], "", ""))
	}

	if root, err := filepath.Abs("../build/peers"); err == nil && os.Getenv(roleVariable) == "" {
		node := peers.Node.Path(root, "bin/node")
		_ = os.Setenv("SPORE_TEST_ACP_NODE", node)
		_ = os.Setenv("SPORE_TEST_ACPX", filepath.Join(peers.Acpx.Bin(root), "acpx"))
		_ = os.Setenv("SPORE_TEST_ACP_SDK", peers.ACPSDK.Path(root, "node_modules"))
	}
	conditions["acp-clients"] = func() bool {
		for _, name := range []string{"SPORE_TEST_ACP_NODE", "SPORE_TEST_ACPX", "SPORE_TEST_ACP_SDK"} {
			if _, err := os.Stat(os.Getenv(name)); err != nil {
				return false
			}
		}
		return true
	}
}

type editor struct {
	ts    *testscript.TestScript
	judge *judge
	cmd   *exec.Cmd
	in    io.WriteCloser
	lines chan string

	lastID int
	// open holds the ids of our requests that have not been waited for, and question that of the agent's last.
	open     []string
	question json.RawMessage
}

func startEditor(ts *testscript.TestScript, args []string, earlier *editor) *editor {
	flags := map[string]bool{}
	for ; strings.HasPrefix(args[0], "-"); args = args[1:] {
		flags[args[0]] = true
	}
	program := args[0]
	if !filepath.IsAbs(program) {
		program = filepath.Join(ts.Getenv("BIN"), program)
	}
	e := &editor{ts: ts, cmd: exec.Command(program, args[1:]...), lines: make(chan string, 1<<16)}
	if earlier != nil {
		e.judge = earlier.judge
	} else {
		e.judge = newJudge(ts)
	}
	ts.Check(ts.Exec("env", "-0"))
	e.cmd.Env, e.cmd.Dir = strings.Split(strings.TrimSuffix(ts.ReadFile("stdout"), "\x00"), "\x00"), ts.MkAbs(".")
	log, err := os.Create(ts.MkAbs("editor.err"))
	if flags["-deaf"] {
		var unread *os.File
		unread, log, err = os.Pipe()
		_ = unread.Close()
	}
	ts.Check(err)
	defer log.Close()
	e.cmd.Stderr = log
	e.in, err = e.cmd.StdinPipe()
	ts.Check(err)
	out, err := e.cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(e.cmd.Start())
	ts.Defer(func() { _ = e.in.Close() })
	go func() {
		defer close(e.lines)
		for lines := bufio.NewReader(out); ; {
			line, err := lines.ReadString('\n')
			if line != "" {
				e.lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	if !flags["-raw"] {
		e.do("call", []string{"initialize", `{"protocolVersion": 1}`})
	}
	return e
}

func (e *editor) do(verb string, args []string) {
	switch verb {
	case "new":
		e.send("session/new", fmt.Sprintf(`{"cwd": %q, "mcpServers": %s}`, e.ts.MkAbs(cmp.Or(args[0], "project")), cmp.Or(args[1], "[]")))
		e.ts.Setenv("S", gjson.Get(e.wait(), "result.sessionId").String())
	case "prompt", "type":
		e.send("session/prompt", fmt.Sprintf(`{"sessionId": "$S", "prompt": [{"type": "text", "text": %q}]}`, args[0]))
	case "call", "send":
		e.send(args[0], args[1])
	case "wait":
	case "cancel":
		e.write(`"method": "session/cancel", "params": {"sessionId": "$S"}`)
	case "raw":
		text := e.ts.ReadFile(args[0])
		for line := range strings.Lines(text) {
			e.judge.sent(line)
		}
		_, err := io.WriteString(e.in, text)
		e.ts.Check(err)
	case "until":
		pattern := regexp.MustCompile(args[0])
		e.read(func(_ acpMessage, line string) bool { return pattern.MatchString(line) })
	case "asked", "choose":
		e.read(func(m acpMessage, _ string) bool { return m.Method == "session/request_permission" })
		if verb == "choose" {
			e.do("answer", []string{fmt.Sprintf(`"result": {"outcome": {"outcome": "selected", "optionId": %q}}`, args[0])})
		}
	case "answer":
		e.write(fmt.Sprintf(`"id": %s, %s`, e.question, args[0]))
	case "close":
		e.ts.Check(e.in.Close())
		e.read(nil)
		e.ts.Check(e.cmd.Wait())
	case "gone":
		e.read(nil)
		_ = e.cmd.Wait()
	default:
		e.ts.Fatalf("editor has no verb %q", verb)
	}
	if verb == "prompt" || verb == "call" || verb == "wait" {
		e.wait()
	}
}

func (e *editor) send(method, params string) {
	e.lastID++
	e.open = append(e.open, strconv.Itoa(e.lastID))
	e.write(fmt.Sprintf(`"id": %d, "method": %q, "params": %s`, e.lastID, method, params))
}

func (e *editor) write(members string) {
	var line bytes.Buffer
	e.ts.Check(json.Compact(&line, []byte(`{"jsonrpc": "2.0", `+os.Expand(members, e.ts.Getenv)+"}")))
	e.judge.sent(line.String())
	_, err := fmt.Fprintln(e.in, line.String())
	e.ts.Check(err)
}

// wait takes the requests' answers in any order, and returns the line of the first.
func (e *editor) wait() (answer string) {
	e.read(func(m acpMessage, line string) bool {
		at := slices.Index(e.open, string(m.ID))
		if m.Method != "" || at < 0 {
			return false
		}
		e.open, answer = slices.Delete(e.open, at, at+1), line
		return true
	})
	return answer
}

// read goes on to the end of the output if enough is nil.
func (e *editor) read(enough func(acpMessage, string) bool) {
	stdout, stderr := e.ts.Stdout(), e.ts.Stderr()
	for limit := time.After(waitLimit); ; {
		select {
		case <-limit:
			e.ts.Fatalf("spore-acp has gone silent:\n%s", e.ts.ReadFile("editor.err"))
		case line, open := <-e.lines:
			if !open && enough == nil {
				return
			} else if !open {
				e.ts.Fatalf("spore-acp has ended:\n%s", e.ts.ReadFile("editor.err"))
			}
			m, err := e.judge.check(line)
			e.ts.Check(err)
			fmt.Fprint(stdout, line)
			if update := gjson.Get(line, "params.update"); update.Get("sessionUpdate").Str == "agent_message_chunk" {
				fmt.Fprint(stderr, update.Get("content.text").Str)
			}
			if m.Method != "" && m.ID != nil {
				e.question = m.ID
			}
			if enough != nil && enough(m, line) {
				return
			}
		}
	}
}
