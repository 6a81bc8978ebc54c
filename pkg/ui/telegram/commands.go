package telegram

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
)

// stopTimeout is how long /stop waits for the turn to end. All of the bot's chats wait meanwhile.
const stopTimeout = 20 * time.Second

const help = `Write, or send a photo or a file, and %s answers.
/status - what it is doing
/stop - end its turn now
/wrap [2m] - have it answer with what it has
/extend wall|cost|rounds AMOUNT - give its turn more
/approvals - what waits for you
/approve ID, /deny ID - decide on it`

// verbs are the commands. Other text that begins with a slash, such as a path, is for the spore.
func verbs() []string {
	return append(approvalVerbs(), "start", "help", "status", "stop", "wrap", "extend")
}

// command splits "/verb@bot words". In a group, it may be meant for another bot.
func (p *Poller) command(text string) (verb string, words []string, ours bool) {
	if !strings.HasPrefix(text, "/") {
		return "", nil, true
	}
	words = strings.Fields(text)
	verb, addressee, _ := strings.Cut(strings.ToLower(words[0][1:]), "@")
	return verb, words[1:], !strings.HasSuffix(addressee, "bot") || strings.EqualFold(addressee, p.username)
}

// runCommand returns the reply to a command.
func (p *Poller) runCommand(ctx context.Context, name string, at place, verb string, words []string) (reply string) {
	name, err := p.conversation(name, at)
	if err != nil {
		return err.Error() + "."
	}
	switch verb {
	case "status":
		reply, err = p.status(name)
	case "stop":
		ctx, cancel := context.WithTimeout(ctx, stopTimeout)
		defer cancel()
		_, err = p.Host.Stop(ctx, name)
		reply = "Stopped."
	case "wrap":
		var grace time.Duration
		if len(words) > 0 {
			grace, err = units.ParseDuration(strings.Join(words, ""))
		}
		if reply = name + " is wrapping up."; err == nil {
			err = p.Host.Wrap(name, grace)
		}
	case "extend":
		if len(words) != 2 {
			return "Say which limit and by how much: /extend wall 30m, /extend cost 0.50 or /extend rounds 10."
		}
		err = p.Host.Extend(name, event.Dimension(strings.ToLower(words[0])), words[1])
		reply = fmt.Sprintf("Extended %s by %s.", words[0], words[1])
	default:
		reply = fmt.Sprintf(help, name)
	}
	if err != nil {
		return fault.From(err, fault.Usage).Error() + "."
	}
	return reply
}

func (p *Poller) status(name string) (string, error) {
	details, err := p.Host.Show(name)
	if err != nil {
		return "", err
	}
	lines := []string{fmt.Sprintf("%s: %s, %s", details.Name, details.State, short.Plural(details.Turns, "turn"))}
	for _, gauge := range details.Limits {
		lines = append(lines, fmt.Sprintf("%s: %s of %s", gauge.Dimension, eventtext.Amount(gauge.Dimension, gauge.Used), eventtext.Amount(gauge.Dimension, gauge.Hard)))
	}
	for _, job := range details.Jobs {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("job %s: %s %s", job.Name, job.Status, job.Progress)))
	}
	for _, obstacle := range details.Silent {
		lines = append(lines, obstacle.Error())
	}
	return strings.Join(lines, "\n"), nil
}
