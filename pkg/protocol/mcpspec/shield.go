package mcpspec

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// PlaceholderPrefix begins every placeholder for a secret.
const PlaceholderPrefix = "spore_placeholder_"

// A Binder hands a credential to the proxy, for one origin such as https://example.com:443, and returns its
// placeholder. It returns false for a value that the proxy cannot take.
type Binder func(origin, value string) (placeholder string, ok bool)

// Shield returns the server with placeholders for the credentials whose host is known. It also names the settings that may still
// contain a credential. Those include any variable whose value is longer than "false" and is not a placeholder, since spore
// cannot know what a program does with it.
func (s Server) Shield(bind Binder) (shielded Server, exposed []string) {
	s = s.Map(func(value string) string { return value })
	if address, err := url.Parse(s.URL); err == nil && s.URL != "" {
		exposed = s.shieldHTTP(address, bind)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		value := s.Env[name]
		if setting := len(value) <= len("false") && !namesSecret(name); !setting && (isReal(value) || holdsCredential(value)) {
			exposed = append(exposed, "$"+name)
		}
	}
	for i, arg := range s.Args {
		if i > 0 && isSecretFlag(s.Args[i-1]) && isReal(arg) || holdsCredential(arg) {
			exposed = append(exposed, "argument "+strconv.Itoa(i+1))
		}
	}
	return s, exposed
}

// shieldHTTP can hide only a credential that is sent in a header, since the proxy replaces placeholders only there.
func (s *Server) shieldHTTP(address *url.URL, bind Binder) (exposed []string) {
	if login := address.User; login != nil {
		password, _ := login.Password()
		s.Headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password))
		address.User = nil
		s.URL = address.String()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		value := strings.TrimSpace(s.Headers[name])
		// A plain word is left alone, since the proxy would also mask it in every reply.
		if value == "" || strings.Contains(value, PlaceholderPrefix) || !namesSecret(name) && !holdsCredential(value) {
			continue
		}
		scheme, credential, spaced := strings.Cut(value, " ")
		if scheme += " "; !spaced || !strings.HasSuffix(strings.ToLower(name), "authorization") {
			scheme, credential = "", value
		}
		if placeholder, ok := bind(address.Scheme+"://"+address.Host, credential); ok {
			s.Headers[name] = scheme + placeholder
		} else {
			exposed = append(exposed, "the header "+name)
		}
	}
	if namesSecret(address.RawQuery) || assignsSecret(address.Path) || holdsToken(address.RequestURI()) {
		exposed = append(exposed, "its url")
	}
	return exposed
}
