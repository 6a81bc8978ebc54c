// Package signin is Sign in with ChatGPT: OpenID Connect with PKCE, and a client that registers itself on first use.
package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/google/uuid"
	"golang.org/x/oauth2"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/broker/chatgpt"
	"github.com/spore/spore/pkg/broker/oauth"
	"github.com/spore/spore/pkg/broker/oauth/signin"
	"github.com/spore/spore/pkg/fault"
)

// Issuer is OpenAI's OpenID Connect issuer.
const Issuer = "https://auth.openai.com"

const (
	planScope    = "chatgpt.tokens.use.direct"
	unregistered = "dynamic_agent_client"
	callbackPath = "/auth/callback"
)

// Login signs in, and stores the session in file. show gets the address to open. The browser's final address reaches a loopback
// listener. If the browser is on another machine, the user pastes that address as a line of pasted.
func Login(ctx context.Context, issuer, file string, show func(address string), pasted io.Reader) (email string, err error) {
	provider, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return "", fault.New(fault.Usage, "cannot reach %s: %s", issuer, plain.Line(err.Error(), 300))
	}
	session, err := chatgpt.Change(file, func(s *chatgpt.Session) error {
		s.Host = cmp.Or(s.Host, uuid.New().URN())
		return nil
	})
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	client := oauth2.Config{
		ClientID: cmp.Or(session.Client, unregistered), Endpoint: provider.Endpoint(), RedirectURL: "http://" + listener.Addr().String() + callbackPath,
		Scopes: []string{"openid", "profile", "email", "offline_access", "resource.invoke", planScope},
	}
	client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	state, nonce, verifier, resource := rand.Text(), rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", chatgpt.Resource)
	options := []oauth2.AuthCodeOption{resource, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("ext_agent_host_id", session.Host)}
	if session.Client == "" {
		options = append(options, oauth2.SetAuthURLParam("agent_name_hint", "spore"))
	}
	show(client.AuthCodeURL(state, options...))
	answer, err := signin.Await(ctx, listener, pasted, callbackPath, state)
	if err != nil {
		return "", failed(err.Error())
	}
	client.ClientID = cmp.Or(answer.Get("client_id"), session.Client)
	if client.ClientID == "" || session.Client != "" && client.ClientID != session.Client {
		return "", failed("the answer does not name this machine's client")
	}
	// The registration is kept even if the rest fails.
	if _, err := chatgpt.Change(file, func(s *chatgpt.Session) error { s.Client = client.ClientID; return nil }); err != nil {
		return "", err
	}
	token, err := client.Exchange(ctx, answer.Get("code"), resource, oauth2.VerifierOption(verifier))
	if err != nil {
		return "", failed(err.Error())
	}
	return store(ctx, provider, file, token, nonce)
}

func store(ctx context.Context, provider *oidc.Provider, file string, token *oauth2.Token, nonce string) (string, error) {
	var claims struct {
		Email  string `json:"email"`
		Revoke string `json:"revocation_endpoint"`
	}
	_, err := chatgpt.Change(file, func(s *chatgpt.Session) error {
		raw, _ := token.Extra("id_token").(string)
		scopes, _ := token.Extra("scope").(string)
		identity, err := provider.Verifier(&oidc.Config{ClientID: s.Client}).Verify(ctx, raw)
		switch {
		case err != nil:
			return failed(err.Error())
		case identity.Nonce != nonce:
			return failed("the identity token belongs to another attempt")
		case s.Subject != "" && s.Subject != identity.Subject:
			return fault.New(fault.Denied, "this machine is registered to another account").Hint("remove %s to register again", file)
		case !slices.Contains(strings.Fields(scopes), planScope):
			return failed("you did not allow spore to use your ChatGPT plan")
		}
		if err := errors.Join(identity.Claims(&claims), provider.Claims(&claims)); err != nil {
			return err
		}
		s.Subject, s.TokenURL, s.RevokeURL = identity.Subject, provider.Endpoint().TokenURL, claims.Revoke
		s.Access, s.Refresh, s.Expires = token.AccessToken, token.RefreshToken, token.Expiry
		return nil
	})
	return plain.Line(claims.Email, 200), err
}

func failed(why string) error {
	return fault.New(fault.Denied, "the sign-in failed: %s", plain.Line(why, 300)).Hint("try again, with an account that has ChatGPT Plus or Pro")
}

// Logout forgets the tokens, and reports whether the issuer has confirmed that they are revoked.
func Logout(file string) (revoked bool, err error) {
	_, err = chatgpt.Change(file, func(s *chatgpt.Session) error {
		if s.Refresh == "" {
			return fault.New(fault.NotFound, "no one is signed in to ChatGPT")
		}
		status, _, _ := oauth.PostForm(http.DefaultTransport, s.RevokeURL, url.Values{"token": {s.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {s.Client}}, nil)
		revoked, *s = status == http.StatusOK, chatgpt.Session{Host: s.Host, Client: s.Client, Subject: s.Subject}
		return nil
	})
	return revoked, err
}
