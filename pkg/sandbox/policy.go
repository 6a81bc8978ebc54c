package sandbox

import (
	"os"
	"time"
)

// Mode is how much of the kernel's confinement a sandbox has.
type Mode string

// The modes. Nothing ever picks a weaker one by itself.
const (
	// Contained is namespaces, Landlock and seccomp.
	Contained Mode = "contained"
	// Uncontained is Landlock and seccomp without namespaces: `contain off`.
	Uncontained Mode = "uncontained"
	// Unsafe is no confinement at all: `--unsafe`.
	Unsafe Mode = "unsafe"
)

// View is what a process may write. Every view reads the same files and shares the private /tmp.
type View int

// The views, each wider than the last.
const (
	ReadView  View = iota // exec
	WriteView             // wsexec
	AgentView             // the agent itself
)

// Access says which views may write a grant.
type Access int

// The kinds of access.
const (
	ReadOnly   Access = iota
	Writable          // in WriteView and AgentView
	AgentsOnly        // in AgentView
	Frozen            // in no view; but agents write it at other times, so no link in it is trusted
	Anyone            // in every view
)

// WritableIn reports whether a process with that view may write.
func (a Access) WritableIn(view View) bool {
	return a == Anyone || a == Writable && view >= WriteView || a == AgentsOnly && view == AgentView
}

// Grant is a host file or directory, seen at the same path inside. One may lie within another, and
// then overrides it. The directories above a grant hold nothing else, and cannot be written.
// A symbolic link is granted as a link, not followed. A ReadOnly grant that does not exist is left out.
type Grant struct {
	Path   string `json:"path"`
	Access Access `json:"access"`
	// Follow grants what a symbolic link at Path leads to, as well as the link itself.
	Follow bool `json:"follow,omitempty"`
	// Handle, if set, is the directory that Path must lead to, through no link. It is for a path that others can change. It must
	// stay open as long as the sandbox does.
	Handle *os.File `json:"-"`
}

// Policy is all that a sandbox allows, besides the system's own programs.
type Policy struct {
	Mode   Mode    `json:"mode"`
	Grants []Grant `json:"grants"`
	// Hide lists files and directories within grants that cannot be read.
	Hide []string `json:"hide,omitempty"`
	// StandIns maps a real path in Hide to the text of a read-only file that takes its place. It applies only in a sandbox with
	// mounts.
	StandIns map[string]string `json:"standIns,omitempty"`
	// Links maps a path to the target of a symbolic link that is made there, if the path is free. It applies only in a sandbox
	// with mounts.
	Links map[string]string `json:"links,omitempty"`
	// Path is the search path inside. The toolchains that it leads to are readable and executable.
	Path []string `json:"path,omitempty"`
	// Tools are programs that are not on the search path. They are exposed as if a link on the search path led to them.
	Tools []string `json:"tools,omitempty"`
	// Environments maps a directory in a grant to the interpreter that it needs. If the interpreter is not visible, the directory
	// is read-only. Like Overlays, it is only for a Contained sandbox.
	Environments map[string]string `json:"environments,omitempty"`
	Overlays     Overlays          `json:"overlays,omitzero"`
	// Private lists host directories that no system directory or toolchain may expose. Grants still can.
	Private []string `json:"private,omitempty"`
	// Programs maps a name to a host executable, which appears under that name in the sandbox's Dir.
	Programs map[string]string `json:"programs,omitempty"`
	// Files maps a name to the text of a read-only file in the sandbox's Dir.
	Files map[string]string `json:"files,omitempty"`
	// Listen lists host:port addresses on the sandbox's loopback. The caller gets a listening socket for each, in
	// Sandbox.Listeners.
	Listen  []string `json:"listen,omitempty"`
	Sockets Sockets  `json:"sockets,omitzero"`
	// OnSocket, if set, is told of each attempt to reach a Unix socket that is not the sandbox's own, where sockets are
	// supervised. It must not wait for the sandbox.
	OnSocket func(SocketUse) `json:"-"`
	// Hosts maps a name to the loopback address that it resolves to inside.
	Hosts map[string]string `json:"hosts,omitempty"`
	// Home is the inner user's home in /etc/passwd, where ssh and Java look. It grants nothing.
	Home string `json:"home,omitempty"`
	// NoAgent says that nothing will run in AgentView. With no agent to keep out of their reach,
	// WriteView commands need no second PID namespace, and start sooner.
	NoAgent bool `json:"noAgent,omitempty"`
	// Watch, if set, records changes. The caller must close its files once the sandbox has started.
	Watch *Watch `json:"-"`

	// Processes, RAM and FileSize are limits on the whole sandbox. Zero is no limit.
	Processes int   `json:"processes,omitempty"`
	RAM       int64 `json:"ram,omitempty"`
	FileSize  int64 `json:"fileSize,omitempty"`
}

// Command is a program to run inside. A bare name in Argv[0] is looked up in the policy's Path.
type Command struct {
	Argv []string `json:"argv"`
	Env  []string `json:"env"`
	Dir  string   `json:"dir"`
	View View     `json:"view"`
	// Timeout kills the command with all that it started; zero is none.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Idle kills them too, once they have all gone that long with no output and no use of the CPU.
	Idle time.Duration `json:"idle,omitempty"`
	// Terminal makes the first terminal among the command's files its controlling terminal. See Sandbox.Terminal.
	Terminal bool `json:"terminal,omitempty"`
}

// Limit names what ended a command.
type Limit string

// The limits that end commands.
const (
	TimeLimit     Limit = "timeout"
	IdleLimit     Limit = "idle"
	RAMLimit      Limit = "ram"
	ProcessLimit  Limit = "processes"
	FileSizeLimit Limit = "largestFile"
)

// Exit is how a command's first process ended.
type Exit struct {
	// Code is the exit status, or 128 plus Signal.
	Code   int   `json:"code"`
	Signal int   `json:"signal,omitempty"`
	Limit  Limit `json:"limit,omitempty"`
}
