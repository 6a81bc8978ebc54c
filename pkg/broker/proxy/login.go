package proxy

import (
	"net/http"
	"slices"
	"sync"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/broker/oauth"
	"github.com/spore/spore/pkg/protocol"
)

// logins tracks the access tokens of sign-ins, which may be renewed during a run.
type logins struct {
	mu sync.Mutex
	// sent lists every token that has been sent. refused maps a login file to its last token that got a 401.
	sent    []string
	refused map[string]string
}

// signIn replaces a sign-in's placeholder with the current token. The caller must pass the reply's status to answered.
func (p *Proxy) signIn(header http.Header, e *entry, secure bool) (answered func(status int), err error) {
	l, answered := &p.logins, func(int) {}
	if !slices.ContainsFunc(p.spec.Secrets, func(s protocol.Secret) bool { return s.Login != "" && bound(s, e.Target, true) }) {
		return answered, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, secret := range p.spec.Secrets {
		if secret.Login == "" || header.Get("Authorization") != "Bearer "+secret.Placeholder || !bound(secret, e.Target, secure) {
			continue
		}
		token, err := oauth.Token(http.DefaultTransport, secret.Login, l.refused[secret.Login])
		if err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+token)
		if e.Secrets = append(e.Secrets, secret.Name); !slices.Contains(l.sent, token) {
			l.sent = append(l.sent, token)
		}
		answered = func(status int) {
			if status == http.StatusUnauthorized {
				l.refuse(secret.Login, token)
			}
		}
	}
	for _, token := range l.sent {
		e.keys = slices.Concat(e.keys, scrub.Spellings(token))
	}
	return answered, nil
}

func (l *logins) refuse(file, token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refused == nil {
		l.refused = map[string]string{}
	}
	l.refused[file] = token
}
