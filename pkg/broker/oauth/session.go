// Package oauth holds the user's sign-in to an MCP server, and renews its token. Package signin makes one.
package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

const (
	maxFile = 1 << 20
	// margin is how long before it expires an access token is replaced.
	margin = 30 * time.Second
	// issuerTimeout is the time limit of a request to the issuer. Other processes wait for that request.
	issuerTimeout = 30 * time.Second
)

// ErrSignedOut is the error for a session that only a new sign-in can fix.
var ErrSignedOut = errors.New("the sign-in has ended, and `spore mcp login` renews it")

// Session is the content of a login file.
type Session struct {
	// Resource is the server that the tokens are for.
	Resource string `json:"resource"`
	TokenURL string `json:"tokenUrl"`
	Client   string `json:"client"`
	Secret   string `json:"secret,omitempty"`
	// Basic says that Client and Secret travel in a header, and not in the form.
	Basic   bool      `json:"basic,omitempty"`
	Access  string    `json:"access"`
	Refresh string    `json:"refresh,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Store replaces the file.
func (s Session) Store(path string) error {
	return textfile.Update(path, maxFile, func([]byte) ([]byte, error) { return json.Marshal(s) })
}

func (s *Session) decode(path string, text []byte) error {
	if text == nil {
		return ErrSignedOut
	}
	if json.Unmarshal(text, s) != nil {
		return fault.New(fault.BadConfig, "%s is damaged", path).Hint("run spore mcp login")
	}
	return nil
}

func (s *Session) usable(refused string) bool {
	return s.Access != refused && (s.Expires.IsZero() || s.Refresh == "" || time.Until(s.Expires) > margin)
}

// Token returns the access token of the session in a file. It first renews a token that is about to expire, or that the server has
// refused.
func Token(via http.RoundTripper, path, refused string) (string, error) {
	var s Session
	text, err := textfile.Read(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ErrSignedOut
	} else if err == nil && s.decode(path, text) == nil && s.usable(refused) {
		return s.Access, nil
	}
	// Only one process renews at a time, since a refresh token may work only once.
	err = textfile.Update(path, maxFile, func(text []byte) ([]byte, error) {
		s = Session{}
		if err := s.decode(path, text); err != nil || s.usable(refused) {
			return text, err
		}
		if err := s.renew(via); err != nil {
			return nil, err
		}
		return json.Marshal(s)
	})
	return s.Access, err
}

func (s *Session) renew(via http.RoundTripper) error {
	if s.Refresh == "" {
		return ErrSignedOut
	}
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.Refresh}, "resource": {s.Resource}}
	var login *url.Userinfo
	if s.Basic {
		login = url.UserPassword(s.Client, s.Secret)
	} else if form.Set("client_id", s.Client); s.Secret != "" {
		form.Set("client_secret", s.Secret)
	}
	status, body, err := PostForm(via, s.TokenURL, form, login)
	var tokens struct {
		Access  string      `json:"access_token"`
		Refresh string      `json:"refresh_token"`
		Seconds json.Number `json:"expires_in"`
	}
	switch {
	case err != nil:
		return fmt.Errorf("the sign-in could not be renewed: %w", err)
	case status == http.StatusBadRequest || status == http.StatusUnauthorized:
		return ErrSignedOut
	case json.Unmarshal(body, &tokens) != nil || tokens.Access == "":
		return fmt.Errorf("the sign-in could not be renewed: its issuer answered %d, with no token", status)
	}
	if s.Access, s.Expires = tokens.Access, (time.Time{}); tokens.Refresh != "" {
		s.Refresh = tokens.Refresh
	}
	if seconds, _ := tokens.Seconds.Float64(); seconds > 0 {
		s.Expires = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return nil
}

// PostForm posts a form, and follows no redirect. The end of a turn does not cancel it, since a token that was rotated and not
// stored is lost.
func PostForm(via http.RoundTripper, address string, form url.Values, login *url.Userinfo) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), issuerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if password, _ := login.Password(); login != nil {
		request.SetBasicAuth(url.QueryEscape(login.Username()), url.QueryEscape(password))
	}
	request.Header.Set("Accept", "application/json")
	response, err := via.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxFile))
	return response.StatusCode, body, err
}
