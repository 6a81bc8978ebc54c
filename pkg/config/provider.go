package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// Provider is a server of models.
type Provider struct {
	Name string       `json:"-"`
	API  protocol.API `json:"api,omitempty"`
	URL  string       `json:"url,omitempty"`
	// Free means that its models cost nothing unless they are given a price, and that it needs no key.
	Free bool `json:"free,omitempty"`
	// Version is Azure's api-version. For other providers it overrides the default version of the Messages API.
	Version string `json:"version,omitempty"`
	// Headers go with every request. A value may name variables, as ${NAME}.
	Headers map[string]string `json:"headers,omitempty"`
	// KeyCommand is a shell command that prints its key.
	KeyCommand string `json:"keyCommand,omitempty"`
	// Added is false for a preset that the configuration does not change.
	Added bool `json:"-"`
}

// presets leaves out the clouds, which cannot be called until they are added with an address.
func presets() (all []Provider) {
	for _, p := range preset.All {
		if p.URL != "" {
			all = append(all, Provider{Name: p.Name, API: p.API, URL: p.URL, Free: p.Free})
		}
	}
	return all
}

// UsualModel is a general-purpose model of this provider that the price table knows, as provider/id. It is empty if none is
// known.
func (p Provider) UsualModel() string {
	if id := preset.Named(p.Name).Model; id != "" {
		return p.Name + "/" + id
	}
	return ""
}

// Providers lists the presets, as the configuration has changed them, and then the others by name.
func (c *Config) Providers() []Provider {
	all := presets()
	known := len(all)
	for _, added := range c.added {
		if i := indexOf(all[:known], added.Name); i >= 0 {
			all[i] = added
		} else {
			all = append(all, added)
		}
	}
	slices.SortFunc(all[known:], func(a, b Provider) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func indexOf(providers []Provider, name string) int {
	return slices.IndexFunc(providers, func(p Provider) bool { return p.Name == name })
}

// Provider finds one by name.
func (c *Config) Provider(name string) (Provider, error) {
	all := c.Providers()
	if i := indexOf(all, name); i >= 0 {
		return all[i], nil
	}
	if example := preset.Named(name).Example; example != "" {
		return Provider{}, fault.New(fault.UnknownProvider, "%s needs the address of your account", name).Hint("spore provider add %s --url %s", name, example)
	}
	names := []string{scriptProvider}
	for _, provider := range all {
		names = append(names, provider.Name)
	}
	unknown := fault.New(fault.UnknownProvider, "no provider is named %.40q", name)
	if nearest, near := suggest.Nearest(name, names); near && len(name) > 3 {
		return Provider{}, unknown.Hint("did you mean %s? If not, add it with spore provider add", nearest)
	}
	return Provider{}, unknown.Hint("see spore provider ls, or add it with spore provider add")
}

// KeyNames lists the variables that may hold the provider's key, in the order that they are tried.
func (p Provider) KeyNames() []string {
	prefix := strings.ReplaceAll(strings.ReplaceAll(strings.ToUpper(p.Name), ".", "_"), "-", "_")
	names := []string{prefix + "_API_KEY", prefix + "_API_SK"}
	if own := preset.Named(p.Name).Key; own != "" {
		names = append(names, own)
	}
	return names
}

// NeedsKey reports whether a call is refused when no key is set.
func (p Provider) NeedsKey() bool {
	address, err := url.Parse(p.URL)
	return !p.Free && p.KeyCommand == "" && !p.keyInHeaders() && (err != nil || !onThisMachine(address))
}

// KeyName is the variable that holds a provider's key, or empty if none does.
func (c *Config) KeyName(p Provider) string {
	for _, name := range p.KeyNames() {
		if strings.TrimSpace(c.Env(name)) != "" {
			return name
		}
	}
	return ""
}

// With returns the provider, overridden by the fields that are set in changes.
func (p Provider) With(changes Provider) Provider {
	p.API, p.URL, p.Free = cmp.Or(changes.API, p.API), cmp.Or(changes.URL, p.URL), changes.Free || p.Free
	p.Version, p.KeyCommand = cmp.Or(changes.Version, p.Version), cmp.Or(changes.KeyCommand, p.KeyCommand)
	headers := map[string]string{}
	maps.Copy(headers, changes.Headers)
	for name, value := range p.Headers {
		if !changes.hasHeader(name) {
			headers[name] = value
		}
	}
	p.Headers = headers
	return p
}

// AccessMissingFrom names the provider's headers and key command that other lacks.
func (p Provider) AccessMissingFrom(other Provider) (missing []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		if !other.hasHeader(name) {
			missing = append(missing, "the header "+name)
		}
	}
	if p.KeyCommand != "" && other.KeyCommand == "" {
		missing = append(missing, "a key command")
	}
	return missing
}

func (p Provider) hasHeader(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.Headers)), func(own string) bool { return strings.EqualFold(strings.TrimSpace(own), name) })
}

// AddProvider stores a provider, and replaces any of the same name. For a preset, empty fields keep the preset's values.
func (c *Config) AddProvider(p Provider) error {
	trial := *c
	trial.added = map[string]Provider{}
	if err := trial.readProvider(p.Name, literal(p)); err != nil {
		return fault.New(fault.Usage, "provider %.40q: %s", p.Name, err.Error())
	}
	return c.write(literal(trial.added[p.Name]), "providers", p.Name)
}

// RemoveProvider removes an added provider, or restores a preset. It also removes the provider's prices.
func (c *Config) RemoveProvider(name string) error {
	p, err := c.Provider(name)
	if err != nil {
		return err
	}
	if !p.Added {
		return fault.New(fault.Usage, "%s is built in, and unchanged", name).Hint("to keep it from being called, unset %s", p.KeyNames()[0])
	}
	for model := range c.prices {
		if strings.HasPrefix(model, name+"/") {
			if err := c.write(nil, "prices", model); err != nil {
				return err
			}
		}
	}
	return c.write(nil, "providers", name)
}

func (c *Config) readProvider(name string, entry json.RawMessage) error {
	if name == "" || name[0] < 'a' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" {
		return errors.New("a name is a lower-case letter, then letters, digits, dots, dashes or underscores")
	}
	if name == scriptProvider {
		return errors.New("that name belongs to the scripted provider; choose another")
	}
	known := preset.Named(name)
	p, pasted := Provider{Name: name, Free: known.Free}, pastedURL{base: known.URL}
	saidFree := false
	parseFree := func(text string) (free bool, err error) {
		saidFree, err = parseSwitch(text)
		return saidFree, err
	}
	err := readEntry(entry,
		bind("api", "", &p.API, frontmatter.OneOf[protocol.API]("chat", "responses", "messages"), nil),
		bind("url", "", &pasted, parseProviderURL, nil),
		bind("headers", "", &p.Headers, parseHeaders, nil),
		bind("keyCommand", "", &p.KeyCommand, frontmatter.Text, nil),
		bind("free", "", &p.Free, parseFree, nil),
		bind("version", "", &p.Version, parseVersion, nil))
	if err != nil {
		return err
	}
	p.URL, p.Version = pasted.base, cmp.Or(p.Version, pasted.version)
	if known.URL == "" {
		p.API = cmp.Or(p.API, pasted.api)
	}
	p.API = cmp.Or(p.API, known.API, preset.At(p.URL).API)
	if base, _, deployed := strings.Cut(p.URL, "/deployments/"); deployed && p.Version != "" {
		p.URL = base // the model's id names the deployment
	}
	if p.URL == "" && known.Example != "" {
		return errors.New("it needs a url, such as " + known.Example)
	}
	if p.API == "" || p.URL == "" {
		return errors.New("it needs an api (chat, responses or messages) and a url")
	}
	if strings.HasPrefix(p.URL, "https:") { // a free local preset that now has an https address may be a paid service
		p.Free = saidFree
	}
	p.Added = true
	c.added[name] = p
	return nil
}

func parseVersion(text string) (string, error) {
	if !fitsHeader(text) {
		return "", fmt.Errorf("%q is not a version, such as 2023-06-01", text)
	}
	return text, nil
}

func fitsHeader(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
