package main

const (
	csvRows   = `(echo id,text; seq -f '%g,Some text.' $N) >rows.csv`
	batch     = "spore batch --precursor ~/part.cmk --input rows.csv --out out.csv --budget rows --cost 500"
	outRows   = "tail -n +2 out.csv | wc -l"
	batchName = "$(ls ~/.spore/.runs | grep ^batch)"
	evaluate  = "spore eval --input tasks.jsonl --definition ~/part.cmk --cost 500"
)

// batches are the inputs of spore batch and spore eval.
var batches = []input{
	{name: "items", unit: "rows of a batch", small: 10, large: 50_000, make: by(csvRows),
		probes: []probe{
			{run: batch + " --dry-run", want: "items"},
			{run: batch, then: outRows, want: "$N"},
			{run: "export AGAIN=1; " + batch, then: outRows, want: "$N"},
			{run: "spore batch --out out.jsonl --precursor ~/part.cmk --input rows.csv", then: "wc -l out.jsonl", want: "$N"},
			{run: "spore budgets", want: "rows"},
			{run: "spore usage --by model", want: "lab/m1"},
			{run: "spore ls --runs", want: "batch"},
			{run: "spore show " + batchName, want: "batch"},
			{run: "spore health"},
			{run: "spore metrics", want: "spore_"},
			{run: "via view spores", want: `"total":$N`},
			{run: "via view spend", want: "batch"},
			{run: "via view timeline?spore=" + batchName, want: "$N"},
			{run: "via view search?q=absent"},
			{run: "spore backup --all ~/all.tgz"},
			{run: "spore rm --yes " + batchName},
			{run: "spore usage # of what was removed", want: "lab/m1"},
		}},
	{name: "files", unit: "files of a batch", small: 10, large: 10_000, make: numbered("work/in/#.txt", "Letter #.\n"),
		probes: []probe{
			{run: "spore batch --precursor ~/part.cmk --out out.csv --cost 500 in/*", then: outRows, want: "$N"},
			{run: "find in -type f | spore batch --precursor ~/part.cmk --out out.csv --cost 500", then: outRows, want: "$N"},
		}},
	{name: "deferred", unit: "rows for a provider's batch API", small: 10, large: 20_000,
		make: by(csvRows + `; spore provider add openai --url $SERVER/v1; spore provider price openai/m1 --input 0.01 --output 0.01
			echo OPENAI_API_KEY=` + siteKey + ` >>~/.config/spore/environment; chmod 600 ~/.config/spore/environment`),
		probes: []probe{
			{run: batch + " --deferred --model openai/m1 || test $? = 75", want: "the provider has"},
			{run: batch + " --deferred --model openai/m1 || test $? = 75 # too early", want: "the provider has"},
			{run: "spore tick"},
			{first: "touch ~/ended", run: batch + " --deferred --model openai/m1", then: outRows, want: "$N"},
		}},
	{name: "tools", unit: "rows of a batch whose items have tools", small: 3, large: 300,
		make: by(csvRows + "; sed -i 's/^tools.*/tools: [read]/' ~/part.cmk"),
		probes: []probe{
			{run: batch, then: outRows, want: "$N"},
			{run: "export AGAIN=1; " + batch, then: outRows, want: "$N"},
			{run: "spore usage", want: "batch"},
			{run: "via view spend", want: "batch"},
			{run: "spore rm --yes " + batchName},
		}},
	{name: "eval", unit: "tasks", small: 10, large: 20_000,
		make: by(`seq -f '{"prompt": "Task %g", "expected": "ok"}' $N >tasks.jsonl
			seq -f '{"prompt": "Task %g", "check": "grep ok"}' $((N/200 + 1)) >checked.jsonl`),
		probes: []probe{
			{run: evaluate, want: "100%"},
			{run: "export AGAIN=1; " + evaluate + " --out out.jsonl", want: "earlier run"},
			{run: "spore eval --input checked.jsonl --cost 500 # one in 200", want: "100%"},
		}},
}
