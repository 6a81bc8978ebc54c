// Command spore-core carries out the commands of spore, which starts it.
package main

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

const description = `LLM agents for a Linux server, each in a directory of its own.

  spore define q3
  spore send q3 "summarize the reports in data/"`

// globals are the flags of every verb. A verb's Run may take *globals and *spore.Host.
type globals struct {
	JSON bool `name:"json" help:"Print JSON."`

	session session
}

func main() {
	var flags globals
	args := os.Args[1:]
	if flags.session.link = front.Behind(); flags.session.link != nil {
		args = flags.session.link.Args
	}
	err := run(&flags, args)
	flags.session.exit(err, flags.JSON || slices.Contains(args, "--json"))
}

func run(flags *globals, args []string) error {
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(1, len(args)):], []string{"--help"})
	}
	if args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	// Build only the chosen command's grammar. Building them all would add more than a millisecond to each call.
	chosen := verbs
	if index := slices.IndexFunc(verbs, func(v verb) bool { return v.name == args[0] && v.isHere() }); index >= 0 {
		chosen = verbs[index : index+1]
	} else if !strings.HasPrefix(args[0], "-") && !strings.Contains(args[0], "/") {
		if path, err := sibling.Path("spore-" + args[0]); err == nil {
			return fault.From(syscall.Exec(path, append([]string{path}, args[1:]...), os.Environ()), fault.NotInstalled)
		}
	}
	parsed, err := cli.Parse("spore", description, flags, markDashedText(args),
		append(grammar(chosen), kong.BindSingletonProvider(spore.Open))...)
	if err != nil {
		return err
	}
	return parsed.Run(flags)
}
