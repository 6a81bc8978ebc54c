package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/spore"
)

// clientName is the name under which this program is a probe's way to the other interfaces.
// A server is started for the one request, and so counts in its cost.
//
//	via api PATH [BODY-FILE]
//	via view PATH
//	via acp METHOD [SPORE [PROMPT-FILE]]
//	via library Ask|Log|Watch|List [ATTACHMENT]
const clientName = "via"

func runClient(args []string) error {
	args = append(args, "", "", "", "")
	switch args[0] {
	case "api":
		return request(exec.Command("spore-api", "--listen", "0"), "spore-api: listening on %s", "http://%s"+args[1], args[2])
	case "view":
		return request(exec.Command("spore-view"), "%s", "%sapi/"+args[1], "")
	case "acp":
		return callEditorMethod(args[1], args[2], args[3])
	case "library":
		return callLibrary(args[1], args[2])
	}
	return fmt.Errorf("no interface is named %q", args[0])
}

// request reads a server's address from its first line, and prints its reply to one request.
func request(server *exec.Cmd, greeting, url, bodyFile string) error {
	said, err := server.StdoutPipe()
	server.Stderr = server.Stdout
	if err := errors.Join(err, server.Start()); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Signal(syscall.SIGTERM), server.Wait() }()
	var address string
	if _, err := fmt.Fscanf(said, greeting, &address); err != nil {
		return err
	}
	r, err := http.NewRequest(http.MethodGet, fmt.Sprintf(url, address), nil)
	if err != nil {
		return err
	}
	if bodyFile != "" {
		body, err := os.Open(bodyFile)
		if err != nil {
			return err
		}
		r.Method, r.Body = http.MethodPost, body
		r.ContentLength, _ = body.Seek(0, io.SeekEnd)
		_, _ = body.Seek(0, io.SeekStart)
		r.Header.Set("Expect", "100-continue") // so that a refusal is heard
	}
	r.Header.Set("Authorization", "Bearer "+siteToken)
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(os.Stdout, reply.Body); err == nil && reply.StatusCode >= 300 {
		err = errors.New(reply.Status)
	}
	return err
}

// callEditorMethod prints what spore-acp sends for one method of session/, and for a prompt in that session if there is a file of one.
func callEditorMethod(method, name, promptFile string) error {
	cmd := exec.Command("spore-acp")
	if name != "" {
		cmd.Args = append(cmd.Args, "--spore", name)
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	dir, dirErr := os.Getwd()
	if err := errors.Join(inErr, outErr, dirErr, cmd.Start()); err != nil {
		return err
	}
	lines, printed := bufio.NewReader(out), bufio.NewWriter(os.Stdout)
	call := func(method string, params ...io.Reader) error {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":`, method)
		_, err := io.Copy(in, io.MultiReader(append(params, text("}\n"))...))
		for err == nil {
			var line string
			line, err = lines.ReadString('\n')
			_, _ = printed.WriteString(line)
			if gjson.Get(line, "method").Exists() {
				continue
			} else if gjson.Get(line, "error").Exists() {
				return errors.New("spore-acp refused")
			}
			break
		}
		return err
	}
	err := call("initialize", text(`{"protocolVersion":1}`))
	if err == nil {
		err = call("session/"+method, text(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, name, dir))
	}
	if err == nil && promptFile != "" {
		var prompt *os.File
		if prompt, err = os.Open(promptFile); err == nil {
			err = call("session/prompt", text(`{"sessionId":%q,"prompt":[`, name), prompt, text("]}"))
		}
	}
	return errors.Join(err, printed.Flush(), in.Close(), cmd.Wait())
}

func text(format string, args ...any) io.Reader {
	return strings.NewReader(fmt.Sprintf(format, args...))
}

// callLibrary prints, for the spore named one, a method's result or how many items it ranged over.
func callLibrary(method, attachment string) error {
	host, err := spore.Open()
	if err != nil {
		return err
	}
	var result any
	switch ctx := context.Background(); method {
	case "Ask":
		message := spore.Message{Text: "hello"}
		if attachment != "" {
			message.Attachments = []spore.Attachment{{Path: attachment}}
		}
		result, err = host.Ask(ctx, "one", message, spore.Observer{})
	case "List":
		result, err = host.List(spore.ListOptions{})
	case "Log":
		result, err = countItems(host.Log("one", spore.LogOptions{}))
	case "Watch":
		result, err = countItems(host.Watch(ctx, "one", spore.WatchOptions{Events: []string{"turn_end"}}))
	default:
		err = fmt.Errorf("no method is named %q", method)
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(result))
}

func countItems[T any](items iter.Seq2[T, error]) (count int, err error) {
	for _, err = range items {
		count++
	}
	return count, err
}
