package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
)

// Address is an entry of addresses.json: a place that answers are sent to. Its name is not secret, unlike its URL or token.
type Address struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Agents are the spores whose agents may use the address in schedules of their own.
	Agents []string `json:"agents,omitempty"`
	// URLVariable and SecretVariable name the variables that hold the URL, and the token or the password.
	URLVariable    string `json:"urlVariable,omitempty"`
	SecretVariable string `json:"secretVariable,omitempty"`

	Server  string   `json:"server,omitempty"`
	Room    string   `json:"room,omitempty"`
	User    string   `json:"user,omitempty"`
	TLS     string   `json:"tls,omitempty"`
	From    string   `json:"from,omitempty"`
	To      []string `json:"to,omitempty"`
	Command []string `json:"command,omitempty"`

	// URL and Secret are the values of their variables.
	URL    string `json:"-"`
	Secret string `json:"-"`
	// Problem is why the entry cannot be used. A broken address does not affect the others.
	Problem *fault.Error `json:"problem,omitempty"`
}

// The values of an email address's tls.
const (
	StartTLS    = "starttls"
	ImplicitTLS = "implicit"
	NoTLS       = "off"
)

// addressFields lists the fields of each kind of address. Those after the semicolon may be left out.
var addressFields = map[string]string{
	"slack": "url;", "discord": "url;", "mattermost": "url;", "teams": "url;", "google-chat": "url;",
	"json": "url; token", "ntfy": "url; token",
	"matrix":  "server room token;",
	"email":   "server from to; user password tls",
	"command": "command;",
}

// AddressKinds lists the kinds of address.
func AddressKinds() []string { return slices.Sorted(maps.Keys(addressFields)) }

// Addresses reads addresses.json. It fails only if the file as a whole is broken.
func (f ServerFile) Addresses() ([]Address, error) {
	parsed, err := f.parseAddresses()
	all := make([]Address, len(parsed))
	for i, each := range parsed {
		all[i] = each.resolved(f)
	}
	return all, err
}

// parsedAddress is an address whose variables have not been looked up. So it depends only on the file, and holds no secret.
type parsedAddress struct {
	Address
	entry Entry
}

func (p parsedAddress) resolved(f ServerFile) Address {
	if p.Problem == nil {
		p.Problem = p.resolve(f, p.entry)
	}
	return p.Address
}

// lastParsed spares parsing the same file again, since a check of many hooks and schedules asks about it for each.
var lastParsed struct {
	sync.Mutex
	path, text string
	addresses  []parsedAddress
	err        error
}

func (f ServerFile) parseAddresses() ([]parsedAddress, error) {
	lastParsed.Lock()
	defer lastParsed.Unlock()
	if lastParsed.path == f.Path && lastParsed.text == string(f.Text) {
		return lastParsed.addresses, lastParsed.err
	}
	var entries []Entry
	root, err := f.Root()
	if err == nil {
		entries, err = root.Members()
	}
	all := make([]parsedAddress, len(entries))
	for i, entry := range entries {
		all[i].Name, all[i].entry = entry.Key, entry
		all[i].Problem = fault.From(all[i].read(entry), fault.BadConfig)
	}
	lastParsed.path, lastParsed.text, lastParsed.addresses, lastParsed.err = f.Path, string(f.Text), all, err
	return all, err
}

// Address finds a named address that can be used.
func (c *Config) Address(name string) (Address, error) {
	file, err := c.ServerFile(AddressesFile)
	if err != nil {
		return Address{}, err
	}
	return file.Address(name)
}

// Address finds a named address that can be used.
func (f ServerFile) Address(name string) (Address, error) {
	all, err := f.parseAddresses()
	at := slices.IndexFunc(all, func(a parsedAddress) bool { return a.Name == name })
	switch {
	case err != nil:
		return Address{}, err
	case at < 0:
		return Address{}, fault.New(fault.NotFound, "there is no address named %.80q", name).Fix("`spore address ls` lists them, and `spore address add` makes one")
	}
	found := all[at].resolved(f)
	if found.Problem != nil {
		return Address{}, found.Problem
	}
	return found, nil
}

// CheckAgent returns an error unless the owner lets the spore's agent use this address in schedules that it writes.
func (a Address) CheckAgent(spore string) error {
	if slices.Contains(a.Agents, spore) {
		return nil
	}
	return fault.New(fault.Denied, "the address %s is not open to schedules that the agent of %s wrote", a.Name, spore).
		Fix("install the schedule with `spore schedule set`, or list %s under the address's agents in %s", spore, AddressesFile)
}

// AddressesOpenTo names the addresses that the schedules of a spore's agent may use.
func (c *Config) AddressesOpenTo(spore string) (open []string) {
	file, _ := c.ServerFile(AddressesFile) // a broken file allows no address, and spore health reports it
	all, _ := file.Addresses()
	for _, a := range all {
		if a.CheckAgent(spore) == nil {
			open = append(open, a.Name)
		}
	}
	return open
}

func (a *Address) read(entry Entry) error {
	err := entry.Read(Fields{
		"kind": Text(&a.Kind), "agents": Texts(&a.Agents, names.Check),
		"url": Variable(&a.URLVariable), "token": Variable(&a.SecretVariable), "password": Variable(&a.SecretVariable),
		"server": Text(&a.Server), "room": Text(&a.Room), "user": Text(&a.User), "tls": Text(&a.TLS),
		"from": Text(&a.From), "to": Texts(&a.To, nil), "command": arguments(&a.Command),
	})
	if err != nil {
		return err
	}
	required, optional, known := strings.Cut(addressFields[a.Kind], ";")
	if !known {
		return entry.Wrong("%.40q is not a kind of address", a.Kind).Hint("%s", suggest.Hint(a.Kind, AddressKinds()))
	}
	members, _ := entry.Members()
	missing := strings.Fields(required)
	for _, m := range members {
		if !slices.Contains(strings.Fields("kind agents "+required+optional), m.Key) {
			return entry.Wrong("an address of the kind %s has no %s", a.Kind, m.Key).Hint("it takes: %s", required+optional)
		}
		missing = slices.DeleteFunc(missing, func(key string) bool { return key == m.Key })
	}
	if len(missing) > 0 {
		return entry.Wrong("an address of the kind %s needs: %s", a.Kind, strings.Join(missing, ", "))
	}
	if err := cmp.Or(names.Check(a.Name), a.checkKind()); err != nil {
		return entry.Wrong("%w", err)
	}
	return nil
}

func (a *Address) checkKind() error {
	switch a.Kind {
	case "matrix":
		server, err := url.Parse(a.Server)
		if err != nil || server.Host == "" || server.User != nil || server.Scheme != "https" && (server.Scheme != "http" || !onThisMachine(server)) {
			return errors.New("the server must be https://HOST, or http://127.0.0.1:PORT for one on this machine")
		}
		if !strings.HasPrefix(a.Room, "!") {
			return errors.New("the room must be its id, which starts with ! and is in the room's advanced settings")
		}
	case "email":
		return a.checkEmail()
	case "command":
		if !filepath.IsAbs(a.Command[0]) {
			return errors.New("the command must start with the absolute path of a program")
		}
	}
	return nil
}

// checkEmail also fills in the default of tls.
func (a *Address) checkEmail() error {
	_, port, err := net.SplitHostPort(a.Server)
	if err != nil || strings.Contains(a.Server, "/") {
		return errors.New("the server must be HOST:PORT, such as smtp.example.com:587")
	}
	for _, mailbox := range append([]string{a.From}, a.To...) {
		if strings.Count(mailbox, "@") != 1 {
			return fmt.Errorf("%.80q is not one email address", mailbox)
		}
	}
	local := onThisMachine(&url.URL{Host: a.Server})
	switch {
	case a.TLS != "":
	case port == "465":
		a.TLS = ImplicitTLS
	case local:
		a.TLS = NoTLS
	default:
		a.TLS = StartTLS
	}
	switch {
	case !slices.Contains([]string{StartTLS, ImplicitTLS, NoTLS}, a.TLS):
		return errors.New("tls must be starttls, implicit or off")
	case (a.User == "") != (a.SecretVariable == ""):
		return errors.New("user and password go together")
	case a.TLS == NoTLS && a.User != "" && !local:
		return errors.New("a password does not leave this machine without TLS")
	}
	return nil
}

// IsAddressURL reports whether a text is an http or https URL with no login in it.
func IsAddressURL(text string) bool {
	to, err := url.Parse(text)
	return err == nil && to.Host != "" && to.User == nil && (to.Scheme == "http" || to.Scheme == "https") && !strings.Contains(text, " ")
}

// resolve reads the variables. Its errors never show a value.
func (a *Address) resolve(f ServerFile, entry Entry) *fault.Error {
	for _, variable := range []string{a.URLVariable, a.SecretVariable} {
		if variable != "" && f.Env(variable) == "" {
			return entry.Wrong("%s is not set", variable).Hint("set it in %s", filepath.Join(filepath.Dir(f.Path), "environment"))
		}
	}
	a.URL, a.Secret = f.Env(a.URLVariable), f.Env(a.SecretVariable)
	if a.URL != "" && !IsAddressURL(a.URL) {
		return entry.Wrong("%s does not hold an http or https URL with no login", a.URLVariable).Hint("copy the URL again")
	}
	return nil
}
