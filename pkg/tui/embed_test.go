package tui_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/spore/sporetest"
	"github.com/spore/spore/pkg/tui"
)

// frames is an output that is no terminal.
type frames chan string

func (f frames) Write(frame []byte) (int, error) {
	f <- string(frame)
	return len(frame), nil
}

func TestEmbeddedOnStreams(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	host := sporetest.Host(t)
	_, err := host.Define("q", spore.DefineOptions{Model: "openai/one", Sporangium: "commit"})
	check(err)

	input, keyboard := io.Pipe()
	defer keyboard.Close()
	output, shown := make(frames, 1000), ""
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	see := func(text string) {
		t.Helper()
		for !strings.Contains(ansi.Strip(shown), text) {
			select {
			case frame := <-output:
				shown += frame
			case <-ctx.Done():
				t.Fatalf("%q is not in %q", text, shown)
			}
		}
	}
	var left tui.Left
	ended := make(chan error)
	go func() {
		var err error
		left, err = tui.Run(ctx, host, tui.Options{Spore: "q", Input: input, Output: output})
		ended <- err
	}()
	see("Enter sends a message")
	for _, step := range [][2]string{{"\x07", "ctrl+g does nothing here"}, {"\x1b[200~日本\x1b[201~", "日本"}} {
		_, err = io.WriteString(keyboard, step[0])
		check(err)
		see(step[1])
	}
	cancel()
	check(<-ended)
	if left != (tui.Left{Spore: "q", Unsent: "日本"}) {
		t.Errorf("left as %+v", left)
	}
	for len(output) > 0 {
		shown += <-output
	}
	if strings.LastIndex(shown, ansi.ResetModeAltScreenSaveCursor) < strings.LastIndex(shown, ansi.SetModeAltScreenSaveCursor) {
		t.Error("the screen is not restored")
	}
}
