package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/testscript/peers"
)

func init() {
	register(row{"guest", []peers.Package{peers.Codex, peers.Node}, guestTurn}, row{"relay", nil, relayedCall})
}

// guestSpore sends each prompt to a new spore with this agent, so that no conversation is resumed.
func (b *bench) guestSpore(name, path string) (*agent, error) {
	a, err := b.sporeWith("")
	if err != nil {
		return nil, err
	}
	a.env = append(a.env, "PATH="+path+":/usr/bin:/bin")
	defined := 0
	a.prepare = func() ([]string, error) {
		defined++
		spore := fmt.Sprint("g", defined)
		return b.verb("send", spore), a.runAll(b.verb("define", spore, "--definition", "guest.cmk"))
	}
	text := strings.Replace(fmt.Sprintf(definition, "agent: "+name), "name: one\n", "", 1)
	return a, a.writeFile("work/guest.cmk", strings.Replace(text, "[40, 45]", "[400, 450]", 1))
}

// guestTurn sets codex in a spore against codex alone. Both have its own sandbox off, and start from an empty state directory.
func guestTurn(b *bench) ([]result, error) {
	alone, err := b.codex()
	if err != nil {
		return nil, err
	}
	args, _ := alone.prepare()
	confined, err := b.guestSpore("codex", filepath.Dir(args[0]))
	if err == nil {
		err = confined.runAll(b.verb("provider", "add", "lab", "--api", "responses", "--url", confined.url))
	}
	if err != nil {
		return nil, err
	}
	if _, err := turnTime(confined); err != nil {
		return nil, err
	}
	// It gets the very configuration that spore wrote.
	config, err := os.ReadFile(filepath.Join(confined.home, ".spore/g1/home/.agents/g1/codex/config.toml"))
	if err != nil {
		return nil, err
	}
	alone.env = append(alone.env, "SPORE_GUEST_KEY=dummy")
	alone.prepare = func() ([]string, error) {
		if err := os.RemoveAll(filepath.Join(alone.home, ".codex")); err != nil {
			return nil, err
		}
		return []string{args[0], "exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"},
			alone.writeFile(".codex/config.toml", strings.Replace(string(config), "http://127.0.0.1:61081/v1", alone.url, 1))
	}
	m, err := interleave(b.runs, func() (float64, error) { return turnTime(confined) }, func() (float64, error) { return turnTime(alone) })
	if err != nil {
		return nil, err
	}
	return []result{{"a turn of codex, as a spore", "ms", m[0], "alone", m[1], atMostMore(30)}}, nil
}

// curlAgent makes the same streamed call a hundred times on one connection, and keeps the time of each.
const curlAgent = `---
apis: [chat]
command: [sh, -c, '%s', sh, $(url), $(key)]
---
`

const curlCalls = `curl -fsS -H "Authorization: Bearer $2" -d @"$HOME/request.json" -o /dev/null -w "%{time_total}\n" "$1/chat/completions?[1-100]" > "$HOME/times"`

func relayedCall(b *bench) ([]result, error) {
	a, err := b.guestSpore("curl", "/usr/bin")
	if err != nil {
		return nil, err
	}
	a.jobs.Store("job-0-tag", &job{answer: strings.Repeat("word ", 20)})
	request := fmt.Sprintf(`{"model":"m1","stream":true,"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"system","content":%q},{"role":"user","content":"job-0-tag"}]}`,
		strings.Repeat("Some instructions. ", 1000))
	if err := a.writeFile(".config/spore/agents/curl.cmk", fmt.Sprintf(curlAgent, curlCalls)); err != nil {
		return nil, err
	}
	if _, err := a.prepare(); err != nil {
		return nil, err
	}
	timing := func(home string, args ...string) sample {
		return func() (float64, error) {
			if err := a.writeFile(filepath.Join(home, "request.json"), request); err != nil {
				return 0, err
			}
			if err := a.runAll(args); err != nil {
				return 0, err
			}
			times, err := os.ReadFile(filepath.Join(a.home, home, "times"))
			if err != nil {
				return 0, err
			}
			return medianOf(string(times))
		}
	}
	m, err := interleave(b.runs, timing(".spore/g1/home", b.verb("send", "g1", "go")...), timing("", "/bin/sh", "-c", curlCalls, "sh", a.url, "dummy"))
	if err != nil {
		return nil, err
	}
	return []result{{"a guest's streamed call, of 19 KB", "ms", m[0] * 1e3, "direct", m[1] * 1e3, atMostMore(2)}}, nil
}

// medianOf reads numbers, one a line.
func medianOf(text string) (float64, error) {
	var numbers []float64
	for field := range strings.FieldsSeq(text) {
		number, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return 0, err
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		return 0, fmt.Errorf("no numbers in %q", text)
	}
	slices.Sort(numbers)
	return numbers[len(numbers)/2], nil
}
