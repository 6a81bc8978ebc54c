package config

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// The limits on a secret's length. A shorter secret would match ordinary text in replies, which would then be masked.
const (
	MinSecret = 6
	MaxSecret = 16 << 10
)

// Secret is a value that only the proxy may use.
type Secret struct {
	Name string `json:"name"`
	// Env is the variable that holds its placeholder.
	Env string `json:"env"`
	// For lists host patterns. A pattern that begins with http:// gets the value even without TLS. One that begins with
	// postgres://, or has port 5432, gets it as a database password.
	For   []string `json:"for"`
	Value string   `json:"-"`
}

// storedSecret is an entry of secrets.json.
type storedSecret struct {
	Env   string   `json:"env"`
	For   []string `json:"for"`
	Value string   `json:"value"`
}

// SecretsPath is where the secrets are.
func (c *Config) SecretsPath() string { return filepath.Join(c.Dir, "secrets.json") }

// Secrets reads all the secrets.
func (c *Config) Secrets() ([]Secret, error) {
	members, err := readObject(c.SecretsPath())
	if err != nil {
		return nil, err
	}
	secrets := make([]Secret, len(members))
	for i, m := range members {
		var stored storedSecret
		if json.Unmarshal(m.value, &stored) != nil {
			return nil, fault.New(fault.BadConfig, "%s:%d: the secret %.40q is malformed", c.SecretsPath(), m.line, m.key).Hint("set it again with spore secret set")
		}
		secrets[i] = Secret{m.key, stored.Env, stored.For, stored.Value}
	}
	return secrets, nil
}

// SetSecret stores a secret, and replaces any of the same name. Only the owner can read the file.
func (c *Config) SetSecret(s Secret) error {
	if _, err := s.Bind(); err != nil {
		return err
	}
	if err := os.Chmod(c.SecretsPath(), 0o600); err != nil && !os.IsNotExist(err) {
		return textfile.OpenError(c.SecretsPath(), err)
	}
	return c.writeSecret(s.Name, literal(storedSecret{s.Env, s.For, s.Value}))
}

// RemoveSecret deletes a secret.
func (c *Config) RemoveSecret(name string) error { return c.writeSecret(name, nil) }

func (c *Config) writeSecret(name string, value json.RawMessage) error {
	return setMember(c.SecretsPath(), []string{name}, value, func(before, _ []byte) error {
		members, err := parseFile(c.SecretsPath(), before)
		if _, exists := members.find(name); !exists && value == nil {
			return fault.New(fault.NotFound, "no secret named %.80q", name).Hint("see spore secret ls")
		}
		return err
	})
}

// Check validates every field except the value.
func (s Secret) Check() error {
	_, err := s.bindHosts()
	return err
}

// Bind returns the secret in the form that the proxy uses. The placeholder depends only on the name, so it still works if an
// agent has saved it in a file.
func (s Secret) Bind() (protocol.Secret, error) {
	bound, err := s.bindHosts()
	if err != nil {
		return bound, err
	}
	if len(s.Value) < MinSecret || len(s.Value) > MaxSecret || strings.ContainsFunc(s.Value, unicode.IsControl) {
		return bound, fault.New(fault.Usage, "the value of secret %s must be one line of %d to %d bytes", s.Name, MinSecret, MaxSecret).
			Hint("it is sent in an HTTP header, or as a password")
	}
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(s.Name))
	bound.Value, bound.Placeholder = s.Value, fmt.Sprintf("spore_placeholder_%016x", digest.Sum64())
	return bound, nil
}

func (s Secret) bindHosts() (protocol.Secret, error) {
	bound := protocol.Secret{Name: s.Name, Env: s.Env}
	switch {
	case len(s.Name) > 64 || !textfile.IsVariable(strings.ReplaceAll(s.Name, "-", "_")) || s.Name[0] == '-':
		return bound, fault.New(fault.Usage, "%.80q cannot name a secret", s.Name).Hint("use a letter, then letters, digits, - and _")
	case !textfile.IsVariable(s.Env):
		return bound, fault.New(fault.Usage, "secret %s needs the name of a variable", s.Name).Hint("write it like --env GITHUB_TOKEN")
	case slices.Contains([]string{"PATH", "HOME", "TMPDIR"}, s.Env) || strings.HasPrefix(s.Env, "SPORE_") || strings.HasSuffix(strings.ToUpper(s.Env), "_PROXY"):
		return bound, fault.New(fault.Usage, "spore sets %s itself", s.Env).Hint("choose another variable")
	case len(s.For) == 0:
		return bound, fault.New(fault.Usage, "secret %s is bound to no host", s.Name).Hint("write it like --for api.github.com")
	}
	for _, text := range s.For {
		if err := bindHost(&bound, text); err != nil {
			return bound, err
		}
	}
	return bound, nil
}

// BindSecrets returns the named secrets in the form that the proxy uses. With no names it reads no file.
func (c *Config) BindSecrets(names []string) ([]protocol.Secret, error) {
	if len(names) == 0 {
		return nil, nil
	}
	secrets, err := c.Secrets()
	if err != nil {
		return nil, err
	}
	var all []protocol.Secret
	for _, name := range names {
		i := slices.IndexFunc(secrets, func(s Secret) bool { return s.Name == name })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "no secret named %.80q", name).Hint("spore secret set %.80s --for HOST --env VAR", name)
		}
		bound, err := secrets[i].Bind()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all, func(other protocol.Secret) bool { return other.Env == bound.Env }); i >= 0 {
			return nil, fault.New(fault.Usage, "the secrets %s and %s both use %s", all[i].Name, name, bound.Env).Hint("list only one of them")
		}
		all = append(all, bound)
	}
	return all, nil
}
