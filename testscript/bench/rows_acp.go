package main

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

func init() { register(row{"acp", nil, firstChunk}) }

func firstChunk(b *bench) ([]result, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	a.prepare = always(filepath.Join(b.bin, "spore-acp"), "--model", "lab/m1")
	m, err := interleave(b.runs, a.editorSession)
	if err != nil {
		return nil, err
	}
	return []result{{work: "initialize to the first chunk", unit: "ms", ours: m[0], target: under(50)}}, nil
}

// editorSession times a new process and a new session, in a project that the pass to warm up has set up.
func (a *agent) editorSession() (float64, error) {
	var j job
	if err := a.assign(&j); err != nil {
		return 0, err
	}
	defer a.jobs.Delete(j.tag)
	cmd := a.command(j.cmd.Args[:len(j.cmd.Args)-1]...)
	in, err := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	start := time.Now()
	if err = errors.Join(err, outErr, cmd.Start()); err != nil {
		return 0, err
	}
	request := func(method, params string, args ...any) {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":%s}`+"\n", method, method, fmt.Sprintf(params, args...))
	}
	request("initialize", `{"protocolVersion":1}`)
	var first time.Duration
	var said string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		switch message := gjson.Parse(lines.Text()); {
		case message.Get("error").Exists():
			err = errors.Join(errors.New(lines.Text()), in.Close())
		case message.Get("id").Str == "initialize":
			request("session/new", `{"cwd":%q,"mcpServers":[]}`, cmd.Dir)
		case message.Get("id").Str == "session/new":
			request("session/prompt", `{"sessionId":%s,"prompt":[{"type":"text","text":%q}]}`, message.Get("result.sessionId").Raw, j.tag)
		case message.Get("id").Str == "session/prompt":
			err = in.Close()
		case message.Get("params.update.sessionUpdate").Str == "agent_message_chunk":
			if said += message.Get("params.update.content.text").Str; first == 0 {
				first = time.Since(start)
			}
		}
	}
	if err = errors.Join(err, cmd.Wait()); err == nil && said != j.answer {
		err = fmt.Errorf("spore-acp streamed %q", said)
	}
	return millis(first), err
}
