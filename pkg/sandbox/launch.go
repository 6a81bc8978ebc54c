package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/timerslack"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// launch starts spore-confine, which waits for its plan.
func (s *Sandbox) launch(program string, policy Policy, user identity, stderr *os.File) error {
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	s.Client = &Client{foreign: user.foreign(), conn: rpc.Serve(ours, rpc.Table{
		MethodSocket: rpc.Notice(func(_ context.Context, use SocketUse) {
			if tell := *s.onSocket.Load(); tell != nil {
				tell(use)
			}
		}),
		MethodFiles: rpc.Notice(func(ctx context.Context, _ rpc.None) { s.handed <- rpc.TakeFiles(ctx) }),
	})}
	defer func() {
		if s.confine == nil {
			s.conn.Close()
		}
	}()
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }()
	attributes := &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=2"}, // more would take more memory, and a fork blocks one of the two
		Files: []*os.File{null, null, stderr, theirs},
		Sys:   processAttributes(policy.Mode, user),
	}
	if s.foreign {
		executable, err := openForOthers(program)
		if err != nil {
			return err
		}
		defer func() { _ = executable.Close() }()
		program = fmt.Sprintf("/proc/self/fd/%d", len(attributes.Files))
		attributes.Files = append(attributes.Files, executable)
	}
	if s.cgroup = newCgroup(delegatedCgroup(policy), policy); s.cgroup != nil {
		attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, int(s.cgroup.dir.Fd())
		if s.confine, err = startConfine(program, attributes); err == nil {
			return nil
		}
		// A container's filter may refuse clone3, the only way to start within a cgroup.
		_ = s.cgroup.remove()
		s.cgroup, attributes.Sys.UseCgroupFD = nil, false
	}
	s.confine, err = startConfine(program, attributes)
	return err
}

// startConfine tries again while namespaces that are being torn down still count against the user's limit.
func startConfine(program string, attributes *os.ProcAttr) (*os.Process, error) {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		var process *os.Process
		err := timerslack.Loosely(func() (err error) {
			process, err = os.StartProcess(program, []string{"spore-confine", ServeArg}, attributes)
			return err
		})
		if err == nil {
			return process, nil
		}
		if !errors.Is(err, syscall.ENOSPC) || pause > time.Second || disabledNamespace() != "" {
			return nil, fmt.Errorf("starting its first process: %w", errors.Unwrap(err))
		}
		time.Sleep(pause)
	}
}

func processAttributes(mode Mode, user identity) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if user.byRoot {
		attributes.Credential = &syscall.Credential{Uid: uint32(user.inner.uid), Gid: uint32(user.inner.gid)}
	}
	if mode != Contained {
		return attributes
	}
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user.inner.uid, HostID: user.host.uid, Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: user.inner.gid, HostID: user.host.gid, Size: 1}}
	attributes.GidMappingsEnableSetgroups = user.byRoot // to drop root's groups
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
		unix.CAP_DAC_OVERRIDE, // only until the overlays are mounted
	}
	return attributes
}

// openForOthers opens a program so that any user can execute the descriptor, wherever and however it is installed.
func openForOthers(program string) (*os.File, error) {
	file, err := os.Open(program)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode()&0o005 == 0o005 {
		return file, nil
	}
	defer func() { _ = file.Close() }()
	copied, err := rpc.MemoryFile("spore-confine")
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(copied, file); err != nil {
		_ = copied.Close()
		return nil, err
	}
	return copied, nil
}
