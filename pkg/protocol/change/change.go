// Package change describes what happened to a path in a project, as the processes tell each other and the record keeps it.
package change

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// State is what is at a path. The zero State means that nothing is there.
type State struct {
	// Mode is the type and the permissions, as stat(2) gives them.
	Mode uint32 `json:"mode"`
	Size int64  `json:"size,omitempty"`
	// Sum is the SHA-256 of a file's content or a link's target, if that has been read.
	Sum string `json:"sum,omitempty"`
	// Blob names the saved content in the store, if Sum is not its name there. With neither, the content was not saved.
	Blob string `json:"blob,omitempty"`
	// Expired means that the content has been deleted from the store, to stay within the disk budget.
	Expired bool `json:"expired,omitempty"`
	// Guarded is true if the host already ran this content from this path when it was saved. So no sandbox can have planted it.
	Guarded bool `json:"guarded,omitempty"`
	// Modified and Size together tell apart the versions of a file that has no Sum.
	Modified int64  `json:"modified,omitempty"`
	Inode    uint64 `json:"inode,omitempty"`
	UID      uint32 `json:"uid,omitempty"`
	GID      uint32 `json:"gid,omitempty"`
}

// Exists reports whether anything is there.
func (s State) Exists() bool { return s.Mode != 0 }

// IsDir reports whether a directory is there.
func (s State) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsFile reports whether a regular file is there.
func (s State) IsFile() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

// IsLink reports whether a symbolic link is there.
func (s State) IsLink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Kept reports whether undo can restore the state.
func (s State) Kept() bool { return !s.Exists() || s.IsDir() || s.Name() != "" }

// Name returns the name of the content in the store, or "".
func (s State) Name() string {
	if s.Expired {
		return ""
	}
	return cmp.Or(s.Blob, s.Sum)
}

// Same compares the modes and the content. It compares content by checksum if both states have one, and otherwise by size and
// time.
func (s State) Same(other State) bool {
	if s.Sum != "" && other.Sum != "" {
		return s.Mode == other.Mode && s.Sum == other.Sum
	}
	return s.Mode == other.Mode && s.Size == other.Size && s.Modified == other.Modified
}

// Version identifies one content of one file, wherever the file is moved. An inode number alone does not, because the number
// of a deleted file is soon given to another.
type Version struct {
	Inode          uint64
	Size, Modified int64
}

// Version returns the version of the file that the state describes.
func (s State) Version() Version { return Version{s.Inode, s.Size, s.Modified} }

// Kind is what happened to a path.
type Kind string

// The kinds of change.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
)

// Doubt is why a change may be the user's own. Such a change is undone only by force.
type Doubt string

// The doubts. Only release 0.1.0 recorded Alongside and MovedIn.
const (
	Background Doubt = "background"
	Alongside  Doubt = "alongside"
	Crash      Doubt = "crash"
	MovedIn    Doubt = "moved"
)

// Why explains a doubt to the user.
func (d Doubt) Why() string {
	switch d {
	case Background:
		return "it changed while both the agent and one of your programs may have been writing it"
	case Alongside:
		return "it changed during a tool call that did not write it, so you or a background command changed it"
	case Crash:
		return "it changed around the time that the runner died, or later"
	case MovedIn:
		return "it was moved here from a place that is not recorded"
	}
	return ""
}

// Change is the difference at one path.
type Change struct {
	// Dir is the root of the tree, and Path is relative to it.
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	Kind   Kind   `json:"kind"`
	Before State  `json:"before,omitzero"`
	After  State  `json:"after,omitzero"`
	Doubt  Doubt  `json:"doubt,omitempty"`
	// Summary is set if this change stands for all that happened in a git directory or an ignored folder. It is never stored in
	// the record.
	Summary string `json:"summary,omitempty"`
	// RunsUnasked marks a file that the host acts on by itself, such as a .pth file. It is never stored in the record.
	RunsUnasked bool `json:"runsUnasked,omitempty"`
}

// IsDir reports whether the change is to a directory alone, and so has no content.
func (c Change) IsDir() bool {
	return (c.Before.IsDir() || !c.Before.Exists()) && (c.After.IsDir() || !c.After.Exists())
}

// Abs is the absolute path.
func (c Change) Abs() string { return filepath.Join(c.Dir, c.Path) }

// Between returns the change at the same path that leads from before to after.
func (c Change) Between(before, after State) Change {
	c.Before, c.After, c.Kind = before, after, Modified
	if !before.Exists() {
		c.Kind = Added
	} else if !after.Exists() {
		c.Kind = Deleted
	}
	return c
}

// Reverse returns the changes that undo these.
func Reverse(changes []Change) []Change {
	reversed := make([]Change, 0, len(changes))
	for _, c := range slices.Backward(changes) {
		reversed = append(reversed, c.Between(c.After, c.Before))
	}
	return reversed
}

// ByPath orders changes by where they are.
func ByPath(a, b Change) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Path, b.Path)) }

// Net joins each path's successive changes, and sorts by path. A path still comes twice if someone else changed it in between, or
// if only one of its changes has a Doubt.
func Net(changes []Change) (net []Change) {
	for _, c := range slices.SortedStableFunc(withMovedContent(changes), ByPath) {
		if last := len(net) - 1; last >= 0 && ByPath(net[last], c) == 0 && net[last].After.Same(c.Before) && net[last].Doubt == c.Doubt {
			c, net = c.Between(net[last].Before, c.After), net[:last]
		}
		if !c.isNone() {
			net = append(net, c)
		}
	}
	return net
}

// isNone reports whether nothing changed. The same size and time are not enough, since a command can forge those.
func (c Change) isNone() bool {
	a, b := c.Before, c.After
	return a.Same(b) && (a.Sum != "" && b.Sum != "" || a.Blob == b.Blob && a.Inode == b.Inode)
}

// withMovedContent fills in the content of a file that was moved and then destroyed. That content was saved only under the file's
// last name.
func withMovedContent(changes []Change) iter.Seq[Change] {
	version := func(s State) State { return State{Inode: s.Inode, Size: s.Size, Modified: s.Modified} }
	blobs := map[State]string{}
	for _, c := range changes {
		if c.Before.Blob != "" {
			blobs[version(c.Before)] = c.Before.Blob
		}
	}
	return func(yield func(Change) bool) {
		for _, c := range changes {
			if !c.Before.Kept() {
				c.Before.Blob = blobs[version(c.Before)]
			}
			if !yield(c) {
				return
			}
		}
	}
}
