package program

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
	"github.com/spore/spore/pkg/ui/telegram"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

type add struct {
	Bot   string        `arg:"" help:"Your name for the bot. Its token is <BOT>_BOT_TOKEN, or else is read from stdin."`
	Spore string        `arg:"" help:"The spore."`
	API   string        `name:"api" placeholder:"URL" help:"A Bot API server other than Telegram's."`
	Wait  time.Duration `default:"10m" help:"How long the pairing code is valid."`
}

func (v *add) Run(ctx context.Context, flags *verbs, host *spore.Host) error {
	bot, err := config.ReadBot(host.ServerFile, v.Bot)
	if err != nil {
		return err
	}
	ws, err := host.Workspace(v.Spore)
	if err == nil {
		bot.API, err = config.BotAPI(cmp.Or(v.API, bot.API))
	}
	if err == nil && bot.Token == "" {
		bot.Token, err = readToken()
	}
	if err != nil {
		return err
	}
	paired, err := telegram.Pairing{Host: host, Bot: bot, Spore: ws.Name, Wait: v.Wait, Log: cli.Notef, Offer: func(username, code string) {
		if flags.JSON {
			_ = cli.JSON(map[string]string{"bot": username, "code": code})
			return
		}
		cli.Notef("Open https://t.me/%s?start=%s, or send this in the chat:\n\n  /start@%[1]s %[2]s\n", username, code)
	}}.Run(ctx)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(paired)
	}
	cli.Notef("the chat with %s is bound to %s", paired.Who, paired.Spore)
	if paired.Chat < 0 {
		cli.Notef("it is a group, so each of its members can send messages to %s", paired.Spore)
	}
	if !paired.Served {
		cli.Notef("now start or restart spore-telegram; spore service enable --now telegram keeps it running")
	}
	_, err = fmt.Println(paired.Address)
	return err
}

func readToken() (string, error) {
	if cli.IsTerminal(os.Stdin) {
		return cli.Asker{}.AskSecret("The bot's token, from @BotFather:")
	}
	data, err := textfile.ReadAll("stdin", os.Stdin, config.MaxSecret)
	if err != nil {
		return "", err
	}
	lines, err := textfile.Lines(fault.Usage, "stdin", data)
	return strings.TrimSpace(strings.Join(lines, "\n")), err
}

type ls struct{}

type listedBot struct {
	config.Bot
	Trouble *fault.Error           `json:"trouble,omitempty"`
	Strays  map[int64]*fault.Error `json:"strays,omitempty"`
}

func (ls) Run(flags *verbs, host *spore.Host) error {
	listed := []listedBot{}
	table := render.Table{Header: []string{"ADDRESS", "SPORE", "STATE"}, Colour: cli.Colour(os.Stdout)}
	for _, name := range host.Config.BotNames() {
		bot, err := config.ReadBot(host.ServerFile, name)
		if err != nil {
			return err
		}
		row := listedBot{bot, botstate.Of(host.Config.StateDir, name).Trouble(), telegram.Strays(host, bot)}
		listed = append(listed, row)
		for _, chat := range slices.Sorted(maps.Keys(bot.Chats)) {
			state := "served"
			if trouble := cmp.Or(row.Strays[chat], row.Trouble); trouble != nil {
				state = trouble.Error()
			}
			table.Add(config.ChatAddress(name, chat), bot.Chats[chat], state)
		}
	}
	if flags.JSON {
		return cli.JSON(listed)
	}
	return table.Print(os.Stdout)
}

type rm struct {
	Address string `arg:"" help:"The chat, as ls gives it: telegram:BOT/CHAT."`
}

func (v *rm) Run(flags *verbs, host *spore.Host) error {
	name, chat, err := config.ParseChat(v.Address)
	if err != nil {
		return err
	}
	bot, err := config.ReadBot(host.ServerFile, name)
	if err != nil {
		return err
	}
	if bot.Chats[chat] == "" {
		return fault.New(fault.NotFound, "the bot %s has no chat %d", name, chat).Hint("spore telegram ls lists them")
	}
	if err := host.Config.BindChat(bot, chat, ""); err != nil || !flags.JSON {
		return err
	}
	return cli.JSON(map[string]string{"removed": config.ChatAddress(name, chat)})
}
