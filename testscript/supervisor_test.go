package testscript

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/testscript/process"
)

// lingerVariable sets how long a process may outlive its script: a runner is still closing when send returns.
const lingerVariable = "SPORE_TEST_LINGER"

// supervise runs the interpreter, then ends whatever is left, and returns the script's exit status.
func supervise() int {
	log.SetFlags(0)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		log.Fatal("becoming a subreaper: ", err)
	}
	abandoned := make(chan os.Signal, 1)
	signal.Notify(abandoned, syscall.SIGTERM, syscall.SIGPIPE)
	// Under nohup, or in a shell's background, scripts would otherwise inherit these as ignored.
	if signal.Ignored(syscall.SIGHUP) || signal.Ignored(syscall.SIGINT) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)
	}
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = append(os.Environ(), roleVariable+"="+interpreter)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	exited, empty := make(chan int, 1), make(chan struct{})
	go reap(cmd.Process.Pid, exited, empty)

	status := exitFailed
	select {
	case status = <-exited:
	case <-abandoned:
	case <-time.After(scriptLimit()):
		log.Print("FAIL: the script is stuck")
	}
	if status != exitFailed {
		select {
		case <-empty:
			return status
		case <-time.After(setting(lingerVariable, 20*time.Second)):
			log.Print("FAIL: processes outlived the script")
		}
	}
	for report := true; ; report = false {
		left, err := process.Descendants(os.Getpid())
		if err != nil {
			log.Fatal(err)
		}
		for _, p := range left {
			if report {
				fmt.Printf("still running: %d %s\n", p.PID, p.Command())
			}
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
		}
		select {
		case <-empty:
			return exitFailed
		case <-time.After(pollInterval):
		}
	}
}

// reap collects children as init would, reports the interpreter's status, and closes empty after the last.
func reap(interpreterPID int, exited chan<- int, empty chan<- struct{}) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			close(empty)
			return
		}
		if pid == interpreterPID {
			exited <- status.ExitStatus()
		}
	}
}
