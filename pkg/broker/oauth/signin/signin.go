// Package signin is the part of OAuth that needs a person: it signs in to an MCP server, and waits for a browser's answer.
package signin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/broker/oauth"
	"github.com/spore/spore/pkg/config/mcpfile"
	"github.com/spore/spore/pkg/fault"
)

const callbackPath = "/callback"

// Login follows MCP's authorization specification, and stores the session in file.
// show gets the address to open, and pasted is as for Await.
func Login(ctx context.Context, server mcpfile.Filled, file string, show func(address string), pasted io.Reader) error {
	if !isPrivateWay(server.URL) {
		return fault.New(fault.Denied, "a sign-in to %s would cross the network unencrypted", server.Origin()).Hint("use its https address")
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", server.Client.Port))
	if err != nil {
		return fault.New(fault.Usage, "cannot wait for the browser: %w", err)
	}
	defer func() { _ = listener.Close() }()
	var session oauth.Session
	settings := clientSettings(server.Client, listener)
	settings.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		address, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		session.Resource = address.Query().Get("resource")
		show(plain.Text(args.URL))
		answer, err := Await(ctx, listener, pasted, callbackPath, address.Query().Get("state"))
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, err
	}
	settings.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		session.TokenURL, session.Client, session.Secret = client.Endpoint.TokenURL, client.ClientID, client.ClientSecret
		session.Basic = client.ClientSecret != "" && client.Endpoint.AuthStyle != oauth2.AuthStyleInParams
		session.Access, session.Refresh, session.Expires = token.AccessToken, token.RefreshToken, token.Expiry
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err == nil {
		err = authorize(ctx, handler, settings.Client, server.URL)
	}
	if err != nil {
		return fault.New(fault.Denied, "the sign-in to %s failed: %s", server.Origin(), plain.Line(err.Error(), 400)).
			Hint(`if the server registers no clients by itself, give it "oauth": {"clientId": ...}; see spore-mcp(1)`)
	}
	return session.Store(file)
}

func isPrivateWay(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || parsed.Hostname() == "localhost" || ip.IsLoopback()
}

func clientSettings(client mcpfile.Client, listener net.Listener) *auth.AuthorizationCodeHandlerConfig {
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + callbackPath, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		Client: &http.Client{Timeout: time.Minute},
	}
	if client.Port != 0 { // configurations that set a port have registered this form of the address
		settings.RedirectURL = fmt.Sprintf("http://localhost:%d%s", client.Port, callbackPath)
	}
	if scopes := strings.Fields(strings.Join(client.Scopes, " ")); len(scopes) > 0 {
		settings.ScopeFilter = func([]string) []string { return scopes }
	}
	if client.ID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "spore", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return settings
	}
	// The URL of a client's metadata document is an ID like any other.
	if settings.PreregisteredClient = (&oauthex.ClientCredentials{ClientID: client.ID}); client.Secret != "" {
		settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: client.Secret}
	}
	return settings
}

// authorize first sends a request with no token, since the refusal says where to sign in. A server that needs a token only for
// some tools does not refuse it. The well-known addresses are then tried.
func authorize(ctx context.Context, handler *auth.AuthorizationCodeHandler, client *http.Client, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	reply, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a key
	}
	_ = reply.Body.Close()
	return handler.Authorize(ctx, request, &http.Response{StatusCode: http.StatusUnauthorized, Header: reply.Header, Body: http.NoBody})
}
