package proxy

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	maxCapturedBody = 16 << 20
	maxCapturedRun  = 256 << 20
	// minCredential is the shortest header value that is also masked where it appears elsewhere in a capture. A shorter one would
	// match by chance.
	minCredential = 8
)

var (
	credentialHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)key|token$|secret|auth|pass|cookie|credential|session|signature|jwt`)
	})
	// assigned matches what follows a name: the string of a JSON member, or the value of a form field or a parameter.
	assigned = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:"\s*:\s*"((?:[^"\\]|\\.)*)|=([^&\s"]*))`) })
)

// credentialNames are the ends of names whose values are credentials.
const credentialNames = "token secret password passwd credential credentials authorization signature jwt apikey api_key api-key " +
	"accesskey access_key privatekey private_key secretkey secret_key ?key &key ?sig &sig"

// hideCredentials masks the values of fields that are named like credentials. It searches for each name separately, which is many
// times quicker than one regular expression for them all.
func hideCredentials(text []byte) {
	lower := bytes.Clone(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' { // bytes.ToLower can change the length
			lower[i] += 'a' - 'A'
		}
	}
	for name := range bytes.FieldsSeq([]byte(credentialNames)) {
		for _, rest, found := bytes.Cut(lower, name); found; _, rest, found = bytes.Cut(rest, name) {
			if at := assigned().FindSubmatchIndex(rest); at != nil {
				scrub.Hide(text[len(text)-len(rest):][max(at[2], at[4]):at[1]])
				rest = rest[at[1]:]
			}
		}
	}
}

// capture collects one request and its reply for the record. A nil capture collects nothing.
type capture struct {
	proxy *Proxy

	mu          sync.Mutex // a transport may still be reading the request's body when the reply ends
	whole       protocol.Capture
	credentials scrub.Needles // from the request's headers; a server may repeat them in its reply
	cut         bool
}

func (p *Proxy) captures(target netrule.Target) bool {
	return slices.ContainsFunc(p.spec.Capture, func(pattern netrule.Pattern) bool { return pattern.Covers(target) })
}

func (p *Proxy) startCapture(target netrule.Target) *capture {
	if !p.captures(target) {
		return nil
	}
	return &capture{proxy: p}
}

func (c *capture) request(r *http.Request) {
	if c == nil {
		return
	}
	for name, values := range r.Header {
		for _, value := range values {
			if last := value[strings.LastIndexByte(value, ' ')+1:]; len(last) >= minCredential && credentialHeader().MatchString(name) {
				c.credentials = append(c.credentials, []byte(last))
			}
		}
	}
	c.whole.URL, c.whole.RequestHeader = r.URL.Redacted(), headerText(r.Header)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = body{io.TeeReader(r.Body, bodyWriter{c, &c.whole.RequestBody}), r.Body}
	}
}

func (c *capture) replyHeader(reply *http.Response) {
	if c != nil {
		c.whole.ReplyHeader = headerText(reply.Header)
	}
}

func (c *capture) reply(reply *http.Response) {
	if c.replyHeader(reply); c != nil {
		reply.Body = body{io.TeeReader(reply.Body, bodyWriter{c, &c.whole.ReplyBody}), reply.Body}
	}
}

func headerText(header http.Header) string {
	header = header.Clone()
	for name := range header {
		if credentialHeader().MatchString(name) {
			header.Set(name, "***")
		}
	}
	var text strings.Builder
	_ = header.Write(&text)
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

// bodyWriter appends to a captured body, until the body or the run reaches its size limit.
type bodyWriter struct {
	*capture
	body *[]byte
}

func (k bodyWriter) Write(piece []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	room := max(0, min(len(piece), maxCapturedBody-len(*k.body), int(maxCapturedRun-k.proxy.captured.Load())))
	k.proxy.captured.Add(int64(room))
	*k.body, k.cut = append(*k.body, piece[:room]...), k.cut || room < len(piece)
	return len(piece), nil
}

// finish returns the capture. It masks the keys, and the value of any field that is named like a credential.
func (c *capture) finish(keys scrub.Needles) (whole *protocol.Capture, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clean := func(text []byte) []byte {
		text = slices.Concat(keys, c.credentials).Stream().Next(text, true)
		hideCredentials(text)
		return text
	}
	cleanText := func(text string) string { return string(clean([]byte(text))) }
	return &protocol.Capture{
		URL: cleanText(c.whole.URL), RequestHeader: cleanText(c.whole.RequestHeader), ReplyHeader: cleanText(c.whole.ReplyHeader),
		RequestBody: clean(c.whole.RequestBody), ReplyBody: clean(c.whole.ReplyBody),
	}, c.cut
}
