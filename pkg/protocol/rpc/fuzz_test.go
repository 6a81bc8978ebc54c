package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"
)

// Whatever a stranger sends, the server says only JSON, and goes on answering or hangs up.
func FuzzStranger(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"echo","params":"x"}`,
		`{"jsonrpc":"2.0","id":"a","method":"echo","params":7,"meta":{"files":99}}`,
		`{"jsonrpc":"2.0","method":"other"}` + "\n\n\r\n",
		`{"jsonrpc":"2.0","id":9,"result":null}`,
		`[{"id":1,"method":"echo"},null]`, `[]`, `null`, `{"id":`, "\xff\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		ours, theirs, err := Pair()
		if err != nil {
			t.Fatal(err)
		}
		defer ours.Close()
		defer ServeStranger(theirs, Table{"echo": Func(func(_ context.Context, text string) (string, error) { return text, nil })}).Close()
		go func() {
			_, _ = ours.WriteString(string(sent) + "\n" + `{"jsonrpc":"2.0","id":"last","method":"echo","params":""}` + "\n")
		}()
		_ = ours.SetReadDeadline(time.Now().Add(20 * time.Second))
		for replies := bufio.NewReader(ours); ; {
			line, err := replies.ReadBytes('\n')
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the server neither answered nor hung up")
			} else if err != nil {
				return
			}
			var reply struct{ ID any }
			if err := json.Unmarshal(line, &reply); err != nil {
				t.Fatalf("it said %q: %v", line, err)
			}
			if reply.ID == "last" {
				return
			}
		}
	})
}
