package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

// maxOffered is how many conversations /resume lists.
const maxOffered = 20

func (o invocation) startNew() (string, error) {
	if err := o.checkIdle(); err != nil {
		return "", err
	}
	before := o.Name
	next, err := editor.Afresh(o.host, o.Session)
	if err != nil {
		return "", err
	}
	o.switchTo(next)
	return "This is a new conversation, " + code(next.Name) + ". " + code("/resume "+shortName(before)) + " goes back.", nil
}

func (o invocation) resume() (string, error) {
	if o.argument == "" {
		return o.listConversations()
	}
	if err := o.checkIdle(); err != nil {
		return "", err
	}
	next, err := editor.Beside(o.host, o.Session, o.argument)
	if err != nil {
		return "", err
	}
	o.switchTo(next)
	for turn, err := range o.host.Log(o.Name, spore.LogOptions{Last: 1}) {
		if err != nil {
			return "", err
		}
		o.replay(turn, false)
	}
	return "\n\nThis is now " + code(next.Name) + ".", nil
}

func (o invocation) listConversations() (string, error) {
	all, err := o.host.Conversations(o.Name)
	if len(all) == 0 {
		return "Nothing has been said yet.", err
	}
	var lines []string
	for _, one := range all[:min(len(all), maxOffered)] {
		line := "- " + code("/resume "+shortName(one.Name)) + " " + code(one.Title)
		if one.Name == o.Name {
			line += ", this one"
		} else if one.Last != nil {
			line += ", " + short.Ago(one.ActiveAt())
		}
		lines = append(lines, line)
	}
	if len(all) > maxOffered {
		lines = append(lines, "\n"+code("spore conversations "+o.Name)+" lists the rest.")
	}
	return strings.Join(lines, "\n"), err
}

// shortName returns a conversation's name without its spore. The main conversation keeps the spore's name.
func shortName(name string) string {
	if _, conversation := workspace.Split(name); conversation != "" {
		return conversation
	}
	return name
}

func (o invocation) checkIdle() error {
	if len(o.running()) > 0 {
		return fault.New(fault.StillRunning, "a turn is running here").Hint("stop it, or wait for its answer")
	}
	return nil
}

// switchTo changes the session's conversation. The server's lock must be held, and no task may be running.
func (o invocation) switchTo(next editor.Session) {
	o.Session = next
	o.update(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: o.settings(o.host)}})
}
