package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("secret", machine, "Store a credential that agents can use with certain hosts, but never see.", &secretVerb{})
}

type secretVerb struct {
	Ls  secretLs  `cmd:"" default:"1" help:"List the secrets, without their values."`
	Set secretSet `cmd:"" help:"Store a secret. Its value comes from stdin, or else from the variable that --env names."`
	Rm  secretRm  `cmd:"" help:"Forget a secret."`
}

type secretLs struct{}

func (secretLs) Run(flags *globals, host *spore.Host) error {
	secrets, err := host.Config.Secrets()
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(secrets)
	}
	table := uncutTable("SECRET", "VARIABLE", "FOR")
	for _, s := range secrets {
		table.Add(s.Name, s.Env, strings.Join(s.For, " "))
	}
	return table.Print(os.Stdout)
}

type secretSet struct {
	Secret string   `arg:"" help:"The name that a definition lists under secrets."`
	For    []string `required:"" placeholder:"HOST" help:"The hosts that are sent the secret, over TLS. Write http://HOST for plain HTTP, or postgres://HOST for a database password."`
	More   []string `arg:"" optional:"" name:"host" help:"More hosts for --for."`
	Env    string   `placeholder:"VAR" help:"The variable in which the agent finds the secret's placeholder. For PostgreSQL it defaults to PGPASSWORD."`
}

func (v *secretSet) Run(flags *globals, host *spore.Host) (err error) {
	for _, word := range v.More {
		// Do not quote the word in the error, because it may be the secret.
		if !strings.ContainsAny(word, ".:") && word != "localhost" {
			return fault.New(fault.Usage, "an argument after the name is not a host").Hint("give the value on stdin, never as an argument")
		}
	}
	secret := config.Secret{Name: v.Secret, For: append(v.For, v.More...)}
	v.Env = cmp.Or(v.Env, secret.UsualVariable())
	secret.Env = v.Env
	if err := secret.Check(); err != nil {
		return err
	}
	if secret.Value, err = v.value(host); err != nil {
		return err
	}
	if err := host.Config.SetSecret(secret); err != nil {
		return err
	}
	return flags.outcome(secret, "stored %s; a spore gets $%s with secrets: [%[1]s]", secret.Name, secret.Env)
}

func (v *secretSet) value(host *spore.Host) (string, error) {
	inherited := strings.TrimSpace(host.Config.Env(v.Env))
	if cli.IsTerminal(os.Stdin) {
		if inherited != "" {
			cli.Notef("the value is taken from $%s", v.Env)
			return inherited, nil
		}
		return cli.Asker{}.AskSecret("Value of " + v.Secret + ":")
	}
	data, err := textfile.ReadAll("stdin", os.Stdin, 4*config.MaxSecret)
	if err != nil {
		return "", err
	}
	text, err := textfile.Text(fault.Usage, "stdin", data)
	value := cmp.Or(strings.TrimSpace(text), inherited)
	if err == nil && value == "" {
		err = fault.New(fault.Usage, "secret %s has no value", v.Secret).Hint("give it on stdin, or in $%s", v.Env)
	}
	return value, err
}

type secretRm struct {
	Secret string `arg:"" help:"The secret."`
}

func (v *secretRm) Run(flags *globals, host *spore.Host) error {
	if err := host.Config.RemoveSecret(v.Secret); err != nil {
		return err
	}
	return flags.removed(v.Secret)
}
