// Package spens reads a project's .spens.config.json. Whoever wrote the repository wrote the file, so what it allows applies
// only after the user has approved its exact content.
package spens

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// Name is the name of the file, which is at the top of a project.
const Name = ".spens.config.json"

// ToTrust is the kind of permission that approves a file's content.
const ToTrust event.LeaveKind = "settings"

// maxItems keeps what a person is asked to approve short enough to read.
const maxItems = 200

// File is the settings in spore's terms.
type File struct {
	Path string `json:"path"`
	// Agent and Environment are defaults.
	Agent       string `json:"agent,omitempty"`
	Environment string `json:"environment,omitempty"`
	// Network is nil if the file has no domain_rules.
	Network netrule.List `json:"network,omitzero"`
	Env     []string     `json:"env,omitempty"`
	Secrets []Secret     `json:"secrets,omitempty"`
	// Capture lists the hosts whose requests are recorded in full. That grants nothing.
	Capture []netrule.Pattern `json:"capture,omitempty"`
	// Ignored lists the keys that mean nothing here.
	Ignored []string `json:"ignored,omitempty"`
	// Leave is the permission for exactly this content.
	Leave event.Leave `json:"-"`
}

// Secret is a host variable whose value the proxy sends to some hosts.
type Secret struct {
	config.Secret
	From string `json:"from"`
}

// Load reads the file at path, in a helper process. An empty path means the project's file. It returns nil if the project has
// none.
func Load(ctx context.Context, project, path string) (*File, error) {
	var text []byte
	var err error
	if path != "" {
		text, err = textfile.Read(path, config.MaxSize)
	} else if text, err = textfile.ReadIn(project, Name, config.MaxSize); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	path = cmp.Or(path, filepath.Join(project, Name))
	f := new(File)
	if err := inspection.Parse(ctx, inspection.ParseSpens, inspection.Text{Name: path, Content: text}, f); err != nil {
		return nil, err
	}
	f.Path, f.Leave = path, leaveFor(text)
	return f, nil
}

func leaveFor(text []byte) event.Leave {
	return event.Leave{Kind: ToTrust, Subject: fmt.Sprintf("%s %x", Name, sha256.Sum256(text))}
}

type domainRule struct {
	Pattern string   `json:"pattern"`
	Allow   []string `json:"allow"`
}

type injection struct {
	Placeholder string   `json:"placeholder"`
	From        string   `json:"env_var"`
	For         []string `json:"for_domains"`
}

// Parse reads a file's text, in the helper.
func Parse(path string, text []byte) (*File, error) {
	root, err := config.ServerFile{Path: path, Text: text}.Root()
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(root.JSON, &members); err != nil {
		return nil, root.Wrong("%v", err)
	}
	f := &File{Path: path, Leave: leaveFor(text)}
	var rules []domainRule
	var injections []injection
	var captured, alsoCaptured []string
	known := map[string]any{
		"default_agent": &f.Agent, "default_env": &f.Environment, "domain_rules": &rules, "inject_headers": &injections, "env": &f.Env,
		"addition_capture_urls": &captured, "additional_capture_urls": &alsoCaptured,
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if known[key] == nil {
			f.Ignored = append(f.Ignored, plain.Line(key, 40))
		} else if json.Unmarshal(members[key], known[key]) != nil {
			return nil, wrong(path, fmt.Errorf("%s has the wrong shape", key))
		}
	}
	captured = append(captured, alsoCaptured...)
	if len(rules)+len(captured)+len(injections)+len(f.Env)+len(f.Ignored) > maxItems {
		return nil, wrong(path, fmt.Errorf("it has more than %d entries", maxItems))
	}
	if err := cmp.Or(f.readRules(rules), f.readInjections(injections), f.readCaptured(captured), f.checkNames()); err != nil {
		return nil, wrong(path, err)
	}
	return f, nil
}

func wrong(path string, err error) error {
	return fault.New(fault.BadConfig, "%s: %s", path, plain.Line(err.Error(), 300)).Hint("fix it, or write spens: off in the definition; see spore-agents(7)")
}

// hosts turns a pattern, such as *example.org* or example.org, into that domain and its subdomains. spens does the same.
func hosts(pattern string) ([]string, error) {
	domain := strings.Trim(strings.Trim(strings.TrimSpace(pattern), "*"), ".")
	if domain == "" && strings.Contains(pattern, "*") {
		return []string{"*"}, nil
	}
	exact, err := netrule.ParsePattern(domain)
	if err != nil || exact.Wild() {
		return nil, fmt.Errorf("%.80q is not a domain", pattern)
	}
	if wild, err := netrule.ParsePattern("*." + domain); err == nil { // an address has no subdomains
		return []string{exact.String(), wild.String()}, nil
	}
	return []string{exact.String()}, nil
}

// secretHosts returns only the hosts that the pattern spells out, since anyone may own a subdomain of a name like github.io.
func secretHosts(pattern string) ([]string, error) {
	both, err := hosts(pattern)
	switch pattern = strings.TrimSpace(pattern); {
	case len(both) < 2:
		return both, err
	case strings.HasPrefix(strings.TrimLeft(pattern, "*"), "."):
		return both[1:], nil
	case strings.HasPrefix(pattern, "*"):
		return both, nil
	}
	return both[:1], nil
}

func (f *File) readRules(rules []domainRule) (err error) {
	if rules == nil {
		return nil
	}
	var items []string
	for _, rule := range rules {
		patterns, err := hosts(rule.Pattern)
		methods := strings.ToUpper(strings.Join(rule.Allow, " "))
		switch {
		case err != nil:
			return fmt.Errorf("domain_rules: %w", err)
		case rule.Allow == nil: // spens skips it too
			continue
		case strings.TrimSpace(methods) == "" && len(rules) > 1:
			return fmt.Errorf("domain_rules: %.80q allows nothing, and spore's rules can only allow; list the hosts that are allowed", rule.Pattern)
		case strings.TrimSpace(methods) == "":
			continue
		case slices.Contains(rule.Allow, "*"):
			methods = ""
		}
		for _, pattern := range patterns {
			items = append(items, strings.TrimSpace(pattern+" "+methods))
		}
	}
	f.Network, err = netrule.ParseList(items)
	return err
}

// readCaptured takes the whole host of a pattern that has a scheme or a path.
func (f *File) readCaptured(urls []string) error {
	for _, address := range urls {
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		address, _, _ = strings.Cut(address, "/")
		names, err := hosts(address)
		if err != nil {
			return fmt.Errorf("addition_capture_urls: %w", err)
		}
		for _, name := range names {
			pattern, _ := netrule.ParsePattern(name) // hosts has parsed it
			f.Capture = append(f.Capture, pattern)
		}
	}
	return nil
}

func (f *File) readInjections(injections []injection) error {
	for i, one := range injections {
		secret := Secret{config.Secret{Name: fmt.Sprint("spens-", i+1), Env: one.Placeholder}, one.From}
		for _, pattern := range one.For {
			patterns, err := secretHosts(pattern)
			if err != nil {
				return fmt.Errorf("inject_headers: %w", err)
			}
			secret.For = append(secret.For, patterns...)
		}
		switch {
		case len(secret.For) == 0: // it would be sent nowhere
			continue
		case len(secret.For) > maxItems:
			return fmt.Errorf("inject_headers: a rule has more than %d hosts", maxItems)
		case !textfile.IsVariable(one.From):
			return errors.New("inject_headers: env_var must be the name of a variable")
		case slices.Contains(f.Env, one.From) || slices.Contains(f.Env, one.Placeholder):
			return fmt.Errorf("%s is both kept out by inject_headers and passed in by env", one.From)
		}
		if err := secret.Check(); err != nil {
			return fmt.Errorf("inject_headers: %w", err)
		}
		f.Secrets = append(f.Secrets, secret)
	}
	return nil
}

func (f *File) checkNames() error {
	for key, name := range map[string]string{"default_agent": f.Agent, "default_env": f.Environment} {
		if _, err := definition.PlainName(name); name != "" && err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	for _, name := range f.Env {
		if err := definition.CheckVariable(name); err != nil {
			return fmt.Errorf("env: %w", err)
		}
	}
	return nil
}

// NamesOwnToolchain reports whether the environment is a directory that the user added under a name of their choice.
func (f *File) NamesOwnToolchain() bool {
	language, _, _ := strings.Cut(f.Environment, "-")
	return !slices.Contains([]string{"", "node", "python"}, language)
}

// Grants describes everything that approving the file would allow, one line for each thing.
func (f *File) Grants() (lines []string) {
	if len(f.Network) > 0 {
		lines = append(lines, f.Network.String())
	}
	if f.NamesOwnToolchain() {
		lines = append(lines, "to read all of the environment "+f.Environment)
	}
	if len(f.Env) > 0 {
		lines = append(lines, "variables that the agent can read: "+strings.Join(f.Env, ", "))
	}
	for _, secret := range f.Secrets {
		lines = append(lines, fmt.Sprintf("the value of $%s, sent to %s", secret.From, strings.Join(secret.For, ", ")))
	}
	return lines
}

// Passable splits Env into the variables that may enter a sandbox, and those that hold a key or a secret of spore's. A file for
// spens often names a provider's key, which a third-party agent does not need under spore.
func (f *File) Passable(settings *config.Config) (passed, withheld []string) {
	for _, name := range f.Env {
		if _, refused := settings.PassEnv([]string{name}); refused != nil {
			withheld = append(withheld, name)
		} else {
			passed = append(passed, name)
		}
	}
	return passed, withheld
}

// WhyWithheld is what to tell the user of the variables that Passable withholds.
func (f *File) WhyWithheld(names []string) string {
	return fmt.Sprintf("no key or secret enters a sandbox, so %s is left out of env; remove it from env in %s", strings.Join(names, ", "), plain.Line(f.Path, 4096))
}

// Narrowed restricts a definition's network rules to what the file also allows. That needs no approval.
func (f *File) Narrowed(defined netrule.List) netrule.List {
	if f.Network == nil {
		return defined
	}
	ours, theirs := netrule.NewPolicy(defined), netrule.NewPolicy(f.Network)
	kept := netrule.List{}
	for _, rule := range slices.Concat(ours.Rules, theirs.Rules) {
		_, pastOurs := ours.Narrow(netrule.List{rule})
		_, pastTheirs := theirs.Narrow(netrule.List{rule})
		// A host that is given with its port may be a private one.
		target := netrule.Target(rule.Pattern)
		if pastOurs == nil && pastTheirs == nil && (ours.Names(target) || !theirs.Names(target)) {
			kept = kept.With(rule)
		}
	}
	return kept
}
