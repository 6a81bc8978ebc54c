// Package chatgpt uses a ChatGPT plan in place of an API key, by the flow that OpenAI documents for open-source programs. Package
// signin makes the session; the broker holds and refreshes it.
package chatgpt

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/broker/oauth"
	"github.com/spore/spore/pkg/fault"
)

// Resource is the API that the tokens are for.
const Resource = "https://api.openai.com/v1"

const (
	maxFile = 1 << 20
	// margin is how long before it expires an access token is replaced.
	margin = 2 * time.Minute
)

// ErrSignedOut is the error for a session that only a new sign-in can fix.
var ErrSignedOut = errors.New("the ChatGPT sign-in has ended; run spore provider login chatgpt")

// Session is the content of the login file. Host and Client outlive a sign-out.
type Session struct {
	Host      string    `json:"host"`
	Client    string    `json:"client,omitempty"`
	Subject   string    `json:"subject,omitempty"`
	TokenURL  string    `json:"tokenUrl,omitempty"`
	RevokeURL string    `json:"revokeUrl,omitempty"`
	Access    string    `json:"access,omitempty"`
	Refresh   string    `json:"refresh,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
}

// Change rewrites the file, one process at a time, since a refresh token works only once.
func Change(path string, change func(*Session) error) (session Session, err error) {
	err = textfile.Update(path, maxFile, func(text []byte) ([]byte, error) {
		if text != nil && json.Unmarshal(text, &session) != nil {
			return nil, fault.New(fault.Usage, "%s is damaged", path).Hint("remove it, and run spore provider login chatgpt")
		}
		if err := change(&session); err != nil {
			return nil, err
		}
		return json.Marshal(session)
	})
	return session, err
}

func (s *Session) fresh() bool { return s.Access != "" && time.Until(s.Expires) > margin }

// accessToken refreshes the session if it is due.
func accessToken(via http.RoundTripper, path string) (string, error) {
	var session Session
	if text, err := textfile.Read(path, maxFile); err == nil && json.Unmarshal(text, &session) == nil && session.fresh() {
		return session.Access, nil
	}
	session, err := Change(path, func(s *Session) error {
		if s.fresh() { // another process was first
			return nil
		}
		return s.renew(via)
	})
	return session.Access, err
}

func (s *Session) renew(via http.RoundTripper) error {
	if s.Refresh == "" {
		return ErrSignedOut
	}
	status, body, err := oauth.PostForm(via, s.TokenURL, url.Values{
		"grant_type": {"refresh_token"}, "client_id": {s.Client}, "refresh_token": {s.Refresh}, "resource": {Resource},
	}, nil)
	var tokens struct {
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
		Seconds int64  `json:"expires_in"`
	}
	switch {
	case err != nil:
		return err
	case status == http.StatusBadRequest || status == http.StatusUnauthorized:
		return ErrSignedOut
	case json.Unmarshal(body, &tokens) != nil || tokens.Access == "":
		return errors.New("the ChatGPT sign-in could not be refreshed: " + http.StatusText(status))
	}
	if s.Access, s.Expires = tokens.Access, time.Now().Add(time.Duration(tokens.Seconds)*time.Second); tokens.Refresh != "" {
		s.Refresh = tokens.Refresh
	}
	return nil
}
