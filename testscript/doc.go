// Package testscript drives spore's real binaries, on the real kernel, with the scripts in
// testdata/SUITE/NAME.txtar. Each runs as the current user and, if that is root, again as nobody:
//
//	go test ./testscript -run Scripts/SUITE
//	go test ./testscript -run Scripts/SUITE/NAME/user -v   # or /root; -testwork keeps $WORK
//
// The language is that of github.com/rogpeppe/go-internal/testscript. A script starts in $WORK,
// with $HOME and the XDG directories under $WORK/home, and with $BIN, which holds everything in
// cmd/ and testscript/programs/, ahead of the system's programs on $PATH. $TESTDATA is a copy of
// testdata, and $HOST_PATH is the PATH of whoever ran the tests. No real provider has a key.
// Variables named SPORE_TEST_* are passed in.
// A script fails if it takes four minutes (or $SPORE_TEST_LIMIT), or if a process that it started outlives it.
//
// The condition [root] is added, and these commands, where FILE may be stdout or stderr:
//
//	status N PROGRAM ARG...       run a program, which must exit with N
//	[!] json FILE PATH [REGEXP]   the value at a gjson path exists, and matches as a whole;
//	                              a path that starts with .. reads JSON lines as an array; quote a #
//	capture VAR FILE [PATH]       set a variable to a file's trimmed text, or to a value in its JSON
//	await FILE [REGEXP]           wait until a file exists, and matches
//	eventually [-stdout REGEXP] PROGRAM ARG...
//	                              run a program until it succeeds, and its output matches
//	[!] running REGEXP            wait until one of this script's processes matches, or none does,
//	                              and print their ids; a command line reads like "spore-agent ARG"
//	signal NAME REGEXP            wait for such processes and signal them; after KILL, wait for their end
//	mock [-api chat|responses|messages] [-by-history] [-bare] [-limits JSON] [-burst TIME] NAME FILE
//	                              serve a strict provider on loopback, with any mockprovider.Limits
//	shared SUITE/NAME FILE...     copy files or directories out of testdata/SUITE/NAME.files, an archive
//	                              of the longer fixtures that several scripts use
//	each VAR VALUE...             run the whole script once for each value, as the test NAME-VALUE
//	[!] term VERB ARG...          work a shell in tmux; see driveTerminal
//
// A mock sets $NAME_URL and $NAME_API_KEY, and logs each mockprovider.Request as a line of NAME.log.
// Unless -bare, it is added to spore, with the model NAME/m1 at $2 and $10 a million tokens.
// FILE holds replies in JSON, with the fields of mockprovider.Reply and with $WORK expanded. They are
// given as requests arrive or, with -by-history, by the number of replies that a request holds;
// the last one repeats. "after" holds a reply back until a file exists.
//
//	{"calls": [{"name": "exec", "args": {"command": "ls"}}], "usage": {"input": 900, "output": 20}}
//	{"status": 429, "delay": "50ms"}
//	{"text": "done", "after": "go-ahead"}
//
// The command editor, which drives spore-acp, is described in editor_test.go.
//
// The commands page, which drives Chromium, collector, which receives traces, and batchmock have files of their own too.
//
// The suite examples runs the code blocks of README.md and man/, once, as an ordinary user. In a script's files, the line
//
//	@example PAGE WORDS
//
// stands for the one block of PAGE, such as README or spore-tail.1, that holds WORDS. "replace FILE OLD NEW" then leads its
// hosts to loopback. A file NAME.go is built into $TESTDATA/examples/bin, beside the stand-ins for ssh and systemd.
// "transcript FILE" runs the lines of a console block that start with $, and checks the output that the block shows.
// TestEveryExampleIsRun fails for a block that no script includes, unless it is fenced as text: a synopsis, a diagram or output.
//
// A script tells one story, in about 55 lines or fewer before its files. Its first comment states the promise,
// and a comment above each group of commands says what that group checks. To check several columns of a row,
// ask spore sql for --json and name each column.
//
// A script must pass on a loaded machine, so it waits for conditions and not for time. To know that a mock has
// a later request, await its "number": a plain word may well be in the system prompt.
//
// A wait gives up after a minute. To add a command or a condition, put it in the commands or
// conditions map from the init function of a new file.
package testscript
