package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// The variables in which Amazon's own tools look for credentials.
const awsKeyID, awsSecret, awsSession = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN" //nolint:gosec // names

// locate gives the route to one of the provider's models, with no price and no credentials.
func (p Provider) locate(id string) protocol.Route {
	return preset.Locate(protocol.Route{Model: p.Name + "/" + id, Provider: p.Name, ID: id, API: p.API, URL: p.URL, Version: p.Version})
}

// keyInHeaders reports whether one of the provider's headers takes the place of a key.
func (p Provider) keyInHeaders() bool {
	return p.Headers["Authorization"]+p.Headers["Api-Key"]+p.Headers["X-Api-Key"] != ""
}

// writtenKeys returns the credentials that are written literally in the provider's headers, and not as a variable.
func (p Provider) writtenKeys() (keys []string) {
	for name, value := range p.Headers {
		words := strings.Fields(value)
		secret := slices.ContainsFunc([]string{"Auth", "Key", "key", "Token", "Secret"}, func(part string) bool { return strings.Contains(name, part) })
		if secret && len(words) > 0 && !strings.Contains(value, "${") {
			keys = append(keys, words[len(words)-1])
		}
	}
	return keys
}

// secretNames lists every variable whose value may be sent to the provider as a credential.
func (c *Config) secretNames(p Provider) []string {
	names := p.KeyNames()
	for _, value := range p.Headers {
		names = append(names, namesIn(value)...)
	}
	if c.SignsForAWS(p) {
		names = append(names, awsSecret, awsSession)
	}
	return names
}

// AccessVariables lists the variables that a call to the named provider needs, apart from the one for its key.
func (c *Config) AccessVariables(name string) []string {
	p, _ := c.Provider(name)
	names := c.secretNames(p)[len(p.KeyNames()):]
	if c.SignsForAWS(p) {
		names = append(names, awsKeyID)
	}
	return names
}

func namesIn(text string) (names []string) {
	for _, rest := range strings.Split(text, "${")[1:] {
		name, _, _ := strings.Cut(rest, "}")
		names = append(names, name)
	}
	return names
}

// SignsForAWS reports whether the provider is Bedrock, and is called with the access key in the environment.
func (c *Config) SignsForAWS(p Provider) bool {
	return p.Added && p.KeyCommand == "" && p.locate("").Cloud == protocol.Bedrock && !p.keyInHeaders() &&
		c.KeyName(p) == "" && c.Env(awsKeyID) != "" && c.Env(awsSecret) != ""
}

// addAccess gives a route the provider's headers, and its credentials other than a key.
func (c *Config) addAccess(route *protocol.Route, p Provider) error {
	route.KeyCommand, route.Headers = p.KeyCommand != "", maps.Clone(p.Headers)
	for name, value := range p.Headers {
		filled, missing := c.fillBraces(value)
		if missing != "" {
			return fault.New(fault.MissingKey, "the header %s of %s needs %s, which is not set", name, p.Name, missing).
				Hint("export it, or put it in %s", c.EnvironmentPath())
		}
		if route.Headers[name] = strings.TrimSpace(filled); strings.ContainsFunc(route.Headers[name], unicode.IsControl) {
			return fault.New(fault.MissingKey, "the header %s of %s holds a line break or another control character", name, p.Name)
		}
		for _, variable := range namesIn(value) {
			route.Secrets = append(route.Secrets, strings.TrimSpace(c.Env(variable)))
		}
	}
	route.Secrets = append(route.Secrets, p.writtenKeys()...)
	if route.Cloud != protocol.Bedrock {
		return nil
	}
	if c.SignsForAWS(p) {
		value := func(name string) string { return strings.TrimSpace(c.Env(name)) }
		route.AWS = protocol.AWSKey{ID: value(awsKeyID), Secret: value(awsSecret), Session: value(awsSession)}
	}
	labels := strings.Split(hostOf(p.URL), ".")
	if i := slices.IndexFunc(labels, func(label string) bool { return strings.HasPrefix(label, "bedrock-") }); 0 <= i && i+1 < len(labels) && preset.At(p.URL).Name != "" {
		route.Region = labels[i+1]
	} else {
		route.Region = strings.TrimSpace(cmp.Or(c.Env("AWS_REGION"), c.Env("AWS_DEFAULT_REGION")))
	}
	return nil
}

// Environ returns this process's environment together with the environment file. The process's values win.
func (c *Config) Environ() (all []string) {
	for name, value := range c.variables {
		all = append(all, name+"="+value)
	}
	return append(all, os.Environ()...)
}

// parseHeaders never quotes a value, which may be a key.
func parseHeaders(text string) (map[string]string, error) {
	members, err := parseObject(json.RawMessage(text))
	if err != nil {
		return nil, errors.New(`they are an object, such as {"X-Team": "billing"}`)
	}
	headers := map[string]string{}
	for _, m := range members {
		name, value := textproto.CanonicalMIMEHeaderKey(strings.TrimSpace(m.key)), m.text()
		switch _, twice := headers[name]; {
		case name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
			return nil, errors.New("a header's name is letters, digits and dashes")
		case twice:
			return nil, fmt.Errorf("%s is there twice", name)
		case slices.Contains([]string{"Host", "Content-Length", "Content-Type", "Transfer-Encoding", "Connection", "Accept-Encoding"}, name):
			return nil, fmt.Errorf("spore sets %s itself", name)
		case value == "" || strings.ContainsAny(string(m.value[:1]), "{[n") || strings.ContainsFunc(value, unicode.IsControl):
			return nil, fmt.Errorf("the value of %s is not one line of text", name)
		case slices.ContainsFunc(namesIn(value), func(variable string) bool {
			return !textfile.IsVariable(variable) || !strings.Contains(value, variable+"}")
		}):
			return nil, fmt.Errorf("in %s, a ${ is not followed by a variable's name and }", name)
		}
		headers[name] = value
	}
	return headers, nil
}

// pastedURL is a provider's address as its web console shows it, split into parts.
type pastedURL struct {
	base, version string
	// api is the API that the end of the path names, if any.
	api protocol.API
}

// parseProviderURL never quotes its input, which may hold a key.
func parseProviderURL(text string) (pasted pastedURL, _ error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return pasted, errors.New("it is not an http or https address, such as http://127.0.0.1:8080/v1")
	}
	if version := address.Query().Get("api-version"); address.RawQuery == "api-version="+version && fitsHeader(version) {
		pasted.version, address.RawQuery = version, ""
	}
	if address.User != nil || strings.Contains(text, "#") || strings.Contains(address.String(), "?") {
		return pasted, errors.New("it cannot have a password, a query other than api-version, or a fragment; a key goes in the environment file")
	}
	pasted.base = strings.TrimRight(address.String(), "/")
	for endpoint, api := range map[string]protocol.API{"/chat/completions": protocol.Chat, "/responses": protocol.Responses, "/messages": protocol.Messages} {
		if strings.HasSuffix(strings.TrimRight(address.Path, "/"), endpoint) {
			pasted.base, pasted.api = strings.TrimSuffix(pasted.base, endpoint), api
		}
	}
	return pasted, nil
}

func (c *Config) fillBraces(text string) (filled, missing string) {
	for {
		before, rest, opened := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return filled + text, missing
		}
		if c.Env(name) == "" {
			missing = name
		}
		filled, text = filled+before+c.Env(name), after
	}
}
