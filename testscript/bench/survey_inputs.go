package main

import "slices"

const (
	kb, mb, gb = 1 << 10, 1 << 20, 1 << 30
	// filler prints $N bytes of text.
	filler = `yes 'Some words, 20 long' | head -c $N`
	// sleeping leaves a turn in mid-command.
	sleeping = `rm -f ~/.spore/one/data/up; spore send one 'run touch data/up; sleep 60' --detach
		timeout 60 sh -c 'until test -e ~/.spore/one/data/up; do sleep 0.01; done'`
	// asking leaves a turn waiting for leave.
	asking = `spore send one 'run true' --mode ask --detach
		timeout 60 sh -c 'until spore approvals one | grep -q true; do sleep 0.01; done'`
	trace    = "export OTEL_EXPORTER_OTLP_ENDPOINT=$SERVER; spore trace one"
	messages = "via api /v1/spores/one/messages?wait=true "
	hello    = `echo '{"text": "hello"}' >~/hello.json; printf '{"type": "text", "text": "hello"}' >~/hello.acp`
)

// unsurveyed says why each other verb of spore is left out.
var unsurveyed = map[string]string{
	"completion": "it prints a fixed script",
	"version":    "it prints a fixed line",
	"service":    "it writes fixed units, and needs systemd",
	"conform":    "its tasks are fixed, and its time is the model's",
	"mcp":        "it signs in to one server, and its time is the person's",
	"telegram":   "it needs a Bot API, which bounds its messages and files; its turns are those of send",
	"tui":        "it needs a terminal: the row tui opens it on 100,000 events",
	"acp":        "it is spore-acp, which via acp starts",
	"api":        "it is spore-api, which via api starts",
	"view":       "it is spore-view, which via view starts",
}

var inputs = slices.Concat(counts, batches, unattended, sizes, settings)

// counts are the inputs that pile up in use.
var counts = []input{
	{name: "spores", unit: "spores, and as many one-offs", small: 10, large: 1000,
		make: all(by(`printf -- '---\nwhen: 30 4 29 2 *\ntz: UTC\n---\nReport.\n' | spore schedule set one leap; spore ls`),
			copySpore("s%d"), copySpore(".runs/run-%d")),
		probes: []probe{
			{run: "spore ls", want: "s$N"},
			{run: "spore ls --runs", want: "run-$N"},
			{run: "spore usage --by spore", want: "s$N"},
			{run: "spore doctor", want: "spores"},
			{run: "spore tick"},
			{run: "spore schedule ls one", want: "leap"},
			{run: "spore job ls"},
			{run: "spore work ls"},
			{run: "spore action ls"},
			{run: "spore health"},
			{run: "spore metrics", want: "s$N"},
			{run: "spore tail --all -n 1", want: `"s$N"`},
			{run: "spore upgrade --all"},
			{run: "spore setup --no-spore --spend-per-day 1000 --model lab/m1"},
			{run: "spore define new"},
			{run: "spore here"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore run hello --like one", want: "ok"},
			{run: "spore show one", want: "answer"},
			{run: "spore pause"},
			{run: "spore unpause"},
			{run: "via library List", want: `"s$N"`},
			{run: "via api /v1/spores", want: `"s$N"`},
			{run: "via view spores", want: `"s$N"`},
			{run: "via view spend", want: "s$N"},
			{run: "via view needs"},
			{run: "via view search?q=absent"},
			{run: "via api /metrics", want: "s$N"},
			{run: "via acp new", want: "sessionId"},
			{run: "via acp list", want: "sessions"},
			{run: "spore backup --all ~/all.tgz"},
			{first: "mkdir ~/other", run: "export HOME=~/other; spore restore $HOME/../all.tgz", then: "ls ~/other/.spore", want: "s$N"},
			{run: "spore rm new"},
			{run: "spore rm --runs --yes", then: "ls ~/.spore/.runs | wc -l", want: "0"},
		}},
	{name: "turns", unit: "turns, each with a command, a connection and a change", small: 10, large: 10_000, make: all(pastTurns, by(hello)),
		probes: []probe{
			{run: "via library Log", want: "$N"},
			{run: "via library Watch", want: "$N"},
			{run: "via library Ask", want: `"ok"`},
			{run: "spore send one hello", want: "ok"},
			{run: "spore attach one", want: "ok"},
			{run: "spore show one", want: "answer"},
			{run: "spore log one", want: "$N"},
			{run: "spore log one -n 1", want: "ok"},
			{run: "spore log one --turn 2", want: "curl"},
			{run: "spore tail one", want: "past$N"},
			{run: "spore tail one -n 1", want: "turn_end"},
			{run: "spore tail one --turn past2", want: "turn_end"},
			{run: "spore usage one", want: "lab/m1"},
			{run: "spore health || true", want: "wait for review"},
			{run: "spore metrics", want: "one"},
			{run: "spore net one", want: "example.org"},
			{run: "spore net one --turn 2", want: "example.org"},
			{run: "spore sql one 'SELECT * FROM transcript'", want: "past$N"},
			{run: "spore diff one --names", want: "past$N"},
			{run: "spore accept one", want: "past$N"},
			{run: "spore undo one"},
			{run: "spore approvals one"},
			{run: "spore model one lab/m1"},
			{run: trace + " 2"},
			{run: messages + "~/hello.json", want: `"ok"`},
			{run: "via api /v1/spores/one", want: "answer"},
			{run: "via api /v1/spores/one/turns", want: "past$N"},
			{run: "via api /v1/spores/one/events?follow=false", want: "past$N"},
			{run: "via view turns?spore=one", want: "$N"},
			{run: "via view spend", want: "one"},
			{run: "via view 'timeline?spore=one&turn=2'", want: "example.org"},
			{run: "via view search?q=absent"},
			{run: "via acp load one", want: "user_message_chunk"},
			{run: "via acp resume one ~/hello.acp", want: "end_turn"},
			{during: sleeping, run: "spore extend one wall 1m; spore wrap one; spore stop one"},
			{first: "spore send one hello", during: asking, run: "spore deny one"},
			{during: asking, run: "spore allow one"},
			{run: "spore compact one"},
			{run: "spore backup one ~/one.tgz"},
			{run: "spore restore ~/one.tgz two", then: "spore log two -n 1", want: "compacted"},
			{first: "sed -i 's/^extend.wall.*/agent: shell/' ~/.spore/two/spore.cmk", run: "spore send two 'echo as a guest'", want: "as a guest"},
			{first: `sed -i 's/^extend.wall.*/memory: bm25\npush: 5\npull: 5/' ~/.spore/one/spore.cmk`, run: "spore send one 'memory is now on'", want: "ok"},
			{first: `sed -i '/^memory/,+2c retain: 5' ~/.spore/one/spore.cmk`, run: "spore send one 'retain is now 5'", want: "ok"},
			{run: "spore send one 'and again'", want: "ok"},
			{run: "spore remake two"},
		}},
	{name: "conversations", unit: "conversations", small: 5, large: 500,
		make: by(`seq $N | xargs -P 4 -I{} spore send one --conversation c{} hello`),
		probes: []probe{
			{run: "spore conversations one", want: "c$N"},
			{run: "spore send one --new hello", want: "ok"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore ls", want: "one"},
			{run: "spore usage one", want: "lab/m1"},
			{run: "spore health"},
			{run: "spore tick"},
			{run: "spore metrics", want: "one"},
			{run: "spore show one", want: "answer"},
			{run: "via api /v1/spores/one/conversations", want: "c$N"},
			{run: "via acp list", want: "sessions"},
			{run: "via view spores", want: `"one"`},
			{run: "spore backup --all ~/all.tgz"},
			{run: "spore rm one --yes"},
		}},
	{name: "calls", unit: "tool calls in one turn", small: 20, large: 2000,
		probes: []probe{
			{run: `spore send one "calls $N"`, want: "$N results"},
			{run: "spore attach one -v -n 100000", want: "$N results"},
			{run: "spore log one -n 1 -v", want: "$N results"},
			{run: "spore show one", want: "answer"},
			{run: trace},
			{run: "via view timeline?spore=one", want: " results:"},
			{run: "via acp load one", want: "$N results"},
			{first: `printf '{"type": "text", "text": "calls %d"}' $N >~/calls.acp; spore define two --definition ~/one.cmk`,
				run: "via acp resume two ~/calls.acp", want: "$N results"},
		}},
	{name: "cells", unit: "cells in one turn", small: 10, large: 1000,
		make: all(numbered(".spore/one/data/parts/#/in.md", "Some text."), by("cp ~/part.cmk ~/.spore/one/precursors/")),
		probes: []probe{
			{run: `spore send one 'run $SPORE_FANOUT --precursor part --parts data/parts --prompt in.md --answer data/out'`,
				then: "spore sql one 'SELECT count(*) FROM cells WHERE kept'", want: "$N"},
			{run: "spore log one -n 1", want: "results"},
			{run: "spore usage one --by precursor", want: "part"},
			{run: trace},
			{run: "via view timeline?spore=one", want: "part"},
		}},
	{name: "inbox", unit: "waiting messages", small: 10, large: 10_000, make: waitingMessages,
		probes: []probe{
			{run: "spore show one", want: "$N"},
			{run: "spore send one hello", want: "ok"},
		}},
}
