package testscript

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["receiver"] = startReceiver }

// startReceiver serves any request on loopback, at $NAME_HOST, and logs it as a line of NAME.log.
// It answers with the status in the file NAME.status, or else with 200.
func startReceiver(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 1, "receiver NAME")
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	statusFile := ts.MkAbs(args[0] + ".status")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := os.ReadFile(statusFile)
		status, _ := strconv.Atoi(cmp.Or(strings.TrimSpace(string(text)), "200"))
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(log, `{"status":%d,"path":%q,"key":%q,"body":%s}`+"\n", status, r.URL.Path, r.Header.Get("Idempotency-Key"), cmp.Or(string(body), "null"))
		w.WriteHeader(status)
	}))
	ts.Defer(server.Close)
	ts.Setenv(strings.ToUpper(args[0])+"_HOST", server.Listener.Addr().String())
}
