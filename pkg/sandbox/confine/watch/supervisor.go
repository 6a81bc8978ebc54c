// Package watch supervises a sandbox that may write a project. It learns of each change as it happens, has the keeper save what
// would be destroyed, and stops files that the host would run later. The keeper is a helper process outside the sandbox.
//
// A seccomp filter holds back every call that changes a file by its path, and Landlock denies the commands all such changes. The
// supervisor copies the call's arguments, makes the change itself, and hands back the result. So a second thread that rewrites a
// path gains nothing: the call is done with the copy, or goes to the kernel and is denied.
package watch

import (
	"bufio"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// Supervisor watches the trees of one sandbox. It carries out one call at a time.
type Supervisor struct {
	// ReportSocket is told of each attempt to reach a Unix socket that is not the sandbox's own.
	ReportSocket func(sandbox.SocketUse)

	sockets sockets
	mode    sandbox.Mode
	trees   []runlater.Rules
	// locks keep another sandbox's supervisor from changing a tree between a check and the change that it allows.
	locks   []*os.File
	keeper  *os.File
	answers *bufio.Reader

	mutex sync.Mutex
	log   log
	// known is what the sandbox last left at each path. hardLinks lists the hard links that it has made to each file.
	known     map[string]*touched
	hardLinks map[inode][]string
	writers   writers
	latest    caller
	// rewriting has, by path, the hidden files that git believes it has removed, and has yet to write back as they are.
	rewriting map[string]*place
}

// New takes over the files that came with the plan: the journal, the keeper's socket and the locks.
// With no watched tree there are none, and the supervisor only guards sockets, and sets the setgid bit of directories.
func New(plan *sandbox.Plan, files []*os.File) *Supervisor {
	s := &Supervisor{mode: plan.Mode, known: map[string]*touched{}, hardLinks: map[inode][]string{}, rewriting: map[string]*place{}}
	s.sockets = sockets{Sockets: plan.Sockets, door: plan.Dir + "/door", own: map[inode]int{}}
	for _, tree := range plan.Watched {
		s.trees = append(s.trees, tree.Rules())
	}
	if len(s.trees) > 0 {
		s.log.file, s.keeper, s.locks = files[0], files[1], files[2:]
		s.answers = bufio.NewReader(s.keeper)
	}
	return s
}

// Flush writes down all that has happened, and returns the length of the journal.
func (s *Supervisor) Flush() (int64, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.locked(s.noteCloses)
	s.noteOpenFiles()
	for _, p := range s.rewriting {
		s.refuseRewrite(p)
	}
	if err := s.log.flush(); err != nil {
		return 0, err
	}
	return s.log.file.Seek(0, unix.SEEK_END)
}

func (s *Supervisor) locked(job func()) {
	for _, lock := range s.locks {
		_ = filelock.Whole().Wait(lock) // it fails only on a file system that has no locks, where spore does not start
		defer filelock.Whole().Release(lock)
	}
	job()
}

// View is the supervisor of the commands in one view.
type View struct {
	*Supervisor
	// root is the view's root directory, and descriptors is this process's own /proc/self/fd.
	root, descriptors int
	// umask is the serving thread's.
	umask int
	// writable says, for each mount, whether the view may write there.
	writable map[string]bool
}

// View returns the supervisor for one view. It must be called on the view's own thread, since it uses that thread's mounts.
func (s *Supervisor) View(plan *sandbox.Plan, kind sandbox.View) (*View, error) {
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	v := &View{Supervisor: s, root: root, umask: -1, writable: map[string]bool{}}
	for _, mount := range plan.Mounts {
		v.writable[mount.Path] = mount.Kind == sandbox.ScratchMount || mount.Kind == sandbox.TreeMount && mount.Access.WritableIn(kind)
	}
	switch plan.Mode {
	case sandbox.Uncontained:
		v.writable[plan.Scratch+"/tmp"] = true
	case sandbox.Unsafe:
		for _, tree := range s.trees {
			v.writable[tree.Root] = true
		}
	}
	return v, err
}

// ServeRarely is like Serve, for a view that is not watched. Its filter holds back only calls on sockets and the setgid bit.
func (v *View) ServeRarely(listener *seccomp.Listener) { listener.ServeRarely(v.handle) }

// Serve answers the view's calls, for ever.
func (v *View) Serve(listener *seccomp.Listener) {
	// The thread takes on each caller's umask.
	runtime.LockOSThread()
	_ = unix.Unshare(unix.CLONE_FS) // if a container forbids this, a command that starts later may inherit a caller's umask
	if v.mode != sandbox.Unsafe {
		dropFileRights()
	}
	listener.Serve(v.handle)
}

// dropFileRights leaves this thread no more rights over files than a command has. Without namespaces, root has them all.
// The two capabilities that stay let it read a caller's memory, and find the file that a socket is bound to.
func dropFileRights() {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	_ = unix.Capget(&header, &held[0])
	kept[0].Effective = held[0].Effective & (1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_NET_ADMIN)
	kept[0].Permitted = kept[0].Effective
	_ = unix.Capset(&header, &kept[0]) // the view's own thread has just done the same
}

func (v *View) handle(call *seccomp.Call) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	// A child that is being forked has a copy of every descriptor, and would count as a writer of the file.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if v.descriptors == 0 { // the view's own thread may see another /proc
		v.descriptors, _ = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	r := &request{View: v, Call: call}
	defer r.release()
	var answer seccomp.Answer
	v.locked(func() {
		v.noteCloses()
		answer = r.carryOut()
		r.noteCovered()
	})
	if !r.postponed {
		call.Answer(answer)
	}
	v.flushSoon()
}
