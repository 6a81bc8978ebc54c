package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func init() { register(row{"stop", nil, stopTime}) }

// stopTime runs from the start of spore stop to its exit, by when the turn's processes are dead and its end is on record.
func stopTime(b *bench) ([]result, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	stopped := 0
	stopping := func(model, sign, text string, reply mockprovider.Reply) sample {
		server := httptest.NewServer(&mockprovider.Server{Forget: true, Reply: mockprovider.Sequence(reply)})
		b.cleanups = append(b.cleanups, server.Close)
		return func() (float64, error) {
			stopped++
			name := fmt.Sprint(model, stopped)
			err := a.runAll(
				b.verb("provider", "add", "lab", "--api", "chat", "--url", server.URL+"/v1"),
				b.verb("define", name, "--model", "lab/m1"), b.verb("send", name, "work", "--detach"),
			)
			if err != nil {
				return 0, err
			}
			busy := awaitText(filepath.Join(a.home, ".spore", name, sign), text)
			out, took, err := execute(a.command(b.verb("stop", name, "--json")...))
			if err == nil && !strings.Contains(out, `"stopReason":"cancelled"`) {
				err = fmt.Errorf("the turn was not cancelled: %s", out)
			}
			return millis(took), errors.Join(busy, err)
		}
	}
	sleep := message.Call{Name: "wsexec", Args: `{"command": "echo begun >data/sign; sleep 600"}`}
	took, err := interleave(b.runs,
		stopping("stream", "spore.out", "Once", mockprovider.Reply{Text: "Once upon a time", Hang: true}),
		stopping("command", "data/sign", "begun", mockprovider.Reply{Calls: []message.Call{sleep}}),
	)
	if err != nil {
		return nil, err
	}
	return []result{
		{work: "stop in mid-stream", unit: "ms", ours: took[0], target: under(100)},
		{work: "stop in mid-command", unit: "ms", ours: took[1], target: under(100)},
	}, nil
}

func awaitText(path, text string) error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
			return nil
		}
	}
	return fmt.Errorf("%s never held %q", path, text)
}
