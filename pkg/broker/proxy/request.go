package proxy

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// handle takes every request: those to the proxy itself, and those within a tunnel that was opened.
func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if !p.enter() {
		panic(http.ErrAbortHandler)
	}
	defer p.work.Done()
	c := clientOf(r.Context())
	if c.via != "" {
		p.request(w, r, p.begin(c.call, c.via, c.target), c.secure)
		return
	}

	via, secure := protocol.ViaHTTP, r.URL.Scheme == "https"
	if r.Method == http.MethodConnect {
		via = protocol.ViaConnect
	}
	target, err := netrule.ParseTarget(r.URL.Host, defaultPort(secure))
	known := p.identify(r.Context(), c, r.Header.Get("Proxy-Authorization"))
	e := p.begin(c.call, via, target)
	switch {
	case err != nil || via == protocol.ViaHTTP && !secure && r.URL.Scheme != "http":
		e.Host = cmp.Or(r.URL.Host, r.Host)
		e.fail(w, refuse("the proxy takes CONNECT host:port, or an http:// or https:// URL with a valid host"))
	case !known:
		e.Status = http.StatusProxyAuthRequired
		e.end(refuse("the proxy needs the user and password in this command's $HTTPS_PROXY"))
		w.Header().Set("Proxy-Authenticate", `Basic realm="spore"`)
		http.Error(w, "spore: "+e.Explain(), e.Status)
	case via == protocol.ViaConnect:
		p.connect(w, c, e)
	default:
		p.request(w, r, e, secure)
	}
}

func defaultPort(secure bool) uint16 {
	if secure {
		return 443
	}
	return 80
}

// permit checks a request against the rule for its target.
func (p *Proxy) permit(r *http.Request, e *entry, secure bool) error {
	rule, err := p.admit(e)
	if err != nil {
		return err
	}
	// A server that hosts many sites would pass the request, and its secret, to the site that the Host header names.
	if named, err := netrule.ParseTarget(r.Host, defaultPort(secure)); r.Host != "" && (err != nil || !named.Is(netrule.Target{Host: e.Host, Port: named.Port})) {
		return refuse("the request's Host is %q, which is not where it was sent", r.Host)
	}
	if r.Method == http.MethodConnect {
		return refuse("a tunnel within a tunnel cannot be checked")
	}
	methods := []string{r.Method}
	for _, override := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		methods = append(methods, r.Header.Values(override)...)
	}
	for _, method := range methods {
		if !rule.Allows(method) {
			refused := refuse("the rule `%s` does not allow %s", rule, method)
			if netrule.IsMethod(method) {
				refused.allow = netrule.Rule{Pattern: rule.Pattern, Methods: []string{method}}.String()
			}
			return refused
		}
	}
	if p.isGitFetch(r, e) {
		methods = methods[1:]
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		methods = append(methods, "")
	}
	for _, method := range methods {
		if err := p.admitChange(e, method); err != nil {
			return err
		}
	}
	return e.beforeSend()
}

// request relays one request. It follows no redirect: the client does, through the proxy again.
func (p *Proxy) request(w http.ResponseWriter, r *http.Request, e *entry, secure bool) {
	p.streams <- struct{}{}
	defer func() { <-p.streams }()
	e.Method, e.Path = r.Method, r.URL.EscapedPath()
	if err := p.permit(r, e, secure); err != nil {
		e.fail(w, err)
		return
	}
	ctx, transport, err := p.route(r.Context(), e.Target, secure)
	if err != nil {
		e.fail(w, err)
		return
	}
	signed := http.Header{"Authorization": r.Header["Authorization"]}
	answered, err := p.signIn(signed, e, secure)
	if err != nil {
		e.fail(w, err)
		return
	}
	scheme := "http"
	if secure {
		scheme = "https"
	}
	// Any other upgrade, such as h2c, would carry requests that the proxy cannot read.
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		r.Header.Del("Upgrade")
	}

	var keys scrub.Needles
	e.capture = p.startCapture(e.Target)
	defer func() {
		// ReverseProxy panics to cut the client off when the body breaks.
		if broken := recover(); broken != nil {
			e.end(errors.New("the reply was cut short"))
			panic(broken)
		}
		e.end(nil)
	}()
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 is always full duplex
	(&httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, BufferPool: buffers{}, ErrorLog: silent(),
		Rewrite: func(pr *httputil.ProxyRequest) {
			out := pr.Out
			out.URL.Scheme, out.URL.Host, out.URL.RawQuery, out.URL.User = scheme, e.String(), r.URL.RawQuery, nil
			if out.Body != nil {
				out.Body = body{counted{out.Body, &e.sent}, out.Body}
			}
			e.capture.request(out)
			if p.guarded(e.Target) {
				out.Header["Authorization"] = slices.Clone(signed["Authorization"])
				keys = p.insertSecrets(out.Header, e, secure)
			}
			if keys != nil || e.capture != nil {
				keepReadable(out.Header)
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			e.Status = reply.StatusCode
			answered(reply.StatusCode)
			p.noteRepository(e, reply)
			if reply.StatusCode == http.StatusSwitchingProtocols {
				e.capture.replyHeader(reply)
				return relaySocket(reply, keys, e)
			}
			reply.Body = body{counted{reply.Body, &e.received}, reply.Body}
			if keys == nil && e.capture == nil {
				return nil
			}
			err := scrubReply(keys, reply) // which also decodes it
			e.capture.reply(reply)
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { e.fail(w, err) },
	}).ServeHTTP(finalOnly{w, p.guarded(e.Target)}, r.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) { e.dialled(info.Conn) },
	})))
	scrubHeader(keys, w.Header()) // trailers
}

// finalOnly empties the header of a 1xx reply, since ReverseProxy passes those on without a check for secrets.
type finalOnly struct {
	http.ResponseWriter
	guarded bool
}

func (f finalOnly) WriteHeader(status int) {
	if f.guarded && status < http.StatusOK {
		clear(f.Header())
	}
	f.ResponseWriter.WriteHeader(status)
}

func (f finalOnly) Unwrap() http.ResponseWriter { return f.ResponseWriter }

type body struct {
	io.Reader
	io.Closer
}

const bufferSize = 512 << 10

var spare sync.Pool

// buffers saves ReverseProxy an allocation on each request.
type buffers struct{}

func (buffers) Get() []byte {
	if buffer, ok := spare.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (buffers) Put(buffer []byte) { spare.Put((*[bufferSize]byte)(buffer)) }
