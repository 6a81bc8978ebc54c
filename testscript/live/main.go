// Live serves a real model with llama.cpp on loopback. For make test-live it gives the model one confined
// turn, which passes if the model reads a report with a tool and answers with the figure asked for.
// For make conform-live it runs spore conform on the model.
package main

import (
	"cmp"
	"errors"
	"flag"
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
	question = "Read data/august.md. What was the hosting cost?"
	figure   = "4,480"
	modelID  = "live/granite"
	window   = 8192
	// maxOutput ends a reply that repeats itself, which would take many minutes to fill the window.
	maxOutput = 400
	dir       = cache + "/trial"
)

const definition = `---
name: ` + trial.Name + `
model: ` + modelID + `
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
	scoring := flag.Bool("conform", false, "run spore conform, on the tasks named or on all")
	flag.Parse()
	job := askOnce
	if *scoring {
		job = conform
	}
	if err := run(job); err != nil {
		log.Fatal(err)
	}
}

func run(job func(trial.Trial) error) error {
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
	settings := fmt.Appendf(nil, `{"home": %q, "prices": {%q: {"window": %d, "maxOutput": %d}}}`, t.Dir+"/spores", modelID, window, maxOutput)
	if err := errors.Join(os.WriteFile(dir+"/config/spore/config.json", settings, 0o600), trial.AddServer("live", url+"/v1")); err != nil {
		return err
	}
	return job(t)
}

// conform takes a score short of full marks for a result, not a failure.
func conform(trial.Trial) error {
	err := trial.Show(append([]string{"conform", "--model", modelID, "--rounds", "5", "--wall", "30m"}, flag.Args()...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil
	}
	return err
}

func askOnce(t trial.Trial) error {
	if err := os.WriteFile(dir+"/live.cmk", []byte(definition), 0o600); err != nil {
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
	answer, err := trial.Output("sql", trial.Name, "select text from transcript where role = 'assistant' order by entryNo desc limit 1")
	if err != nil {
		return err
	}
	if digits := strings.NewReplacer(",", "").Replace; !strings.Contains(digits(answer), digits(figure)) {
		return fmt.Errorf("the answer does not state %s", figure)
	}
	log.Printf("passed: %s read the report with a tool, and answered with its figure", model)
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

	cmd := exec.Command(cmp.Or(os.Getenv("LLAMA_SERVER"), llamaDir+"/bin/llama-server"),
		"--model", modelFile, "--host", "127.0.0.1", "--port", port, "--offline",
		"--ctx-size", strconv.Itoa(window), "--parallel", "1", "--temp", "0", "--jinja", "--chat-template-file", "testscript/live/chat.jinja")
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
