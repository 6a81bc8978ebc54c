package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
	"github.com/spore/spore/testscript/process"
	"github.com/spore/spore/testscript/trial"
)

// A short history and retention keep compaction and pruning in the load.
const definition = `---
name: %[1]s
model: lab/m1
tools: [exec, wsexec]
rounds: [20, 30]
cost: [5, 10]
wall: [1m, 2m]
history: 8000
retain: 5
---
You are the %[1]s.
`

const precursor = `---
name: sum
rounds: [5, 7]
cost: [0.10, 0.15]
wall: [1m, 2m]
on-wrap: discard
---
You reduce a document.
`

const fanOut = `rm -rf data/parts; for n in 1 2 3; do mkdir -p data/parts/$n; echo part >data/parts/$n/in; done; ` +
	`$SPORE_FANOUT --precursor sum --parts data/parts --prompt in --answer out`

// world is the spores under load, and their servers. Only the victim's processes are killed.
type world struct {
	dir, token, secret, page string
	api                      *http.Client
	servers                  map[int]*server
	// A slot is not fired if a turn is running. delivered counts the answers that reached the schedule's address.
	slots, fired, hooks, delivered atomic.Int64
}

func makeWorld(dir string) *world {
	check(os.Mkdir(dir, 0o700))
	w := &world{dir: must(trial.Start(dir)).Dir, secret: rand.Text(), servers: map[int]*server{}}
	check(os.Chdir(w.dir))
	check(os.Mkdir("tmp", 0o700))
	check(os.Setenv("TMPDIR", filepath.Join(w.dir, "tmp")))
	check(os.Setenv("SOAK_HOOK", w.secret))

	provider := httptest.NewServer(&mockprovider.Server{Strict: true, Forget: true, Reply: reply})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var posted struct{ Turn any } // a notice of a missed slot has none
		if json.NewDecoder(r.Body).Decode(&posted) == nil && posted.Turn != nil {
			w.delivered.Add(1)
		}
	}))
	spore("provider", "add", "lab", "--api", "messages", "--url", provider.URL)
	spore("provider", "price", "lab/m1", "--input", "0.001", "--output", "0.001")
	for _, name := range []string{"worker", "leader", "victim"} {
		write(name+".cmk", fmt.Sprintf(definition, name))
		spore("define", name, "--definition", name+".cmk")
	}
	write("spores/leader/precursors/sum.cmk", precursor)
	write("slot.cmk", "---\nwhen: 0 * * * *\ntz: UTC\nif: true\nto: "+receiver.URL+"\n---\nReport.\n")
	spore("schedule", "set", "worker", "slot", "slot.cmk")
	write("config/spore/hooks.json", `{"in": {"spore": "worker", "perHour": 1000, "perDay": 1000,
		"verify": {"header": "Authorization", "prefix": "Bearer ", "token": "${SOAK_HOOK}"}}}`)
	w.token = spore("api", "add", "soak", "*")
	w.serve()
	return w
}

func reply(request *mockprovider.Request) mockprovider.Reply {
	switch {
	case request.NoCalls || len(request.Tools) == 0 || request.Last().Role == message.ToolRole:
		return mockprovider.Reply{Text: "done " + strings.Repeat("and so on ", 20)}
	case strings.Contains(request.System, "You are the leader."):
		return mockprovider.Reply{Calls: []message.Call{{Name: "wsexec", Args: fmt.Sprintf(`{"command": %q}`, fanOut)}}}
	case strings.Contains(request.System, "You are the victim."):
		return mockprovider.Reply{Calls: []message.Call{{Name: "wsexec", Args: `{"command": "setsid sleep 600 & mktemp; sleep 0.3"}`}}}
	}
	return mockprovider.Reply{Calls: []message.Call{{Name: "exec", Args: `{"command": "ls data"}`}}}
}

func (w *world) serve() {
	start := func(command *exec.Cmd) {
		command.Stderr, command.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
		check(command.Start())
	}
	start(exec.Command("spore-api", "--socket", filepath.Join(w.dir, "api.sock")))
	start(exec.Command("spore-tail", "--all", "-f"))
	view := exec.Command("spore-view")
	address := bufio.NewReader(must(view.StdoutPipe()))
	start(view)
	w.page = strings.TrimSpace(must(address.ReadString('\n')))

	w.api = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", "api.sock") },
	}}
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		response, err := w.api.Get("http://api/v1/openapi.json")
		if err == nil {
			check(response.Body.Close())
			break
		} else if time.Now().After(deadline) {
			check(err)
		}
	}
	for _, p := range must(process.Descendants(os.Getpid())) {
		words := strings.Fields(p.Command())
		w.servers[p.PID] = &server{name: strings.Join(words[:min(2, len(words))], " "), pid: p.PID}
	}
}

func write(path, text string) { check(os.WriteFile(path, []byte(text), 0o600)) }

func spore(args ...string) string { return strings.TrimSpace(must(trial.Output(args...))) }
