package main

import (
	"cmp"
	"os"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/destination"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("address", machine, "Name a channel, a mailbox or a command that answers can go to.", &addressVerb{})
}

type addressVerb struct {
	Ls     addressLs     `cmd:"" default:"1" help:"List the addresses, without their secrets."`
	Add    addressAdd    `cmd:"" help:"Add an address. Its URL, token or password comes from stdin."`
	Test   addressTest   `cmd:"" help:"Send a short message to an address."`
	Resend addressResend `cmd:"" help:"Resend everything that has not reached an address."`
	Rm     addressRm     `cmd:"" help:"Remove an address, and its secret."`
}

func (addressVerb) Help() string {
	return `  spore address add ops slack      # asks for the webhook's URL
  spore address test ops

A schedule or a hook can then send its answers there, with the line "to: ops".`
}

type addressName struct {
	Address string `arg:"" help:"The address's name."`
}

type addressLs struct{}

func (addressLs) Run(flags *globals, host *spore.Host) error {
	file, err := host.Config.ServerFile(config.AddressesFile)
	if err != nil {
		return err
	}
	all, err := file.Addresses()
	if err != nil {
		return err
	} else if flags.JSON {
		return cli.JSON(all)
	}
	table := uncutTable("ADDRESS", "KIND", "AGENTS", "STATE")
	for _, a := range all {
		state := "ready"
		if a.Problem != nil {
			state = "broken: " + a.Problem.Error()
		}
		table.Add(a.Name, a.Kind, strings.Join(a.Agents, " "), state)
	}
	return table.Print(os.Stdout)
}

type addressAdd struct {
	addressName
	Kind    string   `arg:"" enum:"slack,discord,mattermost,teams,google-chat,ntfy,matrix,email,command,json" help:"One of ${enum}."`
	Command []string `arg:"" optional:"" help:"For a command: after --, the program and its arguments."`
	Agent   []string `placeholder:"SPORE" help:"Let this spore's agent use the address in schedules that it writes."`
	Token   bool     `help:"For ntfy and json: read a token too, after the URL."`
	Server  string   `help:"For matrix, https://HOST. For email, HOST:PORT."`
	Room    string   `help:"For matrix: the room's id."`
	From    string   `help:"For email: the sender."`
	To      []string `sep:"none" help:"For email: a recipient. Repeat it for more."`
	User    string   `help:"For email: the login. Its password comes from stdin."`
	TLS     string   `name:"tls" help:"For email: starttls, implicit or off. The default depends on --server."`
}

func (v *addressAdd) Run(flags *globals, host *spore.Host) error {
	if err := names.Check(v.Address); err != nil {
		return err
	}
	if len(v.Command) > 0 && v.Kind != "command" {
		return fault.New(fault.Usage, "only a command takes more arguments").Hint("give a URL or a token on stdin, never as an argument")
	}
	entry := map[string]any{}
	for key, value := range map[string]string{"kind": v.Kind, "server": v.Server, "room": v.Room, "from": v.From, "user": v.User, "tls": v.TLS} {
		if value != "" {
			entry[key] = value
		}
	}
	for key, values := range map[string][]string{"agents": v.Agent, "to": v.To, "command": v.Command} {
		if len(values) > 0 {
			entry[key] = values
		}
	}
	fields := v.secretFields()
	values, err := readSecrets(fields, map[string]string{"url": v.urlWanted()})
	if err != nil {
		return err
	}
	secrets := map[string]string{}
	for i, field := range fields {
		if field == "url" && !config.IsAddressURL(values[i]) { // the value may be a secret, so it is not shown
			return fault.New(fault.Usage, "that is not an http or https URL with no login").Hint("give the %s", v.urlWanted())
		}
		variable := destination.VariableFor(v.Address, field)
		entry[field], secrets[variable] = "${"+variable+"}", values[i]
	}
	if err := destination.Add(host.Config, v.Address, entry, secrets); err != nil {
		return err
	}
	return flags.outcome(map[string]string{"added": v.Address}, "added %s; spore address test %[1]s tries it", v.Address)
}

// urlWanted says which URL an address of this kind needs.
func (v *addressAdd) urlWanted() string {
	switch v.Kind {
	case "ntfy":
		return "topic's whole URL, such as https://ntfy.sh/TOPIC"
	case "json":
		return "URL to POST to"
	}
	return "URL of the channel's incoming webhook"
}

func (v *addressAdd) secretFields() (fields []string) {
	if v.Kind != "matrix" && v.Kind != "email" && v.Kind != "command" {
		fields = append(fields, "url")
	}
	if v.Token || v.Kind == "matrix" {
		fields = append(fields, "token")
	}
	if v.User != "" {
		fields = append(fields, "password")
	}
	return fields
}

// readSecrets asks for each field at a terminal, and otherwise takes a line of stdin for each. A field is asked for by its
// description, if it has one.
func readSecrets(fields []string, descriptions map[string]string) (values []string, err error) {
	if len(fields) == 0 || cli.IsTerminal(os.Stdin) {
		for _, field := range fields {
			value, err := cli.Asker{}.AskSecret("The " + cmp.Or(descriptions[field], field) + ":")
			if err != nil {
				return nil, err
			}
			values = append(values, strings.TrimSpace(value))
		}
		return values, nil
	}
	data, err := textfile.ReadAll("stdin", os.Stdin, 4*config.MaxSecret)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Text(fault.Usage, "stdin", data)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			values = append(values, line)
		}
	}
	if err == nil && len(values) != len(fields) {
		err = fault.New(fault.Usage, "stdin must hold the %s, on a line of its own", strings.Join(fields, " and then the "))
	}
	return values, err
}

type addressTest struct{ addressName }

func (v *addressTest) Run(flags *globals) error { return execTick(flags, "--test", v.Address) }

type addressResend struct{ addressName }

func (v *addressResend) Run(flags *globals) error { return execTick(flags, "--resend", v.Address) }

// execTick replaces this process with spore-tick, which links the network code.
func execTick(flags *globals, flag, to string) error {
	if to == "" {
		return fault.New(fault.Usage, "the address's name is empty")
	}
	path, err := sibling.Path("spore-tick")
	if err != nil {
		return err
	}
	args := []string{path, flag + "=" + to}
	if flags.JSON {
		args = append(args, "--json")
	}
	return fault.From(syscall.Exec(path, args, os.Environ()), fault.NotInstalled)
}

type addressRm struct{ addressName }

func (v *addressRm) Run(flags *globals, host *spore.Host) error {
	if err := destination.Remove(host.Config, v.Address); err != nil {
		return err
	}
	return flags.removed(v.Address)
}
