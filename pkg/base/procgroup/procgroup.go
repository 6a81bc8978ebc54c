// Package procgroup runs a program outside the sandbox so that it and its children are killed if the caller gives up or dies.
package procgroup

import (
	"fmt"
	"os/exec"
	"syscall"
)

// guardScript reads the program's pid, and then waits for a second line. If its input ends first, it kills its own process
// group. It also kills the group with the program's pid, because a program such as timeout starts a group of its own.
const guardScript = `trap '' HUP INT TERM; read pid && read ended && exit; [ -z "$pid" ] || kill -9 "-$pid"; kill -9 0`

// Run runs a command from exec.CommandContext in a new process group. The whole group is killed when the context ends, or when
// this process dies. If the program exits by itself, its remaining children keep running.
func Run(program *exec.Cmd) error {
	// The kernel's parent-death signal reaches only the direct child. So a guard process leads the group, and starts before the
	// program.
	guard := &exec.Cmd{Path: "/bin/sh", Args: []string{"spore-guard", "-c", guardScript}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	orders, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return err
	}
	defer func() { _ = guard.Wait() }()
	defer orders.Close()
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	program.Cancel = func() error {
		_ = syscall.Kill(-program.Process.Pid, syscall.SIGKILL)
		return syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
	}
	if err := program.Start(); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(orders, program.Process.Pid)
	defer func() { _, _ = fmt.Fprintln(orders) }()
	return program.Wait()
}
