package main

// settings are the inputs that a user writes.
var settings = []input{
	{name: "definition", unit: "bytes", small: kb, large: 500 * kb, make: by("(cat ~/one.cmk; " + filler + ") >big.cmk"),
		probes: []probe{
			{run: "spore define one --definition big.cmk"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore show one", want: "answer"},
			{run: "export EDITOR='sed -i s/asked/told/'; spore edit one", then: "cat ~/.spore/one/spore.cmk", want: "told"},
			{first: "mkdir ~/.config/spore/sporangia/big; cp big.cmk ~/.config/spore/sporangia/big/spore.cmk", run: "spore sporangium show big", want: "Some words"},
		}},
	{name: "network", unit: "rules, and ten times as many requests", small: 10, large: 1000, fields: "network: [$HOST]",
		make: by(`(sed '/^network/,$d' ~/one.cmk; echo network:; seq -f '- *.host%g.example.org GET' 2 $N; echo "- ${SERVER#http://} GET"; sed '1,/^network/d' ~/one.cmk) >big.cmk`),
		probes: []probe{
			{run: "spore define one --definition big.cmk"},
			{run: "spore send one hello", want: "ok"},
			{run: `spore send one "run curl -fsS --noproxy '' '$SERVER/[1-${N}0]'"`, want: "exit 0"},
			{run: "spore net one", want: "127.0.0.1"},
			{run: "spore net one --suggest", want: "network:"},
			{run: trace},
			{run: "via view timeline?spore=one", want: "127.0.0.1"},
		}},
	{name: "schedules", unit: "schedules", small: 2, large: 999,
		make: numbered(".spore/one/schedules/s#.cmk", "---\nwhen: 0 9 1 * *\ntz: Europe/Paris\n---\nReport #.\n"),
		probes: []probe{
			{run: "spore schedule set one more ~/.spore/one/schedules/s1.cmk"},
			{run: "spore schedule ls one", want: "s$N"},
			{run: "spore show one", want: "answer"},
			{run: "spore tick"},
			{run: "spore tick --now $(date -ud '40 days' +%FT%TZ)", want: "fired"},
			{run: "spore schedule run one s1", want: "ok"},
		}},
	{name: "apply", unit: "spores in a folder, each with a schedule, a hook and an address", small: 3, large: 300,
		make: all(numbered("work/fleet/spores/s#/spore.cmk", "---\nname: s#\nmodel: lab/m1\nrounds: [5, 7]\ncost: [1, 2]\nwall: [1m, 2m]\n---\nDo job #.\n"),
			numbered("work/fleet/spores/s#/schedules/daily.cmk", "---\nwhen: 0 6 * * *\ntz: UTC\nto: a#\n---\nReport.\n"),
			by(`entries() { seq $N | sed "s/.*/$1/" | paste -sd, | sed 's/.*/{&}/'; }
			entries '"a&": {"kind": "command", "command": ["\/bin\/true"]}' >fleet/addresses.json
			entries '"h&": {"spore": "s&", "to": "a&", "verify": {"header": "Authorization", "token": "${TOKEN}"}}' >fleet/hooks.json`)),
		probes: []probe{
			{run: "spore apply fleet", want: "s$N"},
			{run: "spore apply fleet --check"},
			{run: "spore apply fleet # again"},
		}},
	{name: "skills", unit: "skills", small: 5, large: 500,
		make: numbered(".spore/one/skills/skill#/SKILL.md", "---\nname: skill#\ndescription: Use it for job #.\n---\nDo it.\n"),
		probes: []probe{
			{run: "spore skills one", want: "skill$N"},
			{run: "spore send one hello", want: "ok"},
		}},
	{name: "notes", unit: "notes in memory", small: 10, large: 10_000, fields: "memory: bm25\npush: 5\npull: 5",
		make: numbered(".spore/one/data/memory/note#.md", "The code of door# is known.\n"),
		probes: []probe{
			{run: "spore send one 'index them'", want: "ok"},
			{run: "spore send one hello", want: "ok"},
			{run: `spore send one 'run $SPORE_RECALL door7'`, want: "note7.md"},
		}},
	{name: "plugin", unit: "files", small: 10, large: 10_000,
		make: all(numbered("work/big/lib/#.js", "// #\n"), by(`echo '{"description": "Large."}' >big/plugin.json`)),
		probes: []probe{
			{run: "spore plugin add big"},
			{run: "spore plugin allow big"},
			{run: "spore plugin ls", want: "big"},
			{first: "spore define two --plugin big", run: "spore send two hello", want: "ok"},
		}},
	{name: "settings", unit: "each of hooks, providers, secrets, addresses and environments", small: 2, large: 100,
		make: by(`mkdir bin; for i in $(seq $N); do
			spore hook add h$i one --secret-env TOKEN; spore provider add p$i --api chat --url $SERVER/v1
			echo a-dummy-secret-$i | spore secret set s$i --for h$i.example.org --env SECRET_$i; spore env add e$i .
			echo $SERVER/a$i | spore address add a$i json
		done`),
		probes: []probe{
			{run: "spore hook ls", want: "h$N"},
			{run: "spore provider ls", want: "p$N"},
			{run: "spore secret ls", want: "s$N"},
			{run: "spore address ls", want: "a$N"},
			{run: "spore env ls", want: "e$N"},
			{run: "spore agent ls", want: "shell"},
			{run: "spore config get", want: "lab/m1"},
			{run: "spore show one", want: "answer"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore tick"},
			{run: "spore metrics", want: "one"},
			{run: "spore address test a$N"},
		}},
	{name: "limits", unit: "bytes in a file that has a limit", small: 0, large: 100 * gb,
		make: by(`for kind in cmk schedule schema text sql; do
			case $kind in
			cmk) cat ~/part.cmk;; schedule) printf -- '---\nwhen: @daily\ntz: UTC\n---\nGo.\n';; schema) echo '{}';; text) echo 'say 0';; sql) echo 'SELECT 1';;
			esac >$kind; truncate -s +$N $kind
		done; mv cmk part.cmk; echo hello >text; cp ~/one.cmk .; spore backup one one.tgz; truncate -s +$N text one.cmk`),
		probes: []probe{
			{run: "spore define one --definition one.cmk", refused: "TOO_LARGE"},
			{run: "spore schedule set one big schedule", refused: "TOO_LARGE"},
			{run: "spore send one --schema schema hello --detach", refused: "TOO_LARGE"},
			{run: "spore send one --attach text hello", refused: "TOO_LARGE"},
			{run: "spore run look - <text", refused: "TOO_LARGE"},
			{run: "spore spawn --precursor part.cmk --prompt text", refused: "TOO_LARGE"},
			{run: "spore sql one - <sql", refused: "TOO_LARGE"},
			{run: "spore secret set s --for example.org --env S <sql", refused: "TOO_LARGE"},
			{run: "spore trust --config schema", refused: "TOO_LARGE"},
			{first: "truncate -s +$N ~/.config/spore/config.json", run: "spore ls", refused: "TOO_LARGE"},
		}},
}
