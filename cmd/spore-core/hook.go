package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("hook", machine, "Let webhooks reach a spore, through spore-api.", &hookVerb{})
}

type hookVerb struct {
	Ls   hookLs   `cmd:"" default:"1" help:"List the hooks."`
	Add  hookAdd  `cmd:"" help:"Add a hook, and print its new secret."`
	Rm   hookRm   `cmd:"" help:"Remove a hook."`
	Show hookShow `cmd:"" help:"Show a hook's settings and its last request."`
	Test hookTest `cmd:"" help:"Try a payload against a hook's filter and routers."`
	Log  hookLog  `cmd:"" help:"List a hook's requests, and what became of each."`
}

type hookName struct {
	Hook string `arg:"" help:"The hook, as in /hook/NAME."`
}

type hookAdd struct {
	hookName
	Spore        []string `arg:"" help:"The spores that get its webhooks."`
	Preset       string   `placeholder:"SENDER" help:"github, gitlab, gitea, forgejo or stripe. Without it, the sender gives the secret as a bearer token."`
	Event        []string `help:"Accept only these events of a preset."`
	Prompt       string   `help:"What the agent is to do with each webhook."`
	To           []string `sep:"none" placeholder:"ADDRESS" help:"Where answers go: the name of an address, a URL, or telegram:BOT/CHAT. Repeat it for more."`
	OnFailure    []string `sep:"none" placeholder:"ADDRESS" help:"Where failures go, in place of --to."`
	Conversation string   `enum:"main,fresh" default:"main" help:"With fresh, each webhook gets a conversation of its own."`
	Key          []string `sep:"none" placeholder:"PATH" help:"A path in the payload, such as pull_request.number. Webhooks with the same value there share a conversation."`
	SecretEnv    string   `placeholder:"VAR" help:"Use the secret in this variable instead of making one. Stripe, for example, issues its own."`
}

func (v *hookAdd) Run(flags *globals, host *spore.Host) error {
	var secret string
	if v.SecretEnv == "" {
		if strings.EqualFold(v.Preset, "stripe") {
			return fault.New(fault.Usage, "Stripe issues the secret").Hint("put it in %s, and name its variable with --secret-env", host.Config.EnvironmentPath())
		}
		v.SecretEnv, secret = config.VariableFor("hook", v.Hook), webhook.NewSecret()
	}
	reference := "${" + v.SecretEnv + "}"
	entry := map[string]any{"spore": v.Spore, "verify": map[string]string{"preset": v.Preset, "secret": reference}}
	if v.Preset == "" {
		entry["verify"] = map[string]string{"header": "Authorization", "prefix": "Bearer", "token": reference}
	}
	if v.Event != nil {
		entry["accept"] = map[string]any{"events": v.Event}
	}
	if v.Key != nil {
		entry["conversation"] = map[string]any{"key": v.Key}
	} else if v.Conversation == "fresh" {
		entry["conversation"] = v.Conversation
	}
	if v.Prompt != "" {
		entry["prompt"] = v.Prompt
	}
	for key, value := range map[string]address.List{"to": v.To, "on-failure": v.OnFailure} {
		if len(value) > 0 {
			entry[key] = value
		}
	}
	if _, err := webhook.Add(host, v.Hook, entry, secret); err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(map[string]string{"hook": v.Hook, "path": "/hook/" + v.Hook, "variable": v.SecretEnv, "secret": secret})
	}
	cli.Notef("spore-api now takes POST /hook/%s; the sender needs the secret in %s", v.Hook, v.SecretEnv)
	if secret != "" {
		printLine("%s", secret)
	}
	return nil
}

type hookRm struct{ hookName }

func (v *hookRm) Run(flags *globals, host *spore.Host) error {
	held, err := webhook.Remove(host, v.Hook)
	if err != nil {
		return err
	}
	if held > 0 {
		cli.Notef("what is still waiting (%s) will reach the spore, but without the hook's prompt or address", short.Plural(held, "payload"))
	}
	return flags.outcome(map[string]any{"removed": v.Hook, "held": held}, "removed %s", v.Hook)
}

// hookState is a hook and how it is doing.
type hookState struct {
	hook.Hook
	Held int64             `json:"held"`
	Last *webhook.LogEntry `json:"last,omitempty"`
}

func stateOfHook(host *spore.Host, k hook.Hook) hookState {
	entries, held, err := webhook.Log(host, k, 1)
	state := hookState{Hook: k, Held: held}
	if len(entries) > 0 {
		state.Last = &entries[0]
	}
	for _, name := range k.Spores {
		_, missing := host.Workspace(name)
		err = cmp.Or(err, missing)
	}
	_, unset := k.Verify.Secret(host.Config.Env)
	state.Problem = cmp.Or(k.Problem, fault.From(cmp.Or(err, unset), fault.Internal))
	return state
}

func (s hookState) last() string {
	if s.Last == nil {
		return "none yet"
	}
	return fmt.Sprintf("%s %s", s.Last.Fate(), short.Ago(s.Last.LastAt))
}

type hookLs struct{}

func (hookLs) Run(flags *globals, host *spore.Host) error {
	hooks, err := hook.Load(host.ServerFile)
	if err != nil {
		return err
	}
	states := []hookState{}
	table := uncutTable("HOOK", "SPORES", "VERIFY", "WAITING", "LAST REQUEST")
	for _, k := range hooks {
		state := stateOfHook(host, k)
		states = append(states, state)
		table.Add(k.Name, strings.Join(k.Spores, ","), k.Verify.String(), strconv.FormatInt(state.Held, 10), state.last())
		if state.Problem != nil {
			cli.Notef("hook %s: %s", k.Name, state.Problem)
			err = cli.Failed
		}
	}
	if flags.JSON {
		return cmp.Or(cli.JSON(states), err)
	}
	return cmp.Or(table.Print(os.Stdout), err)
}

type hookShow struct{ hookName }

func (v *hookShow) Run(flags *globals, host *spore.Host) error {
	k, err := webhook.Find(host, v.Hook)
	if err != nil {
		return err
	}
	state := stateOfHook(host, k)
	if flags.JSON {
		return cli.JSON(state)
	}
	page := newSheet()
	page.field("path", "/hook/"+k.Name)
	page.field("spores", strings.Join(k.Spores, ", "))
	page.field("verify", k.Verify.String())
	page.field("secret in", k.Verify.Variable)
	page.field("events", strings.Join(k.Accept.Events, ", "))
	page.field(k.Accept.Header, strings.Join(k.Accept.Values, ", "))
	if k.Accept.Payload != nil {
		page.field("payload", k.Accept.Payload.Text)
	}
	page.field("prompt", k.Prompt)
	page.field("conversation", k.Conversation.String())
	shown := k.Route.Map(address.Show)
	page.field("to", strings.Join(shown.To, ", "))
	page.field("on-failure", strings.Join(shown.OnFailure, ", "))
	page.field("limits", fmt.Sprintf("%s a body; %d messages an hour and %d a day; a router delays %s at most",
		units.FormatSize(k.MaxBytes), k.PerHour, k.PerDay, units.FormatDuration(k.MaxWait)))
	page.field("waiting", fmt.Sprintf("%d of %d", state.Held, k.MaxHeld))
	page.field("last", state.last())
	if state.Last != nil {
		page.field("  because", state.Last.Detail)
	}
	if state.Problem != nil {
		page.styled("problem", render.Yellow, state.Problem.Error())
	}
	return page.print()
}

type hookLog struct {
	hookName
	Last int `short:"n" default:"50" help:"How many."`
}

func (v *hookLog) Run(flags *globals, host *spore.Host) error {
	k, err := webhook.Find(host, v.Hook)
	if err != nil {
		return err
	}
	entries, _, err := webhook.Log(host, k, v.Last)
	if err != nil {
		return err
	}
	const layout = "Jan 2 15:04:05"
	table := uncutTable("AT", "SPORE", "OUTCOME", "TIMES", "EVENT", "DETAIL")
	for _, e := range entries {
		if flags.JSON {
			err = cmp.Or(err, cli.JSON(e))
		}
		var fate string
		switch {
		case e.Work != nil:
			fate = strings.Trim(fmt.Sprintf("work %d; %s", e.WorkNo, workDetail(*e.Work)), "; ")
		case e.InboxNo != 0:
			fate = fmt.Sprintf("message %d", e.InboxNo)
		case e.Capped:
			fate = "over the limit until " + e.Due.Local().Format(layout)
		case !e.Due.IsZero():
			fate = "until " + e.Due.Local().Format(layout)
		}
		table.Add(e.LastAt.Local().Format(layout), e.Spore, e.Fate(), strconv.FormatInt(e.Times, 10), e.Event, strings.Trim(fate+"; "+cmp.Or(e.Detail, e.Summary), "; "))
	}
	if flags.JSON {
		return err
	}
	return table.Print(os.Stdout)
}
