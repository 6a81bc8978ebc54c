package service

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// StayFlag makes spore-tick call Stay. The timer's unit has it.
const StayFlag = "--stay"

// tickLimit ends a tick that hangs, so that later ones can run.
const tickLimit = 10 * time.Minute

// Stay runs a tick, and another each minute for as long as any process that a tick started is alive.
// It returns the last tick's exit status.
//
// The unit therefore ends only when it is empty. Otherwise systemd would complain, every minute, of each turn
// that is still running.
func Stay(program string, args []string) (status int, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	for {
		next := time.Now().Truncate(time.Minute).Add(time.Minute)
		if status, err = tickOnce(program, args); err != nil || !reapUntil(next) {
			return status, err
		}
	}
}

func tickOnce(program string, args []string) (status int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), tickLimit)
	defer cancel()
	tick := exec.CommandContext(ctx, program, args...)
	tick.Stdout, tick.Stderr = os.Stdout, os.Stderr
	err = tick.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(failed.ExitCode(), 1), nil
	}
	return 0, err
}

// reapUntil reaps children until none is left, or until the given time. It reports whether any is left.
func reapUntil(until time.Time) bool {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)
	for due := time.After(time.Until(until)); ; {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if err != nil {
			return false
		}
		if pid == 0 {
			select {
			case <-ended:
			case <-due:
				return true
			}
		}
	}
}
