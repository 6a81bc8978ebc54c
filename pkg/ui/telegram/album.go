package telegram

import (
	"context"
	"time"
)

// albumPause is how long an album must have had no new part before it counts as complete. Telegram does not mark the last
// part.
const albumPause = time.Second

// joinAlbums merges the consecutive parts of each album into one update.
func joinAlbums(updates []update) (joined []update) {
	for _, u := range updates {
		u.lastID = u.ID
		if at := len(joined) - 1; at >= 0 && u.Message.continues(joined[at].Message) {
			joined[at].lastID, joined[at].Message.parts = u.ID, append(joined[at].Message.parts, u.Message)
		} else {
			joined = append(joined, u)
		}
	}
	return joined
}

func (m *message) continues(first *message) bool {
	return m != nil && first != nil && m.Album != "" && m.Album == first.Album && m.Chat.ID == first.Chat.ID
}

// awaitsParts reports whether the last update of a poll is an album that has grown since the previous poll, and pauses if
// so. The update is then left unconfirmed, so the next poll returns it again with any new parts.
func (p *Poller) awaitsParts(ctx context.Context, last update) bool {
	if last.Message == nil || last.Message.Album == "" || p.albumEnd == last.lastID {
		return false
	}
	p.albumEnd = last.lastID
	sleep(ctx, albumPause)
	return true
}
