package sandbox

import (
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// maxMounts keeps a policy far below the kernel's limits on mounts and open files.
const maxMounts = 10_000

// check refuses a policy that makes no sense on any machine.
func (p Policy) check() error {
	switch {
	case p.Mode != Contained && p.Mode != Uncontained && p.Mode != Unsafe:
		return fault.New(fault.Usage, "unknown sandbox mode %q", p.Mode)
	case p.Processes < 0 || p.RAM < 0 || p.FileSize < 0:
		return fault.New(fault.Usage, "a sandbox's limits cannot be negative")
	case p.NoAgent && slices.ContainsFunc(p.Grants, func(grant Grant) bool { return grant.Access == AgentsOnly }):
		return fault.New(fault.Usage, "a sandbox with no agent cannot have a grant for the agent")
	case len(p.Grants)+len(p.Hide) > maxMounts:
		return fault.New(fault.TooLarge, "a sandbox takes at most %d granted and hidden paths", maxMounts).Hint("name their directories instead")
	case len(p.Listen) >= rpc.MaxFiles:
		return fault.New(fault.TooLarge, "a sandbox forwards at most %d ports", rpc.MaxFiles-1)
	}
	paths := slices.Concat(p.Hide, p.Private, slices.Collect(maps.Values(p.Programs)))
	for _, grant := range p.Grants {
		paths = append(paths, grant.Path)
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fault.New(fault.Usage, "the sandbox path %q is not absolute", path)
		}
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(p.Programs)), maps.Keys(p.Files)) {
		if name != filepath.Base(name) || name[0] == '.' || name == "/" || name == "door" {
			return fault.New(fault.Usage, "%q cannot name a file in the sandbox's directory", name)
		}
	}
	for name, address := range p.Hosts {
		if ip, err := netip.ParseAddr(address); err != nil || !ip.IsLoopback() || name == "" || strings.ContainsAny(name, " \t\r\n#") {
			return fault.New(fault.Usage, "%q = %q is not a host name with a loopback address", name, address)
		}
	}
	return nil
}
