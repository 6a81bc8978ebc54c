package testscript

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["pages"], commands["expand"] = servePages, expandFile }

// servePages serves the directory NAME on loopback, at $NAME_HOST, and logs each request with its headers to NAME.log.
// A query such as ?delay=1s makes it a slow server.
func servePages(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 1, "pages NAME")
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	files := http.FileServer(http.Dir(ts.MkAbs(args[0])))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(log, r.Method, r.RequestURI, r.Header)
		if delay, err := time.ParseDuration(r.URL.Query().Get("delay")); err == nil {
			time.Sleep(delay)
		}
		files.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv(strings.ToUpper(args[0])+"_HOST", server.Listener.Addr().String())
}

// expandFile replaces each @VAR@ in a file with the script's variable.
func expandFile(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) < 2, "expand FILE VAR...")
	text := ts.ReadFile(args[0])
	for _, name := range args[1:] {
		text = strings.ReplaceAll(text, "@"+name+"@", ts.Getenv(name))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}
