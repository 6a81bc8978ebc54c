package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/netip"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

const (
	// DefaultListen is the address to use if the settings give neither an address nor a socket.
	DefaultListen = "127.0.0.1:8742"
	minToken      = 32
)

// Settings is api.json.
type Settings struct {
	Socket string `json:"socket,omitempty"`
	Listen string `json:"listen,omitempty"`
	// Timeout is how long a client may take to send a request, or to read a part of a reply.
	Timeout time.Duration `json:"timeoutNs"`
	Callers []Caller      `json:"callers"`
}

// Caller is someone with a token.
type Caller struct {
	Name      string   `json:"name"`
	Variable  string   `json:"variable"`
	Spores    []string `json:"spores"`
	PerMinute int64    `json:"perMinute"`
	// Approves lets it answer requests for approval, and decide on proposals.
	Approves bool `json:"approves,omitempty"`
	token    string
}

func (c Caller) mayAccess(name string) bool {
	owner, _ := workspace.Split(name) // whoever may use a spore may use its conversations
	return workspace.CheckName(name) == nil && slices.ContainsFunc(c.Spores, func(pattern string) bool {
		matches, _ := path.Match(pattern, owner)
		return matches
	})
}

// Load reads api.json and the tokens that it names. A caller whose token is unusable is left out, and its error is added to
// unusable.
func Load(host *spore.Host) (settings Settings, unusable []error, err error) {
	file, err := host.ServerFile(config.APIFile)
	if err == nil {
		settings, err = parse(file)
	}
	if err != nil {
		return settings, nil, err
	}
	all := settings.Callers
	settings.Callers = []Caller{}
	for _, c := range all {
		c.token = file.Env(c.Variable)
		twin := slices.IndexFunc(all, func(other Caller) bool { return other.Name != c.Name && file.Env(other.Variable) == c.token })
		switch {
		case len(c.token) < minToken:
			unusable = append(unusable, fault.New(fault.BadConfig, "caller %s: %s is not set to a token of at least %d characters", c.Name, c.Variable, minToken).
				Hint("set it in spore's environment file"))
		case twin >= 0:
			unusable = append(unusable, fault.New(fault.BadConfig, "caller %s has the same token as %s", c.Name, all[twin].Name).Hint("give each its own"))
		default:
			settings.Callers = append(settings.Callers, c)
		}
	}
	return settings, unusable, nil
}

func parse(file config.ServerFile) (Settings, error) {
	s := Settings{Timeout: 30 * time.Second}
	root, err := file.Root()
	if err != nil {
		return s, err
	}
	err = root.Read(config.Fields{
		"socket":  config.Parsed(&s.Socket, socketPath),
		"listen":  config.Parsed(&s.Listen, Loopback),
		"timeout": config.Parsed(&s.Timeout, units.ParseDuration),
		"callers": s.readCallers,
	})
	if err == nil && s.Timeout <= 0 {
		err = root.Wrong("timeout must be more than zero")
	}
	return s, err
}

func (s *Settings) readCallers(callers config.Entry) error {
	entries, err := callers.Members()
	for _, entry := range entries {
		c := Caller{Name: entry.Key, PerMinute: 600}
		err := entry.Read(config.Fields{
			"token":     config.Variable(&c.Variable),
			"spores":    config.Texts(&c.Spores, checkPattern),
			"approves":  c.readApproves,
			"perMinute": config.Parsed(&c.PerMinute, units.ParseCount),
		})
		switch badName := names.Check(c.Name); {
		case err != nil:
			return err
		case badName != nil:
			return callers.Wrong("%w", badName)
		case c.Variable == "" || c.Spores == nil:
			return entry.Wrong("a caller needs a token and spores").Hint(`write {"token": "${NAME}", "spores": ["*"]}`)
		case c.PerMinute <= 0:
			return entry.Wrong("perMinute must be more than zero")
		}
		s.Callers = append(s.Callers, c)
	}
	return err
}

func (c *Caller) readApproves(entry config.Entry) error {
	if json.Unmarshal(entry.JSON, &c.Approves) != nil {
		return entry.Wrong("this must be true or false")
	}
	return nil
}

func checkPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, " ,;/") {
		return fault.New(fault.Usage, "%.80q is neither a spore's name nor a pattern", pattern)
	}
	return nil
}

func socketPath(text string) (string, error) {
	text, err := config.ExpandHome(text)
	if err == nil && !filepath.IsAbs(text) {
		err = errors.New("the path must be absolute")
	}
	return text, err
}

// Loopback parses PORT or HOST:PORT. It accepts only a loopback address, because tokens are sent unencrypted.
func Loopback(text string) (string, error) {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		text = "localhost:" + text
	}
	if port, local := strings.CutPrefix(strings.ToLower(text), "localhost:"); local {
		text = "127.0.0.1:" + port
	}
	address, err := netip.ParseAddrPort(text)
	if err != nil || !address.Addr().IsLoopback() {
		return "", fault.New(fault.Usage, "%.80q is not a loopback address and port", text).
			Hint("write one like %s, and put a TLS proxy or an ssh tunnel in front for other machines", DefaultListen)
	}
	return address.String(), nil
}

// AddCaller writes a new caller to api.json, and returns the token that it has stored for it.
func AddCaller(settings *config.Config, name string, spores []string) (token string, err error) {
	variable := config.VariableFor("api", name)
	entry := map[string]any{"token": "${" + variable + "}", "spores": spores}
	err = settings.EditServerFile(config.APIFile, []string{"callers", name}, entry, func(before, after config.ServerFile) error {
		old, oldErr := parse(before)
		if slices.ContainsFunc(old.Callers, func(c Caller) bool { return c.Name == name || c.Variable == variable }) {
			return fault.New(fault.Exists, "there is a caller named %s, or one with its token in %s", name, variable).Hint("edit it in %s", before.Path)
		}
		_, err := parse(after)
		return cmp.Or(oldErr, names.Check(name), err)
	})
	if err != nil {
		return "", err
	}
	token = webhook.NewSecret()
	if err := settings.SetEnv(variable, token); err != nil {
		_ = RemoveCaller(settings, name)
		return "", err
	}
	return token, nil
}

// RemoveCaller takes a caller out of api.json, and its token out of the environment file if AddCaller put it there.
func RemoveCaller(settings *config.Config, name string) error {
	err := settings.EditServerFile(config.APIFile, []string{"callers", name}, nil, func(before, _ config.ServerFile) error {
		old, err := parse(before)
		if err == nil && !slices.ContainsFunc(old.Callers, func(c Caller) bool { return c.Name == name }) {
			return fault.New(fault.NotFound, "no caller named %.80q in %s", name, before.Path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return settings.DropSecret("api", name)
}
