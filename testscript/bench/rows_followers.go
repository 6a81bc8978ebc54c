package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

func init() { register(row{"follow", nil, followLatency}, row{"idle", nil, idleFollowers}) }

// An audience is a spore whose events the bench commits itself, a server, and followers.
type audience struct {
	*agent
	bin        string
	rec        *record.Record
	url, token string
	server     *exec.Cmd
	tails      []*exec.Cmd
	streams    []io.Closer
}

func (b *bench) withAudience(measure func(*audience) ([]result, error)) ([]result, error) {
	a, err := b.sporeWith("")
	if err != nil {
		return nil, err
	}
	au := &audience{agent: a, bin: b.bin}
	ws, err := workspace.Find(filepath.Join(a.home, ".spore"), "one")
	if err == nil {
		au.rec, err = record.Open(ws)
	}
	if err != nil {
		return nil, err
	}
	defer au.close()
	if err := au.serve(); err != nil {
		return nil, err
	}
	return measure(au)
}

func (au *audience) serve() (err error) {
	program := filepath.Join(au.bin, "spore-api")
	if au.token, _, err = execute(au.command(program, "add", "bench", "one")); err != nil {
		return err
	}
	server := au.command(program, "--listen", "0")
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	au.server = server
	_, err = fmt.Fscanf(log, "spore-api: listening on %s", &au.url)
	return err
}

func (au *audience) close() {
	for _, stream := range au.streams {
		_ = stream.Close()
	}
	for _, cmd := range append(au.tails, au.server) {
		if cmd != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	au.rec.Close()
}

func (au *audience) tail() (*bufio.Scanner, error) {
	cmd := au.command(filepath.Join(au.bin, "spore-tail"), "one", "--follow")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	au.tails = append(au.tails, cmd)
	return bufio.NewScanner(out), nil
}

func (au *audience) stream() (*bufio.Scanner, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+au.url+"/v1/spores/one/events", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + strings.TrimSpace(au.token)}, "Accept": {"text/event-stream"}}
	reply, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	au.streams = append(au.streams, reply.Body)
	return bufio.NewScanner(reply.Body), nil
}

// announce commits an event, and times it from the start of the transaction until every follower has it.
func (au *audience) announce(followers ...*bufio.Scanner) (time.Duration, error) {
	start := time.Now()
	id := fmt.Sprint("mark", start.UnixNano())
	if err := au.rec.Write(func(tx record.Tx) { tx.Emit(record.Run{ID: id, TurnID: id}, event.Round{Index: 1}) }); err != nil {
		return 0, err
	}
	for _, follower := range followers {
		for !strings.Contains(follower.Text(), id) {
			if !follower.Scan() {
				return 0, errors.Join(errors.New("a follower has ended"), follower.Err())
			}
		}
	}
	return time.Since(start), nil
}

func followLatency(b *bench) (results []result, err error) {
	const events, gap = 200, 10 * time.Millisecond
	return b.withAudience(func(au *audience) ([]result, error) {
		for i, follow := range []func() (*bufio.Scanner, error){au.tail, au.stream} {
			follower, err := follow()
			if err == nil {
				_, err = au.announce(follower)
			}
			took := make([]time.Duration, events)
			for n := 0; err == nil && n < events; n++ {
				time.Sleep(gap) // so that the follower is asleep
				took[n], err = au.announce(follower)
			}
			if err != nil {
				return nil, err
			}
			slices.Sort(took)
			work := "commit to " + []string{"spore-tail", "an SSE client"}[i]
			results = append(results, result{work: work + ", median", unit: "ms", ours: millis(took[events/2]), target: under(5)},
				result{work: work + ", p99", unit: "ms", ours: millis(took[events*99/100])})
		}
		return results, nil
	})
}

func idleFollowers(b *bench) ([]result, error) {
	const count, rest = 100, 5 * time.Second
	return b.withAudience(func(au *audience) ([]result, error) {
		var followers []*bufio.Scanner
		for range count {
			tail, tailErr := au.tail()
			stream, streamErr := au.stream()
			if err := errors.Join(tailErr, streamErr); err != nil {
				return nil, err
			}
			followers = append(followers, tail, stream)
		}
		if _, err := au.announce(followers...); err != nil {
			return nil, err
		}
		time.Sleep(time.Second)
		tails, server := cpuTime(au.tails...), cpuTime(au.server)
		if tails == 0 {
			return nil, errors.New("this kernel keeps no schedstat")
		}
		time.Sleep(rest)
		tails, server = cpuTime(au.tails...)-tails, cpuTime(au.server)-server
		_, err := au.announce(followers...) // they were idle, and not dead
		return []result{
			{work: "CPU of 100 idle spore-tails in 5 s", unit: "ms", ours: millis(tails), target: under(5)},
			{work: "CPU of 100 idle SSE streams in 5 s", unit: "ms", ours: millis(server), target: under(5)},
		}, err
	})
}

func cpuTime(commands ...*exec.Cmd) (total time.Duration) {
	for _, cmd := range commands {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))
		for _, path := range threads {
			var running time.Duration
			stat, _ := os.ReadFile(path)
			_, _ = fmt.Sscan(string(stat), &running)
			total += running
		}
	}
	return total
}
