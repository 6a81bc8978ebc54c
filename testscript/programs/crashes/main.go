// Command crashes sends a spore many messages, and does harm during each: it kills one of the turn's
// processes at a random moment, or fills the disk. It then checks that nothing was lost or done twice.
//
// It serves a strict provider itself, and makes the spore "victim".
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
	"github.com/spore/spore/testscript/process"
)

// A short history makes compaction part of what gets interrupted.
const definition = `---
name: victim
model: lab/m1
tools: [exec, wsexec]
rounds: [8, 10]
cost: [5, 10]
wall: [1m, 2m]
history: 6000
retain: 3
---
You work.
`

type campaign struct {
	random *rand.Rand
	// filler is a file on the small disk that holds the spore, if there is one.
	filler string
	// span is how long an unharmed turn takes.
	span     time.Duration
	accepted []string
	harms    map[string]int
}

func main() {
	turns := flag.Int("turns", 40, "how many turns to harm")
	seed := flag.Uint64("seed", 1, "the seed of the choices")
	filler := flag.String("fill", "", "a file to fill its disk with, in one turn of five")
	flag.Parse()
	log.SetFlags(0)
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

	var rejected atomic.Int64
	provider := httptest.NewServer(&mockprovider.Server{Strict: true, Forget: true, Reply: reply, Log: rejections{&rejected}})
	spore("provider", "add", "lab", "--api", "messages", "--url", provider.URL)
	spore("provider", "price", "lab/m1", "--input", "2", "--output", "10")
	check(os.WriteFile("victim.cmk", []byte(definition), 0o600))
	spore("define", "victim", "--definition", "victim.cmk")

	c := &campaign{random: rand.New(rand.NewPCG(*seed, 0)), filler: *filler, harms: map[string]int{}}
	for turn := range *turns {
		if turn%10 == 0 {
			c.unharmed(fmt.Sprintf("calm %d", turn))
		}
		c.harmed(fmt.Sprintf("message %d", turn))
	}
	c.unharmed("last")
	waitForNoProcess()
	if rejected.Load() > 0 {
		log.Fatalf("the provider rejected %d requests", rejected.Load())
	}
	c.audit()
	fmt.Printf("%d turns harmed, %d messages accepted, none lost: %v\n", *turns, len(c.accepted), c.harms)
}

func reply(request *mockprovider.Request) mockprovider.Reply {
	if request.NoCalls || request.Last().Role == message.ToolRole {
		return mockprovider.Reply{Text: "done " + strings.Repeat("and so on ", 100), Pace: 100 * time.Microsecond}
	}
	return mockprovider.Reply{Thinking: "Two things to do.", Calls: []message.Call{
		{Name: "exec", Args: `{"command": "sleep 0.003; echo looked"}`},
		{Name: "wsexec", Args: `{"command": "setsid sleep 30 & echo step >> data/steps"}`},
	}}
}

// rejections counts, and shows, the logged requests that the provider refused.
type rejections struct{ count *atomic.Int64 }

func (r rejections) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(`"rejected":`)) {
		r.count.Add(1)
		log.Printf("%.400s", line)
	}
	return len(line), nil
}

// unharmed must be answered, whatever came before it.
func (c *campaign) unharmed(text string) {
	start := time.Now()
	if answer := spore("send", "victim", text); !strings.HasPrefix(answer, "done") {
		log.Fatalf("%q was answered with %q", text, answer)
	}
	c.span = time.Since(start)
	c.accepted = append(c.accepted, text)
}

func (c *campaign) harmed(text string) {
	var out bytes.Buffer
	send := exec.Command("spore", "send", "victim", text, "--json")
	send.Stdout = &out
	check(send.Start())
	time.Sleep(time.Duration(c.random.Float64() * float64(c.span)))
	if c.filler != "" && c.random.IntN(5) == 0 {
		c.fill()
		defer func() { check(os.Remove(c.filler)) }()
	} else {
		c.kill()
	}
	stuck := time.AfterFunc(time.Minute, func() { log.Fatalf("the send of %q is stuck", text) })
	_ = send.Wait()
	waitForNoProcess()
	stuck.Stop()
	if strings.HasPrefix(out.String(), `{"event":"sent"`) {
		c.accepted = append(c.accepted, text)
	}
}

func (c *campaign) kill() {
	alive, err := process.Descendants(os.Getpid())
	check(err)
	choice := c.random.Float64()
	if len(alive) == 0 {
		return
	}
	victim := alive[int(choice*float64(len(alive)))]
	if words := strings.Fields(victim.Command()); len(words) > 0 {
		if words[0] == "spore" && len(words) > 1 {
			words[0] = words[1]
		}
		c.harms[words[0]]++
	}
	_ = syscall.Kill(victim.PID, syscall.SIGKILL)
}

func (c *campaign) fill() {
	file, err := os.Create(c.filler)
	check(err)
	defer file.Close()
	for size := 1 << 20; size > 0; size /= 16 {
		for block := make([]byte, size); ; {
			_, err := file.Write(block)
			if errors.Is(err, syscall.ENOSPC) {
				break
			}
			check(err)
		}
	}
	c.harms["full disk"]++
}

// waitForNoProcess reaps orphans, and fails if any stays.
func waitForNoProcess() {
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
		if time.Now().After(deadline) {
			left, _ := process.Descendants(os.Getpid())
			for _, p := range left {
				log.Print("left: ", p.Command())
			}
			log.Fatal("processes outlived their turn")
		}
	}
}

func spore(args ...string) string {
	command := exec.Command("spore", args...)
	var complaints bytes.Buffer
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		log.Fatalf("spore %q: %v\n%s", args, err, &complaints)
	}
	return string(out)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
