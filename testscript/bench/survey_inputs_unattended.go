package main

import (
	"fmt"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
)

const proposing = `spore send one 'run $SPORE_ACTION propose greet --why manners'`

// unattended are the inputs that pile up while nobody watches.
var unattended = []input{
	{name: "work", unit: "webhooks that are done, and a fifth as many that failed", small: 10, large: 20_000,
		make: all(by("spore hook add ci one --secret-env TOKEN; echo $SERVER/owner | spore address add owner json; echo {} >payload"), pastWork),
		probes: []probe{
			{run: "spore work ls", want: "given-up"},
			{run: "spore work ls one --all", want: "retrying"},
			{run: "spore health || true", want: "given up"},
			{run: "spore metrics", want: "one"},
			{run: "spore show one", want: "given up"},
			{run: "spore ls", want: "one"},
			{run: "via view needs", want: "given up"},
			{run: "spore tick"},
			{run: "spore tick # again"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore hook test ci payload --send"},
			{run: "spore work drop one"},
		}},
	{name: "deliveries", unit: "notices that wait for one address", small: 10, large: 2000,
		make: all(by("echo $SERVER/ops | spore address add ops json"), waitingNotices),
		probes: []probe{
			{run: "spore show one", want: "pending"},
			{run: "spore metrics", want: "one"},
			{run: "spore tick", then: `spore sql one "SELECT count(*) FROM deliveries WHERE state = 'delivered'"`, want: "$N"},
		}},
	{name: "actions", unit: "proposals that have ended", small: 10, large: 10_000, fields: "actions: [greet]",
		make: pastProposals,
		probes: []probe{
			{run: proposing, want: "exit 0"},
			{run: "spore action ls", want: "pending"},
			{run: "spore action ls one --all", want: "pending"},
			{run: "spore health || true", want: "greet"},
			{run: "via api /v1/spores/one/proposals?all=true", want: "pending"},
			{run: "via view timeline?spore=one", want: "manners"},
			{run: `spore action approve one $(spore action ls | awk 'NR == 1 {print $2}') --yes`, want: "greetings"},
		}},
}

// pastWork leaves half of the failed work given up, and half waiting out a provider's outage.
func pastWork(s site, n int) error {
	return s.writeRecord("one", func(tx record.Tx) {
		tx.Now = tx.Now.Add(-48 * time.Hour)
		for i := range n + n/5 {
			w := record.Work{Key: fmt.Sprint("past", i), Origin: record.Hook, Source: "ci", Text: "Look at the payload."}
			tx.Accept(&w)
			w.State, w.Attempts = record.WorkDone, []record.Attempt{{TurnNo: 1, At: tx.Now}}
			if i >= n {
				w.State, w.Error, w.Detail = record.WorkGivenUp, fault.ProviderDown, "lab/m1: HTTP 503"
				if i%2 == 0 {
					w.State, w.NextAt = record.WorkRetrying, time.Now().Add(time.Hour)
				}
			}
			tx.Advance(w)
		}
	})
}

func waitingNotices(s site, n int) error {
	return s.writeRecord("one", func(tx record.Tx) {
		for i := range n {
			tx.Post(record.Delivery{Key: fmt.Sprint(record.NoticeKey, i), Notice: fault.New(fault.Usage, "notice %d", i), Origin: record.Hook, Address: "ops"})
		}
	})
}

// pastProposals has one in a hundred fail.
func pastProposals(s site, n int) error {
	return s.writeRecord("one", func(tx record.Tx) {
		for i := range n {
			p := proposal.Proposal{ID: fmt.Sprint("past", i), TurnNo: 1, Request: proposal.Request{Action: "greet"}, Command: fmt.Sprint("/bin/echo ", i%50)}
			tx.Propose(&p, time.Hour)
			if p.Status, p.DecidedAt = proposal.Succeeded, tx.Now; i%100 == 0 {
				p.Status = proposal.Failed
			}
			tx.AdvanceProposal(p)
		}
		tx.Exec("UPDATE proposal SET endedAt = proposedAt, exit = status = 'failed'")
	})
}
