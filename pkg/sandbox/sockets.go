package sandbox

import "slices"

// Sockets says which Unix sockets in the file system commands may reach, besides the door and those that they make.
type Sockets struct {
	// Named are real paths, whenever a socket comes to be there.
	Named []string `json:"named,omitempty"`
	// Own is a directory whose sockets all count as the sandbox's own, since an earlier one may have made them.
	Own string `json:"own,omitempty"`

	// Supervised and Lent are worked out for a Plan. They say that spore-confine makes each connection,
	// and that something outside Own is granted.
	Supervised bool `json:"supervised,omitempty"`
	Lent       bool `json:"lent,omitempty"`
}

// SocketUse is a try to reach a Unix socket that is not the sandbox's own.
type SocketUse struct {
	Path    string `json:"path"`
	Allowed bool   `json:"allowed"`
}

// IsOwn reports whether a path lies in Own.
func (s Sockets) IsOwn(path string) bool { return s.Own != "" && Within(path, s.Own) }

// planSockets leaves sockets to Landlock where that is enough, which costs nothing. It is not on an older kernel,
// for a named socket that may be made anew, or for a grant below /tmp, which inherits the rights of the sandbox's own.
func (p *Plan) planSockets(policy Policy) {
	p.Sockets = policy.Sockets
	needed := p.Landlock < ABIUnixSockets || len(p.Sockets.Named) > 0
	for _, grant := range policy.Grants {
		if !p.Sockets.IsOwn(grant.Path) {
			p.Sockets.Lent = true
			needed = needed || slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Kind == ScratchMount && Within(grant.Path, m.Path) })
		}
	}
	p.Sockets.Supervised = needed && p.Mode == Contained
}
