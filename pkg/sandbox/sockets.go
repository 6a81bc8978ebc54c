package sandbox

import "slices"

// Sockets says which Unix sockets in the file system commands may reach, besides the door and those that they make.
type Sockets struct {
	// Named are the real paths of sockets that may be reached. A socket need not exist there yet.
	Named []string `json:"named,omitempty"`
	// Own is a directory whose sockets all count as the sandbox's own, since an earlier sandbox may have made them.
	Own string `json:"own,omitempty"`
	// Present is true if a grant contains a socket. An attempt to reach one is then likely, and worth recording.
	Present bool `json:"-"`

	// Supervised and Exposed are worked out for a Plan. Supervised means that spore-confine makes each connection. Exposed means
	// that nothing else keeps the sockets in the grants closed.
	Supervised bool `json:"supervised,omitempty"`
	Exposed    bool `json:"exposed,omitempty"`
}

// SocketUse is an attempt to reach a Unix socket that is not the sandbox's own.
type SocketUse struct {
	Path    string `json:"path"`
	Allowed bool   `json:"allowed"`
}

// IsOwn reports whether a path lies in Own.
func (s Sockets) IsOwn(path string) bool { return s.Own != "" && Within(path, s.Own) }

// planSockets leaves sockets to Landlock where that is enough, since Landlock costs nothing. It is not enough on an older kernel,
// or for a named socket that may be created again. It is not enough for a grant below /tmp, which inherits the rights of the
// sandbox's own /tmp. Landlock also does not report what it refuses.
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
