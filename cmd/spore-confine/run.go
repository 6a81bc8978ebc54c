package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine"
	"github.com/spore/spore/pkg/sandbox/foreground"
)

const description = `Run a command that sees only the system's programs and the paths that it is given.

Example:

	spore-confine --ro ~/src/lib --rw . -- make test`

// words is a repeated flag. Kong's own decoder would spoil bytes that are not UTF-8.
type words []string

// Decode takes one value.
func (w *words) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("value")
	*w = append(*w, token.String())
	return err
}

type flags struct {
	RO   words `name:"ro" placeholder:"PATH" help:"Let the command read this file or directory."`
	RW   words `name:"rw" placeholder:"PATH" help:"Let the command read and write this file or directory."`
	Hide words `placeholder:"PATH" help:"Hide this path, which is inside an --ro or --rw path."`
	Env  words `placeholder:"NAME[=VALUE]" help:"Pass an environment variable to the command, or set one."`

	Socket words    `placeholder:"PATH" help:"Let the command connect to this Unix socket, which is inside an --ro or --rw path."`
	Allow  []string `placeholder:"RULE" help:"Let the command reach these hosts, such as github.com or '*.example.org GET', through a proxy."`

	Processes   int    `placeholder:"N" help:"Stop the command when it has more processes and threads than this."`
	RAM         string `name:"ram" placeholder:"SIZE" help:"Stop the command when it uses more memory than this, such as 2GB."`
	LargestFile string `placeholder:"SIZE" help:"Let no file grow past this size."`
	Timeout     string `placeholder:"TIME" help:"Stop the command after this long, such as 90s."`

	Uncontained bool `help:"Use Landlock and seccomp without namespaces, which protects less."`
	AppArmor    bool `name:"apparmor" help:"Print the AppArmor profile that Ubuntu needs, and exit."`
	Version     bool `help:"Print the version, and exit."`

	Command []string `arg:"" optional:"" passthrough:"partial" help:"The program and its arguments."`
}

func run(args []string) (int, error) {
	var given flags
	args = gatherRules(args)
	parser, err := kong.New(&given, kong.Name("spore-confine"), kong.Description(description))
	if err != nil {
		return 0, err
	}
	// Parse would look up hooks by name, which makes the linker keep every exported method in the binary.
	// These are its other steps, less Validate: no flag here may be required, or have an enum or a default.
	parsed, err := kong.Trace(parser, args)
	if err = cmp.Or(err, parsed.Error); err == nil {
		_, err = parsed.Apply()
	}
	switch {
	case err != nil:
		return 0, fault.New(fault.Usage, "%w", err).Hint("see spore-confine --help")
	case parser.Model.HelpFlag.Target.Bool():
		return 0, parsed.PrintUsage(false)
	case given.Version:
		_, err := fmt.Println(version.String())
		return 0, err
	}
	if given.AppArmor {
		self, err := os.Executable()
		if err == nil {
			_, err = fmt.Print(confine.AppArmorProfile(filepath.Dir(self)))
		}
		return 0, err
	}
	// Take the command from the raw arguments too, since kong would spoil bytes that are not UTF-8.
	command, err := given.command(args[len(args)-len(given.Command):])
	if err != nil {
		return 0, err
	}
	policy, err := given.policy()
	if err != nil {
		return 0, err
	}
	openNetwork, err := given.allow(&policy)
	if err != nil {
		return 0, err
	}
	box, err := sandbox.Start(context.Background(), policy)
	if typed, ok := errors.AsType[*fault.Error](err); ok {
		return 0, typed.Hint("%s", strings.NewReplacer(
			"`spore config set contain off`", "--uncontained", "run `spore config set contain on`", "leave out --uncontained").Replace(typed.Next))
	} else if err != nil {
		return 0, err
	}
	proxyEnv, err := openNetwork(box)
	if err != nil {
		return 0, err
	}
	given.Env = append(proxyEnv, given.Env...)
	command.Env = given.environment(box)
	exit, err := foreground.Run(box, command)
	if exit.Limit != "" {
		fmt.Fprintf(os.Stderr, "spore-confine: the command reached its --%s limit\n", strings.Replace(string(exit.Limit), "File", "-file", 1))
	}
	return exit.Code, err
}

func (f *flags) command(argv []string) (command sandbox.Command, err error) {
	if len(argv) > 0 && argv[0] == "--" {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return command, fault.New(fault.Usage, "no command to run").Hint("try spore-confine --rw . -- ls")
	}
	command = sandbox.Command{Argv: argv, View: sandbox.WriteView}
	command.Dir, _ = syscall.Getwd()
	command.Timeout, err = parse("timeout", f.Timeout, units.ParseDuration)
	return command, err
}

func (f *flags) policy() (policy sandbox.Policy, err error) {
	policy = sandbox.Policy{Mode: sandbox.Contained, Path: filepath.SplitList(os.Getenv("PATH")), Processes: f.Processes, NoAgent: true}
	if f.Uncontained {
		policy.Mode = sandbox.Uncontained
	}
	for _, path := range slices.Concat(f.RO, f.RW, f.Hide) {
		if _, err := os.Stat(path); err != nil {
			return policy, fault.New(fault.NotFound, "cannot find %q: %w", path, errors.Unwrap(err)).Hint("check the path")
		}
	}
	policy.Grants = append(grants(f.RO, sandbox.ReadOnly), grants(f.RW, sandbox.Writable)...)
	for _, path := range f.Hide {
		policy.Hide = append(policy.Hide, absolute(path))
	}
	for _, path := range f.Socket {
		dir, err := filepath.EvalSymlinks(filepath.Dir(absolute(path)))
		if err != nil {
			return policy, fault.New(fault.NotFound, "cannot find the directory of %q", path).Hint("check the path")
		}
		policy.Sockets.Named = append(policy.Sockets.Named, filepath.Join(dir, filepath.Base(path)))
	}
	if policy.RAM, err = parse("ram", f.RAM, units.ParseSize); err != nil {
		return policy, err
	}
	policy.FileSize, err = parse("largest-file", f.LargestFile, units.ParseSize)
	return policy, err
}

// grants makes a grant for each path. Links are followed, because someone who types a link's name means its target.
func grants(paths []string, access sandbox.Access) (list []sandbox.Grant) {
	for _, path := range paths {
		list = append(list, sandbox.Grant{Path: absolute(path), Access: access, Follow: true})
	}
	return list
}

// absolute resolves a path against the real working directory, as the kernel does for "..".
func absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	dir, _ := syscall.Getwd()
	return filepath.Join(dir, path)
}

func parse[T any](flag, text string, parser func(string) (T, error)) (value T, err error) {
	if text == "" {
		return value, nil
	}
	if value, err = parser(text); err != nil {
		return value, fault.New(fault.Usage, "--%s: %w", flag, err)
	}
	return value, nil
}

// environment lists the command's variables one by one, because the caller's environment may contain keys.
func (f *flags) environment(box *sandbox.Sandbox) (env []string) {
	values := map[string]string{}
	for _, entry := range slices.Concat(box.Env(), []string{"HOME=" + box.Tmp, "TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "LC_CTYPE", "TZ"}, f.Env) {
		name, value, set := strings.Cut(entry, "=")
		if !set {
			value, set = os.LookupEnv(name)
		}
		if set {
			values[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
