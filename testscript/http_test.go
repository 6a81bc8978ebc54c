package testscript

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["http"], commands["hmac"] = request, signature }

// content is the argument itself or, after an @, the file that it names.
func content(ts *testscript.TestScript, argument string) string {
	if name, isFile := strings.CutPrefix(argument, "@"); isFile {
		return ts.ReadFile(name)
	}
	return argument
}

// request asks the server at $WORK/api.sock, with any $TOKEN, and insists on a status.
// The reply's body is stdout, and its headers stderr.
func request(ts *testscript.TestScript, negated bool, args []string) {
	header := http.Header{}
	if token := ts.Getenv("TOKEN"); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	for ; len(args) > 1 && args[0] == "-H"; args = args[2:] {
		name, value, _ := strings.Cut(args[1], ":")
		header.Set(name, value)
	}
	usage(ts, negated || len(args) < 3 || len(args) > 4, "http [-H NAME:VALUE]... STATUS METHOD PATH [BODY|@FILE]")
	r, err := http.NewRequest(args[1], "http://api"+args[2], strings.NewReader(content(ts, strings.Join(args[3:], ""))))
	ts.Check(err)
	r.Header = header
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", ts.Getenv("WORK")+"/api.sock")
	}}
	reply, err := transport.RoundTrip(r)
	ts.Check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	ts.Check(err)
	if strconv.Itoa(reply.StatusCode) != args[0] {
		ts.Fatalf("got %s: %s", reply.Status, body)
	}
	_, _ = ts.Stdout().Write(body)
	ts.Check(reply.Header.Write(ts.Stderr()))
}

// signature sets a variable to an HMAC-SHA256, in hex.
func signature(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 3, "hmac VAR SECRET BODY|@FILE")
	mac := hmac.New(sha256.New, []byte(args[1]))
	mac.Write([]byte(content(ts, args[2])))
	ts.Setenv(args[0], hex.EncodeToString(mac.Sum(nil)))
}
