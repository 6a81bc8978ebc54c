package main

// sizes are the inputs that are one large thing.
var sizes = []input{
	{name: "output", unit: "bytes from a command", small: kb, large: 1e9,
		probes: []probe{
			{run: `spore send one "run ` + filler + `"`, want: "exit 0"},
			{first: "mv ~/.spore/one/calls/*/1.out ~/.spore/one/data/big || " + filler + " >~/.spore/one/data/big",
				run: `spore send one 'read {"path": "data/big"}'`, want: "ome"},
			{run: `spore send one "read {\"path\": \"data/big\", \"offset\": $((N/21))}"`, want: "ome"},
			{run: "spore backup one - | wc -c"},
			{first: "rm ~/.spore/one/data/big", run: `spore send guest "` + filler + `"`, want: "Some words", refused: "TOO_LARGE"},
			{run: `spore confine -- sh -c "` + filler + `" | wc -c`, want: "$N"},
		}},
	{name: "attachment", unit: "bytes", small: kb, large: 100 * mb,
		make: by(filler + ` >big; spore hook add ci one --secret-env TOKEN
			(printf '{"attach": [{"name": "big", "data": "'; base64 -w0 big; printf '"}]}') >~/big.json
			(printf '{"type": "resource", "resource": {"uri": "file:///big", "blob": "'; base64 -w0 big; printf '"}}') >~/big.acp`),
		probes: []probe{
			{run: "spore send one --attach big look", want: "ok"},
			{run: "spore run --attach big look", want: "ok"},
			{first: "sed -i 's/^tools.*/tools: [read]/' ~/part.cmk", run: "spore spawn --precursor ~/part.cmk --attach big <~/part.cmk", want: "ok"},
			{run: "via library Ask big", want: `"ok"`},
			{run: "spore send one <big", want: "ok", refused: "TOO_LARGE"},
			{run: messages + "~/big.json", want: `"ok"`, refused: "TOO_LARGE"},
			{run: "via api /hook/ci big", refused: "TOO_LARGE"},
			{run: "spore hook test ci big", refused: "TOO_LARGE"},
			{run: "via acp resume one ~/big.acp", want: "end_turn", refused: "error"},
		}},
	{name: "message", unit: "bytes", small: kb, large: 15 * mb,
		make: by(filler + ` >big; tr '\n' ' ' <big >line; spore hook add ci one --secret-env TOKEN; sed -i 's/"spore":/"maxBytes": "32MB", &/' ~/.config/spore/hooks.json
			(printf '{"text": "'; cat line; printf '"}') >~/big.json
			(printf '{"attach": [{"name": "big", "data": "'; base64 -w0 big; printf '"}]}') >~/file.json
			(printf '{"type": "text", "text": "'; cat line; printf '"}') >~/big.acp`),
		probes: []probe{
			{run: "spore send one <big", want: "ok"},
			{run: "spore run look - <big", want: "ok"},
			{run: "(cat big; printf '\\necho ok') | spore send guest", want: "ok"},
			{run: messages + "~/big.json", want: `"ok"`},
			{run: messages + "~/file.json", want: `"ok"`},
			{run: "via api /hook/ci ~/big.json"},
			{run: "via acp resume one ~/big.acp", want: "end_turn"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore show one", want: "answer"},
			{run: "spore log one", want: "Some words"},
			{run: "via view turns?spore=one", want: "Some words"},
		}},
	{name: "answer", unit: "bytes", small: kb, large: 2 * mb,
		make: by(`printf '{"type": "text", "text": "say %d"}' $N >~/say.acp; cd ~/.spore/guest/home
			(printf '{"model": "m1", "stream": true, "tools": [{"type": "function", "function": {"name": "f"}}], "messages": [{"role": "system", "content": "'
			` + filler + ` | tr '\n' ' '; printf '"}, {"role": "user", "content": "say %d"}]}' $N) >request`),
		probes: []probe{
			{run: `spore send one "say $N"`, want: "Some words"},
			{run: "spore attach one", want: "Some words"},
			{run: "spore ls", want: "one"},
			{run: "via view timeline?spore=one", want: "Some words"},
			{run: "spore send one hello", want: "ok"},
			{run: "via acp resume one ~/say.acp", want: "end_turn"},
			{run: `spore send guest 'curl -fsS -H "Authorization: Bearer $KEY" -d @$HOME/request -o /dev/null $URL'`, want: "Some words"},
		}},
	{name: "project", unit: "files", small: 100, large: 100_000, fields: "writes: [here=~/work]\nchanges: ask",
		make: all(projectFiles, by(hello+`; echo '{"env": ["LANG"]}' >.spens.config.json`)),
		probes: []probe{
			{run: "spore here"},
			{run: "spore trust"},
			{run: "via acp new", want: "sessionId"},
			{run: "spore send one hello", want: "ok"},
			{run: "spore send one 'run echo the first copy >log'", want: "exit 0"},
			{run: "spore send one 'run echo later >>log'", want: "exit 0"},
			{run: "spore send guest 'echo a guest | tee -a log'", want: "a guest"},
			{run: "spore diff guest", want: "+a guest"},
			{run: "spore reject guest", then: "tail -n 1 log", want: "later"},
			{run: "spore accept one"},
			{run: "spore send one 'run rm -r package?'", want: "exit"},
			{run: "spore diff one", want: "file99.c"},
			{first: "spore diff one >~/patch", run: "spore excerpt <~/patch", want: "file0.c"},
			{run: "via view timeline?spore=one", want: "file0.c"},
			{run: "spore undo one", then: "ls package0/*", want: "file99.c"},
			{run: "spore redo one"},
			{run: "spore rm one --yes"},
		}},
	{name: "workspace", unit: "files in data/", small: 100, large: 20_000,
		make: func(s site, n int) error { return s.writeTree(".spore/one/data/out", n) },
		probes: []probe{
			{run: "spore send one hello", want: "ok"},
			{run: "spore show one", want: "answer"},
			{run: "spore libraries one", want: "#"},
			{run: "spore define copy --from one"},
			{run: "spore backup one ~/one.tgz"},
			{run: "spore restore ~/one.tgz two", then: "find ~/.spore/two -name '*.c' | wc -l", want: "$N"},
			{run: "spore remake two"},
		}},
}
