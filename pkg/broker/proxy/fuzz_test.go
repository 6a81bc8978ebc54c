package proxy

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// The one allowed name never resolves, so no input makes the proxy connect to anything.
func FuzzClient(f *testing.F) {
	const credentials = "Proxy-Authorization: Basic c3BvcmU6Z29vZA==\r\n\r\n"
	for _, seed := range []string{
		"GET http://ok.test/a?b HTTP/1.1\r\nHost: ok.test\r\n" + credentials,
		"GET http://ok.test@no.test/ HTTP/1.1\r\nHost: ok.test\r\n" + credentials,
		"POST https://ok.test/ HTTP/1.1\r\nHost: ok.test\r\nTransfer-Encoding: chunked\r\n" + credentials + "1\r\nx\r\n0\r\n\r\n",
		"CONNECT ok.test:80 HTTP/1.1\r\n" + credentials + "GET / HTTP/1.1\r\nHost: no.test\r\n\r\n",
		"CONNECT ok.test:443 HTTP/1.1\r\n" + credentials + "\x16\x03\x01\x00\x05\x01\x00\x00\x01\x00",
		"CONNECT no.test:99999 HTTP/1.0\r\n\r\n",
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		r := newRig(t, []string{"ok.test GET"}, nil)
		conn := must(net.DialTCP("tcp", nil, must(net.ResolveTCPAddr("tcp", r.address))))
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		_, _ = conn.Write(sent)
		_ = conn.CloseWrite()
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the proxy kept a connection whose client had finished")
		}
		for _, record := range r.finish() {
			if record.Allowed && (!strings.EqualFold(record.Host, "ok.test") || record.Method != "" && record.Method != http.MethodGet) {
				t.Errorf("it allowed %+v", record)
			}
		}
	})
}
