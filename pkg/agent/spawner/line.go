package spawner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// line stands for the spawns of one shell command line, which share one batch process. They are the spawns that one process starts
// with the same precursor, flags and environment.
type line struct {
	// dir holds the sockets. It lies in spore's state, where no sandbox can reach.
	dir, id string
	// args start the line's process.
	args []string
}

func newLine(stateDir string, f Flags) line {
	args := []string{
		cell.LineVerb, "--precursor=" + f.Precursor, "--model=" + f.Model, "--effort=" + f.Effort, "--temperature=" + f.Temperature,
		"--budget=" + f.Budget, "--cost=" + f.Cost,
	}
	owner, fansOut := lineOwner()
	if fansOut {
		args = append(args, "--while="+strconv.Itoa(owner.pid))
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	precursor, _ := textfile.Read(f.Precursor, frontmatter.MaxSize) // the line's process says what is wrong with it
	cwd, _ := syscall.Getwd()
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PARALLEL_") || strings.HasPrefix(variable, "_=")
	})
	slices.Sort(env)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s %q %q %q %s", boot, owner.pid, owner.started, cwd, args, env, precursor))
	l := line{dir: filepath.Join(stateDir, "lines"), id: hex.EncodeToString(sum[:16])}
	l.args = slices.Concat(args, []string{"--socket=" + filepath.Join(l.dir, l.id)})
	return l
}

type process struct {
	pid, parent   int
	name, started string
}

func processOf(pid int) process {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	p, text := process{pid: pid}, string(stat)
	const parentField, startField = 1, 19 // fields of /proc/PID/stat, counted from the one after the name
	if open, shut := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')'); open >= 0 && shut > open {
		if fields := strings.Fields(text[shut+1:]); len(fields) > startField {
			p.name, p.started = text[open+1:shut], fields[startField]
			p.parent, _ = strconv.Atoi(fields[parentField])
		}
	}
	if p.name == "perl" { // GNU parallel is a Perl script
		command, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		if words := strings.Split(string(command), "\x00"); len(words) > 1 {
			p.name = filepath.Base(words[1])
		}
	}
	return p
}

// lineOwner returns the xargs or similar program that started this process, perhaps through a shell or two. If there is none, it
// returns the parent.
func lineOwner() (owner process, fansOut bool) {
	parent := processOf(os.Getppid())
	for p, depth := parent, 0; depth < 3 && p.pid > 1; p, depth = processOf(p.parent), depth+1 {
		if slices.Contains([]string{"xargs", "parallel", "find", "fd", "make"}, p.name) {
			return p, true
		}
	}
	return parent, false
}

func (l line) run(item cell.LineItem) (result cell.LineResult, err error) {
	const attempts = 10
	for range attempts {
		var socket *os.File
		if socket, err = l.connect(); err != nil {
			return result, err
		}
		conn := rpc.Serve(socket, nil)
		defer conn.Close()
		if err = conn.Call(context.Background(), cell.LineJoin, nil, nil); fault.Is(err, fault.PeerGone) {
			continue
		} else if err != nil {
			return result, err
		}
		if err = conn.Call(context.Background(), cell.LineRun, item, &result); fault.Is(err, fault.PeerGone) { // the item may have run, so this is not reported as refused
			result.Fail(cell.Failed, fault.New(fault.Crashed, "the process that runs this command line's sub-agents has died").Hint("run the command line again"))
			return result, nil
		}
		return result, err
	}
	return result, fault.New(fault.StartFailed, "the process that runs this command line's sub-agents did not start").Hint("spore doctor may say why")
}

// connect starts the line's process if there is none.
func (l line) connect() (*os.File, error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, textfile.OpenError(l.dir, err)
	}
	dir, err := os.Open(l.dir)
	if err != nil {
		return nil, textfile.OpenError(l.dir, err)
	}
	defer dir.Close()
	address := &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), l.id)} // the real path may be too long for a socket's address
	if socket, err := dial(address); err == nil {
		return socket, nil
	}
	starting, err := filelock.Whole().Open(filepath.Join(l.dir, "lock"), true)
	if err != nil {
		return nil, err
	}
	defer starting.Close()
	if socket, err := dial(address); err == nil {
		return socket, nil
	}
	_ = os.Remove(address.Name)
	listener, err := newSocket(func(fd int) error {
		if err := unix.Bind(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := dial(address)
	if err != nil {
		return nil, err
	}
	return socket, l.start(listener)
}

// start starts the line's process. That process gets none of the shell's descriptors, or it would keep the shell's pipes open.
func (l line) start(listener *os.File) error {
	command, err := sibling.Verb(context.Background(), l.args...)
	if err != nil {
		return err
	}
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	command.ExtraFiles, command.SysProcAttr = []*os.File{listener}, &syscall.SysProcAttr{Setsid: true}
	return command.Start()
}

func dial(address unix.Sockaddr) (*os.File, error) {
	return newSocket(func(fd int) error { return unix.Connect(fd, address) })
}

func newSocket(prepare func(fd int) error) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err = prepare(fd); err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, fault.New(fault.StartFailed, "cannot reach the process that runs this command line's sub-agents: %w", err)
	}
	return os.NewFile(uintptr(fd), "line"), nil
}
