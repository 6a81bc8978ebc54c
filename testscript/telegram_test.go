package testscript

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

const telegramUsage = `telegram start               serve the Bot API on loopback; sets $BOT_API and $TOKEN
telegram say CHAT TEXT
telegram raw CHAT JSON               a message with these fields
telegram document|photo CHAT FILE CAPTION
telegram fail METHOD [STATUS...]     refuse the next requests; 0 lets one through
telegram confirmed                   wait until every update is confirmed
telegram replay                      take back every confirmation, as if the poller had died first`

func init() {
	bot := &botAPI{nextID: 5000, changed: make(chan struct{}), files: map[string]string{}, failures: map[string][]int{}}
	commands["telegram"] = func(ts *testscript.TestScript, negated bool, args []string) {
		usage(ts, negated || len(args) == 0, telegramUsage)
		if args[0] != "confirmed" {
			bot.direct(ts, args[0], args[1:])
			return
		}
		waitUntil(ts, "every update is confirmed", func() bool {
			bot.mu.Lock()
			defer bot.mu.Unlock()
			return bot.confirmed == len(bot.updates)
		})
	}
}

func (b *botAPI) direct(ts *testscript.TestScript, verb string, args []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case verb == "start":
		b.dir = ts.Getenv("WORK")
		ts.Setenv("BOT_API", httptest.NewServer(b).URL) // it ends with the interpreter
		ts.Setenv("TOKEN", botToken)
	case verb == "say" && len(args) > 1:
		b.arrive(ts, args[0], object{"text": strings.Join(args[1:], " ")})
	case verb == "raw" && len(args) == 2:
		var message object
		ts.Check(json.Unmarshal([]byte(args[1]), &message))
		b.arrive(ts, args[0], message)
	case (verb == "document" || verb == "photo") && len(args) == 3:
		info, err := os.Stat(ts.MkAbs(args[1]))
		ts.Check(err)
		id := "file" + strconv.Itoa(len(b.files))
		b.files[id] = ts.MkAbs(args[1])
		var attached any = object{"file_id": id, "file_name": "../" + args[1], "file_size": info.Size()}
		if verb == "photo" {
			attached = []object{{"file_id": "thumbnail", "width": 90}, {"file_id": id, "width": 1280}}
		}
		b.arrive(ts, args[0], object{verb: attached, "caption": args[2]})
	case verb == "fail" && len(args) > 0:
		b.failures[args[0]] = nil
		for _, word := range args[1:] {
			code, err := strconv.Atoi(word)
			ts.Check(err)
			b.failures[args[0]] = append(b.failures[args[0]], code)
		}
	case verb == "replay":
		b.confirmed = 0
	default:
		usage(ts, true, telegramUsage)
	}
}

func (b *botAPI) arrive(ts *testscript.TestScript, chat string, message object) {
	id, err := strconv.ParseInt(chat, 10, 64)
	ts.Check(err)
	message["chat"] = object{"id": id, "first_name": "Chat \x1b[31m" + chat}
	b.nextID++
	b.updates = append(b.updates, object{"update_id": b.nextID, "message": message})
	b.ring()
}
