package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

// An agent is one contender, with a home and a model of its own.
type agent struct {
	name, home, url string
	env             []string
	// prepare does what is not timed, and returns the arguments that a prompt is added to.
	prepare func() ([]string, error)
	// shell names the agent's tool for commands, and shellArg the argument that holds one.
	shell, shellArg string
	// pipe is added to each command, and moreArgs to its arguments, as JSON that starts with a comma.
	pipe, moreArgs string
	// meter, if set, gives the usage of each reply.
	meter func(*mockprovider.Request, mockprovider.Reply) *message.Usage

	jobs  sync.Map // by the tag in their prompts
	count atomic.Int64
}

// Each round's command differs, or spore would stop the turn for making no progress.
// The output is not in the command, so a result that only quotes the command does not pass.
const echoCommand, echoOutput = "echo hi$((6*7))-%d", "hi42-%d"

var jobTag = regexp.MustCompile(`job-\d+-tag`)

func (b *bench) newAgent(name string) (*agent, error) {
	home, err := os.MkdirTemp(b.dir, name)
	if err != nil {
		return nil, err
	}
	a := &agent{name: name, home: home, env: []string{"HOME=" + home, "PATH=/usr/bin:/bin", "LAB_API_KEY=dummy-key-for-the-bench"}}
	a.url = b.serve(a).URL + "/v1"
	return a, os.Mkdir(filepath.Join(home, "work"), 0o700)
}

func (a *agent) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Dir = a.env, filepath.Join(a.home, "work")
	return cmd
}

func (a *agent) writeFile(name, text string) error {
	path := filepath.Join(a.home, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// A job is one turn: so many shell rounds, then an answer.
type job struct {
	rounds int
	// request follows the tag in the prompt, and filler lengthens the answer.
	request, filler string
	// wait is how long the model takes to begin each reply.
	wait time.Duration
	// observe, if set, is called while the agent waits for each reply.
	observe func(*mockprovider.Request)

	cmd         *exec.Cmd
	tag, answer string
	start       time.Time
	wall        time.Duration

	mu sync.Mutex
	// arrived is when each request was in, and ready when the mock was ready to answer it.
	arrived, ready []time.Time
	fault          error
}

// assign readies a job for run.
func (a *agent) assign(j *job) error {
	args, err := a.prepare()
	if err != nil {
		return err
	}
	number := a.count.Add(1)
	j.tag, j.answer = fmt.Sprintf("job-%d-tag", number), fmt.Sprintf("finished %d.", number)
	j.cmd = a.command(append(slices.Clone(args), j.tag+j.request)...)
	a.jobs.Store(j.tag, j)
	return nil
}

// run times an assigned job, and checks that it was really done.
func (a *agent) run(j *job) error {
	defer a.jobs.Delete(j.tag)
	j.start = time.Now()
	stdout, wall, err := execute(j.cmd)
	j.wall = wall
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err != nil || j.fault != nil:
		return errors.Join(err, j.fault)
	case len(j.arrived) != j.rounds+1:
		return fmt.Errorf("%s made %d requests for %d rounds", a.name, len(j.arrived), j.rounds)
	case !strings.Contains(stdout, j.answer):
		return fmt.Errorf("%s did not print its answer, but %q", a.name, stdout)
	}
	return nil
}

func (a *agent) turn(j *job) error {
	if err := a.assign(j); err != nil {
		return err
	}
	return a.run(j)
}

// ServeHTTP is the agent's model. It notes when a request is in and when the reply is encoded, so that its own work can be left out.
func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	arrived := time.Now()
	r.Body = io.NopCloser(bytes.NewReader(body))
	var j *job
	mock := mockprovider.Server{Reply: func(request *mockprovider.Request) (reply mockprovider.Reply) {
		if reply, j = a.reply(request); a.meter != nil {
			reply.Usage = a.meter(request, reply)
		}
		return reply
	}}
	encoded := httptest.NewRecorder()
	mock.ServeHTTP(encoded, r)
	maps.Copy(w.Header(), encoded.Header())
	if j != nil {
		time.Sleep(j.wait)
		j.mu.Lock()
		j.arrived, j.ready = append(j.arrived, arrived), append(j.ready, time.Now())
		j.mu.Unlock()
	}
	w.WriteHeader(encoded.Code)
	_, _ = encoded.Body.WriteTo(w)
}

// reply also returns the job that the request belongs to, if any.
func (a *agent) reply(r *mockprovider.Request) (mockprovider.Reply, *job) {
	if r.NoCalls {
		return mockprovider.Reply{Text: "A summary of the earlier turns."}, nil
	}
	var results []string
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == message.ToolRole {
			results = append(results, m.Text)
		} else if found, ok := a.jobs.Load(jobTag.FindString(m.Text)); ok {
			return a.advance(found.(*job), r, results), found.(*job)
		}
	}
	return mockprovider.Reply{Status: http.StatusBadRequest, Error: "the request belongs to no job"}, nil
}

func (a *agent) advance(j *job, r *mockprovider.Request, results []string) mockprovider.Reply {
	j.mu.Lock()
	defer j.mu.Unlock()
	slices.Reverse(results)
	for round, result := range results {
		if !strings.Contains(result, fmt.Sprintf(echoOutput, round)) {
			j.fault = fmt.Errorf("%s did not run the command: %s", a.name, result)
		}
	}
	if j.observe != nil {
		j.observe(r)
	}
	if len(results) >= j.rounds || j.fault != nil {
		return mockprovider.Reply{Text: j.answer + j.filler}
	}
	round := len(results)
	return mockprovider.Reply{Calls: []message.Call{{
		ID: fmt.Sprintf("call_%s_%d", j.tag, round), Name: a.shell,
		Args: fmt.Sprintf(`{%q:%q%s}`, a.shellArg, fmt.Sprintf(echoCommand, round)+a.pipe, a.moreArgs),
	}}}
}

// roundTime is the mean time from the mock's being ready with one reply to the next request's arrival.
func (j *job) roundTime() time.Duration {
	var sum time.Duration
	for i := range j.rounds {
		sum += j.arrived[i+1].Sub(j.ready[i])
	}
	return sum / time.Duration(j.rounds)
}
