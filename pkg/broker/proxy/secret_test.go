package proxy

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
)

func stars(text string) string { return strings.Repeat("*", len(text)) }

func checkKey(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	_, _ = fmt.Fprint(w, r.Header.Get("X-Key") == "k "+canary || password == canary)
}

func TestASecretGoesOnlyWhereItIsBound(t *testing.T) {
	secure, plain, other := serve(t, true, checkKey), serve(t, false, checkKey), serve(t, true, checkKey)
	rules := []string{hostOf(secure), hostOf(plain), hostOf(other) + " GET"}
	r := newRig(t, rules, withSecret(secure, false))
	r.do("GET", secure.URL, "X-Key", "k "+placeholder).expect(t, 200, "true")
	r.do("GET", "https://me:"+placeholder+"@"+hostOf(secure)).expect(t, 200, "true")
	r.do("GET", other.URL, "X-Key", "k "+placeholder).expect(t, 200, "false")
	r.do("GET", secure.URL, "X-Key", "k "+placeholder, "Host", "example.com").expect(t, 403, "not where it was sent")
	newRig(t, rules, withSecret(plain, false)).do("GET", plain.URL, "X-Key", "k "+placeholder).expect(t, 200, "false")
	newRig(t, rules, withSecret(plain, true)).do("GET", plain.URL, "X-Key", "k "+placeholder).expect(t, 200, "true")

	redirecting := serve(t, true, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
	r = newRig(t, append(rules, hostOf(redirecting)), withSecret(redirecting, false))
	r.do("GET", redirecting.URL, "X-Key", "k "+placeholder).expect(t, 200, "false")
}

func TestRepliesAreScrubbed(t *testing.T) {
	server := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
		var out io.Writer = w
		w.Header().Set("X-Echo", canary)
		w.Header().Set("Trailer", "X-Last")
		if encoding := r.URL.Query().Get("encoding"); encoding != "" {
			w.Header().Set("Content-Encoding", encoding)
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			out = zipped
		}
		for _, b := range []byte("<" + canary + " " + url.QueryEscape(canary) + " " + r.Header.Get("Authorization") + ">") {
			_, _ = out.Write([]byte{b})
			_ = http.NewResponseController(w).Flush()
		}
		w.Header().Set("X-Last", canary)
	})
	r := newRig(t, []string{hostOf(server)}, withSecret(server, false))
	want := "<" + stars(canary) + " " + stars(url.QueryEscape(canary)) + " Basic " + stars(base64.StdEncoding.EncodeToString([]byte("me:"+canary))) + ">"
	for _, encoding := range []string{"", "gzip"} {
		got := r.do("GET", "https://me:"+placeholder+"@"+hostOf(server)+"/"+canary+"?encoding="+encoding)
		if got.expect(t, 200, want); got.Header.Get("X-Echo") != stars(canary) || got.Trailer.Get("X-Last") != stars(canary) {
			t.Errorf("header %v, trailer %v", got.Header, got.Trailer)
		}
	}
	r.do("GET", server.URL+"?encoding=br").expect(t, 502, "cannot be checked")
	if record := fmt.Sprintf("%#v", r.finish()); strings.Contains(record, canary) || !strings.Contains(record, `Secrets:[]string{"canary"}`) {
		t.Errorf("recorded %s", record)
	}
}

func TestAGzipFileKeepsItsBytesUnlessItHoldsASecret(t *testing.T) {
	pack := func(level int, comment, text string) string {
		var packed strings.Builder
		zipped := must(gzip.NewWriterLevel(&packed, level))
		zipped.Comment = comment
		must(io.WriteString(zipped, text))
		_ = zipped.Close()
		return packed.String()
	}
	filler := strings.Repeat("x", 32<<10-5) // the canary then lies across two reads
	huge := strings.Repeat("x", maxGzipBytes)
	clean, tainted := pack(9, "", filler), pack(9, "", filler+canary)
	files := map[string]struct{ served, want string }{
		"/clean":   {clean, clean},
		"/tainted": {tainted, filler + stars(canary)},
		"/second":  {clean + tainted, filler + filler + stars(canary)},
		"/comment": {pack(9, canary, "a"), pack(9, stars(canary), "a")},
		"/huge":    {pack(0, "", huge), huge},
	}
	server := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Length", fmt.Sprint(len(files[r.URL.Path].served)))
		_, _ = io.WriteString(w, files[r.URL.Path].served)
	})
	r := newRig(t, []string{hostOf(server)}, withSecret(server, false))
	for path, file := range files {
		got := r.do("GET", server.URL+path, "Accept-Encoding", "identity")
		if packed := got.Header.Get("Content-Encoding") == "gzip"; got.text != file.want || packed != (file.want[0] != 'x') {
			t.Errorf("%s: got %d bytes, %.40q, with %v", path, len(got.text), got.text, got.Header)
		}
	}
	if err := gzipMemory.Acquire(t.Context(), 4*maxGzipBytes); err != nil { // which waits for ever if any is not given back
		t.Fatal(err)
	}
	gzipMemory.Release(4 * maxGzipBytes)
}

func TestWebSocket(t *testing.T) {
	large := strings.Repeat("x", maxFragment-5)
	server := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
		socket := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover}))
		defer func() { _ = socket.CloseNow() }()
		key := r.Header.Get("X-Key")
		message := must(socket.Writer(r.Context(), websocket.MessageText))
		must(io.WriteString(message, key[:5]))
		must(io.WriteString(message, key[5:]))
		_ = message.Close()
		for kind, data, err := socket.Read(r.Context()); err == nil; kind, data, err = socket.Read(r.Context()) {
			_ = socket.Write(r.Context(), kind, bytes.ReplaceAll(data, []byte("KEY"), []byte(key)))
		}
	})
	r := newRig(t, []string{hostOf(server) + " GET"}, withSecret(server, false))
	socket, _, err := websocket.Dial(t.Context(), server.URL, &websocket.DialOptions{ //nolint:bodyclose // the library does
		HTTPClient: r.client, HTTPHeader: http.Header{"X-Key": {placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
	})
	if err != nil {
		t.Fatal(err)
	}
	socket.SetReadLimit(-1)
	for _, step := range [][2]string{{"", stars(canary)}, {"ends in cana", "ends in cana"}, {"a KEY", "a " + stars(canary)}} {
		if step[0] != "" {
			_ = socket.Write(t.Context(), websocket.MessageText, []byte(step[0]))
		}
		if _, got, err := socket.Read(t.Context()); err != nil || string(got) != step[1] {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if c := r.finish(); len(c) != 1 || c[0].Status != http.StatusSwitchingProtocols || c[0].Sent == 0 || c[0].Received == 0 {
		t.Errorf("recorded %+v", c)
	}

	frame := append([]byte{finalBit | 1, length64, 0, 0, 0, 0, 0, 0x10, 0, byte(len(canary) - 5)}, large+canary...)
	out := must(io.ReadAll(&frames{source: bytes.NewReader(frame), message: scrub.Spellings(canary).Stream()}))
	if out[0] != 1 || !bytes.HasSuffix(out, append([]byte{'x', finalBit, byte(len(canary))}, stars(canary)...)) {
		t.Errorf("a long frame ends as %q", out[len(out)-40:])
	}
}

func TestFetch(t *testing.T) {
	server := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusFound)
		if _, _ = fmt.Fprint(w, r.Header.Get("X-Key")); r.URL.Path == "/large" {
			_, _ = w.Write(make([]byte, maxFetchBytes))
		}
	})
	r := newRig(t, []string{}, nil)
	fetch := protocol.Fetch{Source: "s", Method: "GET", URL: server.URL, Header: map[string]string{"X-Key": canary}, Keys: []string{canary}}
	var body strings.Builder
	if status, err := r.Fetch(fetch, &body); err != nil || status != http.StatusFound || body.String() != stars(canary) {
		t.Errorf("got %d %q, %v", status, body.String(), err)
	}
	fetch.URL += "/large"
	if _, err := r.Fetch(fetch, io.Discard); err == nil || !strings.Contains(err.Error(), "larger than 32 MB") {
		t.Errorf("got %v", err)
	}
}

func TestASecretIsFoundWithinBase64(t *testing.T) {
	for _, prefix := range []string{"", "a", "ab"} {
		if got := scrub.Spellings(canary).String(base64.StdEncoding.EncodeToString([]byte(prefix + canary + "!"))); strings.Count(got, "*") < len(canary) {
			t.Errorf("got %s", got)
		}
	}
}
