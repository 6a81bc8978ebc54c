package sandbox

import "slices"

// Sockets says which Unix sockets in the file system commands may reach, besides the door and those that they make.
type Sockets struct {
	// Named are real paths, whenever a socket comes to be there.
	Named []string `json:"named,omitempty"`
	// Own is a directory whose sockets all count as the sandbox's own, since an earlier one may have made them.
	Own string `json:"own,omitempty"`
	// Present says that a grant holds a socket, so that a try to reach one is likely and worth a record.
	Present bool `json:"-"`

	// Supervised and Exposed are worked out for a Plan. They say that spore-confine makes each connection,
	// and that nothing else keeps the sockets in the grants closed.
	Supervised bool `json:"supervised,omitempty"`
	Exposed    bool `json:"exposed,omitempty"`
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
// Nor does Landlock report what it refuses.
func (p *Plan) planSockets(policy Policy) {
	p.Sockets = policy.Sockets
	needed := p.Landlock < ABIUnixSockets || len(p.Sockets.Named) > 0
	for _, grant := range policy.Grants {
		if !p.Sockets.IsOwn(grant.Path) {
			needed = needed || slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Kind == ScratchMount && Within(grant.Path, m.Path) })
			p.Sockets.Exposed = needed
		}
	}
	p.Sockets.Supervised = (needed || p.Sockets.Present) && p.Mode == Contained
}
