package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// gatherRules lets one --allow take several hosts and their methods, by joining them into one argument. It does so only if a
// -- marks where the command starts.
func gatherRules(args []string) []string {
	at, end := slices.Index(args, "--allow"), slices.Index(args, "--")
	if at < 0 || end < at+2 {
		return args
	}
	gathered, rest := slices.Clone(args[:at+2]), args[at+2:]
	for ; !strings.HasPrefix(rest[0], "-"); rest = rest[1:] {
		separator := ","
		if netrule.IsMethod(rest[0]) {
			separator = " "
		} else if !strings.ContainsAny(rest[0], ".:*") || strings.Contains(rest[0], "/") {
			return append(gathered, rest...) // this is the command, and the -- is one of its arguments
		}
		gathered[at+1] += separator + rest[0]
	}
	return append(gathered, gatherRules(rest)...)
}

// allow adds the network rules of --allow to the policy. It returns a function that starts the proxy once the sandbox is
// built.
func (f *flags) allow(policy *sandbox.Policy) (open func(*sandbox.Sandbox) ([]string, error), err error) {
	if f.Allow == nil {
		return func(*sandbox.Sandbox) ([]string, error) { return nil, nil }, nil
	}
	if f.Uncontained {
		return nil, fault.New(fault.Usage, "--allow cannot be enforced without namespaces").Hint("leave out --uncontained")
	}
	rules, err := netrule.ParseList(f.Allow)
	if err != nil {
		return nil, err
	}
	link, err := egress.StartAlone(rules, policy, func(c protocol.Connection) {
		if text := plain.Line(c.Trouble(), 600); c.Allow != "" {
			fmt.Fprintf(os.Stderr, "spore-confine: %s; to allow it, add --allow '%s'\n", text, c.Allow)
		} else if !c.Allowed {
			fmt.Fprintln(os.Stderr, "spore-confine:", text)
		}
	})
	if err != nil {
		return nil, err
	}
	return link.Serve, nil
}
