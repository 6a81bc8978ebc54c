// Package notice sends the owner of a spore a message that is not the answer of a turn.
//
//	told := notice.Post(cfg, tx, "q3", notice.Notice{Key: "limit:2031-10", What: spent})
//	background.StartCourier(rec)
//
// A notice is a delivery, so it is recorded and retried. This package links no network code.
package notice

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Owner is the name of the address that gets a notice if its schedule or hook has no address of its own.
const Owner = "owner"

// Notice is something that a person should know.
type Notice struct {
	// Key identifies the notice. No address gets the same key twice.
	Key string
	// What has the cause, and the next step as its hint.
	What *fault.Error
	// Origin, Source and ReplyTo are those of the message that it is about, if there is one.
	Origin          record.Origin
	Source, ReplyTo string
	// Cause is from SharedCause, or is empty.
	Cause string
}

// Post queues a notice, and reports whether there was anywhere to send it. The next courier or tick sends it.
func Post(cfg *config.Config, tx record.Tx, spore string, n Notice) (told bool) {
	addresses := address.ParseRoute(n.ReplyTo).Trouble()
	if len(addresses) == 0 {
		addresses = Owners(cfg, spore)
	}
	PostShared(cfg, tx, spore, n.Cause, addresses, record.Delivery{Key: record.NoticeKey + n.Key, Notice: n.What, Origin: n.Origin, Source: n.Source})
	return len(addresses) > 0
}

// Owners gives the address named Owner or, if there is none, the Telegram chats that are bound to the spore.
func Owners(cfg *config.Config, spore string) address.List {
	// A broken entry still counts: its deliveries wait until it is fixed.
	if _, err := cfg.Address(Owner); !fault.Is(err, fault.NotFound) {
		return address.List{Owner}
	}
	return cfg.ChatsOf(spore)
}

// Ask posts a notice about something in a turn that only the owner may decide. It goes where a failure of the turn would go,
// unless an agent or an HTTP caller chose that address.
func Ask(cfg *config.Config, tx record.Tx, ws workspace.Workspace, turnNo int64, key string, what *fault.Error) {
	first := tx.FirstMessage(turnNo)
	if strings.Contains(first.ReplyTo, address.Ruled) {
		first.ReplyTo = ""
	}
	Post(cfg, tx, ws.Lead().Name, Notice{Key: key, What: what, Origin: first.Origin, Source: first.Source, ReplyTo: first.ReplyTo})
}
