package sandbox

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/spore/spore/pkg/sandbox/label"
)

// This file is what a Sandbox and spore-confine say to each other. Nothing else needs it.

// ServeArg is the hidden argument that makes spore-confine answer on descriptor 3.
const ServeArg = "--serve"

// The methods of spore-confine. A delegated connection has only the first four.
const (
	MethodStart    = "start"
	MethodWait     = "wait"
	MethodSignal   = "signal"
	MethodKill     = "kill"
	MethodTrees    = "trees"
	MethodBuild    = "build"
	MethodPrepare  = "prepare"
	MethodDelegate = "delegate"
	MethodTerminal = "terminal"
	MethodDeadline = "deadline"
	MethodWatch    = "watch"
	MethodFlush    = "flush"
	MethodCover    = "cover"
	MethodDial     = "dial"
	MethodEnd      = "end"
	// MethodFiles goes the other way, just ahead of the answer that the files belong to.
	MethodFiles = "files"
	// MethodSocket goes the other way too, with a SocketUse.
	MethodSocket = "socket"
)

// Plan is a policy worked out against this machine.
type Plan struct {
	Mode Mode
	// Mounts is ordered so that every directory comes before what is in it.
	Mounts []Mount
	// Layers are for the mounts that have a Layer. LayerTree is their Root.
	Layers    Layers
	LayerTree Mount
	// Passed says that the tree of each of HostMounts was sent ahead, in order.
	Passed  bool
	NoAgent bool
	// Watched has the trees whose changes are supervised. The files for that were sent ahead.
	Watched []WatchedTree
	// Scratch is the host directory that holds Dir and Tmp, unless Mode is Contained.
	Scratch   string
	Dir       string
	Path      []string
	Listen    []string
	Sockets   Sockets
	Landlock  int
	Label     label.Label
	Processes int
	// TaskLimit is the RLIMIT_NPROC of commands; zero where the kernel would count other processes too.
	TaskLimit int
	RAM       int64
	FileSize  int64
}

// HostMounts lists the mounts that are copied from the host, with LayerTree first if there is one.
func (p Plan) HostMounts() []Mount {
	all := append([]Mount{p.LayerTree}, p.Mounts...)
	return slices.DeleteFunc(all, func(m Mount) bool { return !m.FromHost() || m.Source == "" })
}

// MountKind says what is at a path inside.
type MountKind int

// The kinds of mount.
const (
	TreeMount    MountKind = iota // a host file or directory
	DeviceMount                   // a host device
	LinkMount                     // a symbolic link to Source
	EmptyMount                    // a directory that holds only other mounts
	ScratchMount                  // a private directory that every view writes, with Source as tmpfs options
	MaskMount                     // something unreadable
	TextMount                     // a read-only file that holds Source
)

// Mount is one entry of the file system inside. No directory of its Path is a symbolic link.
type Mount struct {
	Path   string
	Kind   MountKind
	Source string
	Access Access
	IsDir  bool
	// Covers says that Path already exists, within a host tree.
	Covers bool
	// ID is the file that Source must be.
	ID FileID
	// Layer, if set, names the overlay that takes the changes. The host's tree is then read-only, whatever Access says.
	Layer string

	origin origin
	owner  owner
	public bool // whether every user may read it
}

// FromHost reports whether Source is a host path.
func (m Mount) FromHost() bool { return m.Kind == TreeMount || m.Kind == DeviceMount }

const mountFormat = "%q %d %q %d %t %t %d %d %q"

// MarshalText quotes the paths, since JSON would spoil a name that is not UTF-8.
func (m Mount) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, mountFormat, m.Path, m.Kind, m.Source, m.Access, m.IsDir, m.Covers, m.ID.Device, m.ID.Inode, m.Layer), nil
}

// UnmarshalText undoes MarshalText.
func (m *Mount) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), mountFormat, &m.Path, &m.Kind, &m.Source, &m.Access, &m.IsDir, &m.Covers, &m.ID.Device, &m.ID.Inode, &m.Layer)
	return err
}

// StartRequest is a Command under a number that the connection has not used before.
type StartRequest struct {
	ID int64
	// Command is sent without its strings, since they need not be UTF-8. They are in the fields below.
	Command   Command
	Argv, Env [][]byte
	Dir       []byte
	// Sent says, for each descriptor, whether a file came for it.
	Sent []bool
}

// SignalRequest is a signal for a started command.
type SignalRequest struct {
	ID     int64
	Signal syscall.Signal
}

// Unpack returns the whole command.
func (r StartRequest) Unpack() Command {
	command := r.Command
	command.Argv, command.Env, command.Dir = convert[string](r.Argv), convert[string](r.Env), string(r.Dir)
	return command
}

func pack(id int64, command Command) StartRequest {
	request := StartRequest{ID: id, Argv: convert[[]byte](command.Argv), Env: convert[[]byte](command.Env), Dir: []byte(command.Dir)}
	command.Argv, command.Env, command.Dir = nil, nil, ""
	request.Command = command
	return request
}

func convert[To, From string | []byte](from []From) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = To(item)
	}
	return to
}
