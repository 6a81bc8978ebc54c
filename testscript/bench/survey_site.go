package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

// A site is a home with one size of an input. It has a spore named one, whose model obeys orders,
// and a spore named guest, whose agent runs the last line of its prompt.
type site struct {
	*agent
	size int
}

const (
	siteDefinition = `---
name: one
model: lab/m1
models: [lab/m1, lab/m2]
tools: [read, write, edit, exec, wsexec]
rounds: [4000, 4500]
cost: [50, 60]
wall: [10m, 12m]
extend.wall: 1h
%s
---
Do as you are asked.
`
	shellAgent  = "---\napis: [chat]\ncommand: [sh, -c, 'tail -n 1 | sh']\nenv: [URL=$(url)/chat/completions, KEY=$(key)]\n---\n"
	siteKey     = "dummy-key-for-the-bench"
	siteToken   = "a-dummy-token-for-the-survey-alone"
	greetAction = "---\nrun: [/bin/echo, greetings]\n---\nGreet the owner.\n"
)

func (b *bench) newSite(in input, size int) (site, error) {
	a, err := b.spore()
	self, selfErr := os.Executable()
	if err := errors.Join(err, selfErr); err != nil {
		return site{}, err
	}
	// The provider's batches end once ~/ended exists. The other paths stand for a collector of traces, and for any host.
	mux := http.NewServeMux()
	batches := &mockprovider.Batches{Server: &mockprovider.Server{Forget: true, Key: siteKey, Reply: obey},
		Ended:  func() bool { _, err := os.Stat(filepath.Join(a.home, "ended")); return err == nil },
		Making: func() int { return 0 }, Made: func(int) {}, Failing: func(int) string { return "" },
	}
	mux.Handle("/v1/", batches.Handler())
	mux.HandleFunc("/v1/traces", discard)
	mux.HandleFunc("/", discard)
	server := httptest.NewServer(mux)
	b.cleanups = append(b.cleanups, server.Close)
	a.env = append(a.env, "PATH="+a.home+":"+b.bin+":/usr/bin:/bin", "N="+strconv.Itoa(size), "SERVER="+server.URL, "TOKEN="+siteToken)
	fields := in.fields
	if !strings.Contains(fields, "network:") {
		fields += "\nnetwork: []"
	}
	s, one := site{a, size}, fmt.Sprintf(siteDefinition, strings.ReplaceAll(fields, "$HOST", server.Listener.Addr().String()))
	err = errors.Join(
		os.Symlink(self, filepath.Join(a.home, clientName)),
		a.writeFile("one.cmk", one),
		a.writeFile("guest.cmk", strings.Replace(one, "name: one", "name: guest\nagent: shell", 1)),
		a.writeFile("part.cmk", strings.Replace(fmt.Sprintf(precursor, ""), "model: low\n", "", 1)),
		a.writeFile(".config/spore/agents/shell.cmk", shellAgent),
		a.writeFile(".config/spore/actions/greet.cmk", greetAction),
		a.writeFile(".config/spore/api.json", `{"callers": {"all": {"token": "${TOKEN}", "spores": ["*"]}}}`),
		s.prepared(`spore provider add lab --api chat --url $SERVER/v1; spore config set model lab/m1
			spore define one --definition ~/one.cmk; spore define guest --definition ~/guest.cmk; spore send one hello`))
	if err == nil && in.make != nil {
		err = in.make(s, size)
	}
	return s, err
}

func discard(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }

// shell runs lines that must all succeed, and waits for all that they start.
func (s site) shell(lines string) (string, error) {
	printed, _, err := execute(s.command("/bin/sh", "-ec", lines))
	return printed, errors.Join(err, settle())
}

func (s site) prepared(lines string) error {
	_, err := s.shell(lines)
	return err
}

var order = regexp.MustCompile(`(?m)^(run|say|calls|read|edit) (.*)`)

// obey answers "run COMMAND", "read ARGS" and "edit ARGS" with that call and then its result, "say BYTES" with so
// much text, and "calls COUNT" with so many reads, 20 to a round. To anything else it says ok.
func obey(r *mockprovider.Request) mockprovider.Reply {
	if r.NoCalls {
		return mockprovider.Reply{Text: "A summary of the earlier turns."}
	}
	var results []string
	var given []string
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == message.ToolRole {
			results = append(results, m.Text)
		} else if m.Role == message.User && r.Messages[max(i-1, 0)].Role != message.ToolRole { // else it is a note in mid-turn
			given = order.FindStringSubmatch(m.Text[:min(len(m.Text), 4096)])
			break
		}
	}
	if given == nil {
		return mockprovider.Reply{Text: "ok"}
	}
	verb, rest := given[1], given[2]
	count, _ := strconv.Atoi(rest)
	var reply mockprovider.Reply
	switch {
	case verb == "say":
		reply.Text, reply.Usage = strings.Repeat("Some words, 20 long\n", count/20), &message.Usage{Input: 1, Output: 1}
	case verb == "calls" && len(results) < count:
		for i := len(results); i < min(count, len(results)+20); i++ {
			reply.Calls = append(reply.Calls, message.Call{Name: "read", Args: fmt.Sprintf(`{"path": "reference.md", "unit": "bytes", "offset": %d, "length": %d}`, i%1000, 1+i/1000)})
		}
	case len(results) > 0:
		reply.Text = fmt.Sprintf("%d results: %s", len(results), results[0])
	case verb == "run":
		reply.Calls = []message.Call{{Name: "wsexec", Args: fmt.Sprintf(`{"command": %q, "timeout": 100}`, rest)}}
	default:
		reply.Calls = []message.Call{{Name: verb, Args: rest}}
	}
	return reply
}
