package main

import (
	"log"

	"github.com/spore/spore/pkg/record"
	library "github.com/spore/spore/pkg/spore"
)

func (c *campaign) audit() {
	host, err := library.Open()
	check(err)
	ws, err := host.Workspace("victim")
	check(err)
	rec, err := record.Open(ws)
	check(err)
	defer rec.Close()
	check(rec.Read(func(tx record.Tx) {
		expect := func(want, what, query string, args ...any) {
			var got string
			if tx.Row(query, args...).Scan(&got) && got != want {
				log.Fatalf("%s %v: got %s, want %s", what, args, got, want)
			}
		}
		expect("ok", "integrity", "PRAGMA integrity_check")
		expect("0", "turns with no end", "SELECT count(*) FROM turns WHERE stopReason IS NULL")
		expect("0", "failed turns with no cause", "SELECT count(*) FROM turns WHERE stopReason = 'error' AND (error IS NULL OR detail IS NULL)")
		expect("0", "messages that are not in exactly one turn",
			"SELECT count(*) FROM inbox i WHERE (SELECT count(*) FROM turns WHERE inboxFrom < inboxNo AND inboxNo <= inboxTo AND turnNo = i.turnNo) != 1")
		expect("1", "as many messages said as taken",
			"SELECT (SELECT count(*) FROM inbox) = (SELECT count(*) FROM transcript WHERE kind = 'message' AND role = 'user')")
		for _, text := range c.accepted {
			expect("1", "times in the conversation", "SELECT count(*) FROM transcript WHERE kind = 'message' AND role = 'user' AND text = ?", text)
		}
	}))
}
