package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

func bound(secret protocol.Secret, target netrule.Target, secure bool) bool {
	covers := func(pattern netrule.Pattern) bool { return pattern.Covers(target) }
	return slices.ContainsFunc(secret.Plain, covers) || secure && slices.ContainsFunc(secret.TLS, covers)
}

// guarded reports whether the target may be given a secret, and so may send one back.
func (p *Proxy) guarded(target netrule.Target) bool {
	return slices.ContainsFunc(p.spec.Secrets, func(secret protocol.Secret) bool { return bound(secret, target, true) })
}

// insertSecrets replaces placeholders with the secrets that are meant for the entry's target. It returns the text to mask in the reply.
func (p *Proxy) insertSecrets(header http.Header, e *entry, secure bool) scrub.Needles {
	fill := func(text string) string {
		for _, secret := range p.spec.Secrets {
			if secret.Login == "" && strings.Contains(text, secret.Placeholder) && bound(secret, e.Target, secure) {
				text = strings.ReplaceAll(text, secret.Placeholder, secret.Value)
				if !slices.Contains(e.Secrets, secret.Name) {
					e.Secrets = append(e.Secrets, secret.Name)
				}
			}
		}
		return text
	}
	for _, values := range header {
		for i, value := range values {
			values[i] = fill(value)
			scheme, encoded, _ := strings.Cut(value, " ")
			if !strings.EqualFold(scheme, "Basic") {
				continue
			}
			plain, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if filled := fill(string(plain)); err == nil && filled != string(plain) {
				encoded = base64.StdEncoding.EncodeToString([]byte(filled))
				values[i] = scheme + " " + encoded
				e.keys = append(scrub.Needles{[]byte(encoded)}, e.keys...)
			}
		}
	}
	return e.keys
}

// keepReadable changes a request's headers so that the reply comes in an encoding that can be checked for secrets.
func keepReadable(header http.Header) {
	encoding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && header.Get("Range") == "" {
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Sec-Websocket-Extensions")
}

// scrubReply masks the needles in a reply's header and body. A gzip file that isCleanGzip accepts passes unchanged. Any other
// compressed body is decoded, or refused if it cannot be.
func scrubReply(n scrub.Needles, reply *http.Response) error {
	scrubHeader(n, reply.Header)
	scrubHeader(n, reply.Trailer)
	if reply.ContentLength == 0 || reply.Request.Method == http.MethodHead || reply.StatusCode == http.StatusNotModified {
		return nil
	}
	var plain io.Reader = reply.Body
	var err error
	switch encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		var clean bool
		if clean, err = isCleanGzip(n, reply); clean || err != nil {
			plain = reply.Body
		} else {
			plain, err = gzip.NewReader(reply.Body)
		}
	case "deflate":
		plain, err = zlib.NewReader(reply.Body)
	default:
		err = fmt.Errorf("it is encoded as %q, which was not asked for", encoding)
	}
	if err != nil {
		return fmt.Errorf("the reply cannot be checked for secrets: %w", err)
	}
	if plain != reply.Body {
		reply.Header.Del("Content-Encoding")
		reply.Header.Del("Content-Length")
		reply.ContentLength = -1
	}
	reply.Body = body{n.Reader(plain), reply.Body}
	return nil
}

func scrubHeader(n scrub.Needles, header http.Header) {
	for name, values := range header {
		for i, value := range values {
			values[i] = n.String(value)
		}
		// net/http has changed the case of header names, so the comparison ignores case.
		if slices.ContainsFunc(n, func(needle []byte) bool {
			return len(name) >= len(needle) && strings.Contains(strings.ToLower(name), strings.ToLower(string(needle)))
		}) {
			delete(header, name)
		}
	}
}
