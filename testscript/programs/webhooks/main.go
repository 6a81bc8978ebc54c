// Command webhooks sends signed deliveries to the hook gh of a server that it keeps killing, and then
// checks that each is attached to exactly one message.
//
//	webhooks COUNT SPORE
//
// Like a real sender, it repeats a request until that gets a 2xx, and never relies on a later one.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/testscript/process"
)

const senders, kills = 8, 3

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	count, name := must(strconv.Atoi(os.Args[1])), os.Args[2]
	host := must(spore.Open())
	s := &sender{hook: must(webhook.Find(host, "gh")), transport: &http.Transport{
		MaxIdleConnsPerHost: senders,
		DialContext:         func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", "api.sock") },
	}}
	s.secret = must(s.hook.Verify.Secret(host.Config.Env))
	server, queue := serve(), make(chan int)
	var group sync.WaitGroup
	for range senders {
		group.Go(func() {
			for n := range queue {
				s.deliver(n)
			}
		})
	}
	killed := 0
	for n := range count {
		if queue <- n; n%3 == 0 {
			queue <- n // at the same time as the first, by another sender
		}
		if n > 0 && n%(count/(kills+1)) == 0 && killed < kills {
			killed++
			kill(server, killed%2 == 0)
			server = serve()
		}
	}
	close(queue)
	group.Wait()
	fmt.Printf("killed %d times; %d requests were cut off\n", killed, s.cut.Load())
	for held := int64(1); held > 0; time.Sleep(20 * time.Millisecond) {
		_, held, _ = webhook.Log(host, s.hook, 0)
	}
	kill(server, false)
	audit(must(host.Workspace(name)).Dir, name, count)
}

func serve() *exec.Cmd {
	server := exec.Command("spore-api", "--socket", "api.sock")
	server.Stderr = os.Stderr
	must(0, server.Start())
	return server
}

func kill(server *exec.Cmd, launcherToo bool) {
	children := must(process.Descendants(server.Process.Pid))
	must(0, server.Process.Kill())
	for _, child := range children {
		if launcherToo && strings.Contains(child.Command(), launch.Verb) {
			_ = syscall.Kill(child.PID, syscall.SIGKILL)
		}
	}
	_ = server.Wait()
}

type sender struct {
	hook      hook.Hook
	secret    string
	transport *http.Transport
	// cut counts the deliveries that had to be sent again.
	cut atomic.Int64
}

func (s *sender) deliver(n int) {
	signed := hook.Request{Headers: map[string]string{}, Body: fmt.Appendf(nil, `{"n":%d}`, n)}
	s.hook.Verify.Sign(&signed, "push", s.secret, time.Now())
	for try := 0; ; try++ {
		request := must(http.NewRequest(http.MethodPost, "http://api/hook/gh", bytes.NewReader(signed.Body)))
		for name, value := range signed.Headers {
			request.Header.Set(name, value)
		}
		if reply, err := s.transport.RoundTrip(request); err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode == http.StatusAccepted {
				return
			}
			log.Fatalf("delivery %d got %s", n, reply.Status)
		}
		if try == 0 && n >= senders {
			s.cut.Add(1)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// audit reads the payloads that the inbox names, and not the hook's own log.
func audit(dir, name string, count int) {
	const query = "SELECT value ->> 'path' FROM inbox, json_each(files) WHERE value ->> 'path' LIKE '%/payload.json'"
	seen := make([]int, count)
	for path := range strings.FieldsSeq(string(must(exec.Command("spore", "sql", name, query).Output()))) {
		var payload struct{ N int }
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, path))), &payload))
		seen[payload.N]++
	}
	for n, times := range seen {
		if times != 1 {
			log.Fatalf("payload %d was delivered %d times", n, times)
		}
	}
	fmt.Println(count, "payloads were each in one message")
}
