package browser

import (
	"bufio"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
)

// relay passes Chromium's connections to the sandbox's proxy. The proxy wants a password, and Chromium cannot be given one. The
// relay can reach no more than any command can. It uses the latest command's token, so that the record names the right call.
func (s *Session) relay(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go s.relayOne(client)
	}
}

func (s *Session) proxy() (address, authorization string) {
	proxy, err := url.Parse(s.recall(proxyFile))
	if err != nil {
		return "", ""
	}
	return proxy.Host, "Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.String()))
}

func (s *Session) relayOne(client net.Conn) {
	address, _ := s.proxy()
	upstream, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	defer upstream.Close()
	go func() {
		_, _ = io.Copy(client, upstream)
		_ = client.Close()
	}()
	for from := bufio.NewReader(client); ; {
		request, err := http.ReadRequest(from)
		if err != nil {
			return
		}
		_, authorization := s.proxy()
		request.Header.Set("Proxy-Authorization", authorization)
		if request.WriteProxy(upstream) != nil {
			return
		}
		if request.Method == http.MethodConnect {
			_, _ = io.Copy(upstream, from)
			return
		}
	}
}
