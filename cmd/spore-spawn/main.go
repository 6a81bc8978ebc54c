// Command spore-spawn runs one sub-agent, from an agent's command or from a shell.
package main

import (
	"os"
	"runtime"
	"slices"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/userdir"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/ui/cli"

	"github.com/alecthomas/kong"
)

const description = `Run one sub-agent, from an agent's command or from a shell.

  ls -d data/parts/*/ | xargs -P 8 -I{} "$SPORE_SPAWN" --precursor summarize --ws {} --prompt in.md --answer data/out.json
  ls *.pdf | xargs -P 8 -I{} spore-spawn --precursor summarize.cmk --attach {} --answer out/{}.md --budget pdfs --cost 20
  git diff | spore-spawn --precursor review.cmk`

func main() { cli.Exit("spore-spawn", run(os.Args[1:]), slices.Contains(os.Args[1:], "--json")) }

func run(args []string) error {
	runtime.GOMAXPROCS(1) // threads count against a sandbox's processes
	var flags struct {
		spawner.Flags
		JSON    bool             `name:"json" help:"Print the JSON line even without --answer, with the answer in it."`
		Version kong.VersionFlag `help:"Print the version."`
	}
	if _, err := cli.Parse("spore-spawn", description, &flags, args, kong.Vars{"version": version.String()}); err != nil {
		return err
	}
	switch {
	case os.Getenv(door.PathVariable) == "":
		stateDir, err := userdir.State()
		if err != nil {
			return err
		}
		return spawner.Finish(flags.FromShell(stateDir), flags.Answer == "", flags.JSON)
	case flags.Model+flags.Effort+flags.Temperature+flags.Budget != "" || len(flags.Attach) > 0:
		return fault.New(fault.Usage, "--model, --effort, --temperature, --attach and --budget work only outside a turn").
			Hint("the precursor picks the model and its settings, files go in --ws, and the turn's cost is the budget")
	case flags.Dir == "" || flags.Prompt == "":
		return fault.New(fault.Usage, "a sub-agent needs --ws DIR and --prompt FILE").Hint("make a directory under data/, and put the prompt in it")
	}
	job := spawner.Job{Precursor: flags.Precursor, Dir: flags.Dir, Prompt: flags.Prompt, Answer: flags.Answer, Detach: flags.Detach}
	return spawner.Finish(job.Run(), flags.Answer == "", flags.JSON)
}
