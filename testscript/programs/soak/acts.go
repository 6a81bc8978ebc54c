package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/testscript/process"
	"github.com/spore/spore/testscript/trial"
)

type act struct {
	name string
	do   func()
}

func (w *world) acts() []act {
	return []act{
		{"send", func() { expect("done", "send", "worker", "look") }},
		{"post", w.post},
		{"tick", w.tick},
		{"webhook", w.webhook},
		{"fan-out", w.fanOut},
		{"follow", w.follow},
		{"page", w.browse},
		{"kill", w.kill},
	}
}

func expect(want string, args ...string) {
	if out, err := trial.Output(args...); err != nil || !strings.Contains(out, want) {
		fail("spore %q printed %q, without %q: %v", args, out, want, err)
	}
}

// fetch reads a reply as far as the line that has want, and hangs up.
func fetch(client *http.Client, method, url, token, body, want string) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		fail("%v", err)
		return
	}
	defer response.Body.Close()
	if last, found := readUntil(response.Body, want); !found {
		fail("%s %s gave %s and %.300q, without %q", method, url, response.Status, last, want)
	}
}

func readUntil(from io.Reader, want string) (last string, found bool) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			last = line
		}
		if found = strings.Contains(line, want); found || err != nil {
			return last, found
		}
	}
}

func (w *world) post() {
	fetch(w.api, http.MethodPost, "http://api/v1/spores/worker/messages?wait=true", w.token, `{"text": "look"}`, `"stopReason":"answer"`)
}

func (w *world) webhook() {
	fetch(w.api, http.MethodPost, "http://api/hook/in", w.secret, fmt.Sprintf(`{"n": %d}`, w.hooks.Add(1)), "accepted")
}

func (w *world) tick() {
	now := time.Now().Add(time.Duration(w.slots.Add(1)) * time.Hour)
	switch out, err := trial.Output("tick", "--now", now.Format(time.RFC3339)); {
	case err == nil && strings.Contains(out, "slot: fired"):
		w.fired.Add(1)
	case err != nil || !strings.Contains(out, "a turn is running"):
		fail("a tick printed %q: %v", out, err)
	}
}

func (w *world) fanOut() {
	expect("done", "send", "leader", "divide")
	if answers := must(filepath.Glob("spores/leader/data/parts/*/out")); len(answers) != 3 {
		fail("a fan-out of 3 left the answers %q", answers)
	}
}

// follow drops a stream of the server, and kills a follower of its own, once each has had an event.
func (w *world) follow() {
	fetch(w.api, http.MethodGet, "http://api/v1/spores/worker/events?last=1", w.token, "", `"seq"`)
	tail := exec.Command("spore-tail", "worker", "-f", "-n", "1")
	events := must(tail.StdoutPipe())
	check(tail.Start())
	if last, found := readUntil(events, `"seq"`); !found {
		fail("spore-tail ended after %q", last)
	}
	_ = tail.Process.Kill()
	_ = tail.Wait()
}

func (w *world) browse() {
	fetch(http.DefaultClient, http.MethodGet, w.page+"api/spores", "", "", "worker")
	fetch(http.DefaultClient, http.MethodGet, w.page+"api/timeline?spore=worker", "", "", "pages")
}

// kill ends one process of a turn, its sender included, at a random moment.
func (w *world) kill() {
	send := exec.Command("spore", "send", "victim", "work")
	check(send.Start())
	time.Sleep(rand.N(400 * time.Millisecond))
	var turn []process.Process
	for _, p := range w.strangers() {
		if strings.Contains(p.Command(), "victim") {
			turn = append(append(turn, p), must(process.Descendants(p.PID))...)
		}
	}
	if len(turn) > 0 {
		_ = syscall.Kill(turn[rand.N(len(turn))].PID, syscall.SIGKILL)
	}
	_ = send.Wait()
}

// audit checks that all the work was done, which shows that the load was real.
func (w *world) audit() {
	expect("done", "send", "victim", "recover")
	w.settle()
	for _, name := range must(os.ReadDir("spores")) {
		if !name.IsDir() || strings.HasPrefix(name.Name(), ".") {
			continue
		}
		ends := spore("sql", name.Name(), "SELECT coalesce(stopReason, 'open'), count(*) FROM turns GROUP BY 1")
		fmt.Printf("%s's turns: %s\n", name.Name(), strings.Join(strings.Fields(ends), " "))
		if strings.Contains(ends, "open") || name.Name() != "victim" && strings.Contains(ends, "\n") {
			fail("%s has turns with no answer", name.Name())
		}
	}
	expect(fmt.Sprint(w.hooks.Load()), "sql", "worker", "SELECT count(*) FROM inbox WHERE origin = 'hook' AND turnNo IS NOT NULL")
	if fired, delivered := w.fired.Load(), w.delivered.Load(); fired != delivered {
		fail("%d slots fired, and %d answers were delivered", fired, delivered)
	}
}
