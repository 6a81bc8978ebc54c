// Live gives one confined turn to a real model, served by llama.cpp on loopback. It passes if the
// model reads a report with a tool and then answers, within its limits. The answer is shown but not
// judged: that of so small a model changes even with the time in its prompt. Run it with make test-live.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/testscript/trial"
)

const (
	// A model this small fills in every argument, and reads one line at a time unless given a length.
	question = "Read 100 lines of the file data/august.md. What was the hosting cost?"
	figure   = "4,480"
	window   = "4096"
	dir      = cache + "/trial"
)

const definition = `---
name: ` + trial.Name + `
model: live/smollm2
tools: [read]
rounds: [3, 4]
cost: [0.50, 0.75]
wall: [10m, 12m]
---
You answer questions about files. Read a file before you answer.
`

func main() {
	log.SetFlags(0)
	log.SetPrefix("live: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
	log.Printf("passed: %s read the report with a tool, and answered", model)
}

func run() error {
	if err := installLlama(); err != nil {
		return err
	}
	if err := errors.Join(fetchModel(), os.RemoveAll(dir)); err != nil {
		return err
	}
	t, err := trial.Start(dir)
	if err != nil {
		return err
	}
	url, stop, err := serve()
	if err != nil {
		return err
	}
	defer stop()
	if err := errors.Join(trial.AddServer("live", url+"/v1"), os.WriteFile(dir+"/live.cmk", []byte(definition), 0o600)); err != nil {
		return err
	}
	if err := t.Define("--definition", dir+"/live.cmk"); err != nil {
		return err
	}
	sent := trial.Show("send", trial.Name, question)
	if err := errors.Join(sent, trial.Show("sql", trial.Name, "select role, message from transcript", "--json")); err != nil {
		return err
	}
	results, err := trial.Output("sql", trial.Name, "select message from transcript where role = 'tool'", "--json")
	if err != nil {
		return err
	}
	if !strings.Contains(results, figure) {
		return fmt.Errorf("no tool result holds %s, so the model did not read the report", figure)
	}
	return nil
}

// serve starts llama-server on a free port, and waits until it has loaded the model.
func serve() (url string, stop func(), err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	output, err := os.Create(dir + "/llama.log")
	if err != nil {
		return "", nil, err
	}
	defer output.Close()

	cmd := exec.Command(llamaDir+"/bin/llama-server", "--model", modelFile, "--host", "127.0.0.1", "--port", port, "--offline",
		"--ctx-size", window, "--parallel", "1", "--temp", "0", "--jinja", "--chat-template-file", "testscript/live/chat.jinja")
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + dir}, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	stop = func() { _ = cmd.Process.Kill(); <-exited }

	url = "http://127.0.0.1:" + port
	for deadline := time.After(5 * time.Minute); ; {
		select {
		case <-time.After(250 * time.Millisecond):
			if healthy(url) {
				return url, stop, nil
			}
			continue
		case <-exited:
		case <-deadline:
		}
		stop()
		return "", nil, fmt.Errorf("llama-server did not come up; see %s", output.Name())
	}
}

func healthy(url string) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
