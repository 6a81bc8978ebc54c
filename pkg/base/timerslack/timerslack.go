// Package timerslack lets the timers of spore's own short-lived processes fire a little late.
//
// Whenever a Go process has work, its monitor thread sleeps and wakes every 20 µs. A turn's processes work in short bursts, so
// those wake-ups would be a large part of its cost. With timer slack the kernel merges them. A process must inherit the slack,
// because the monitor thread starts before any of our code.
package timerslack

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	loose = 3 * time.Millisecond
	usual = 50 * time.Microsecond
)

// Loosely runs start, and any process that it starts inherits the slack.
func Loosely(start func() error) error {
	// On one core, a goroutine in a long system call holds up all others until the monitor wakes.
	if runtime.NumCPU() == 1 {
		return start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if before, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		set(loose)
		defer set(time.Duration(before))
	}
	return start()
}

// Tighten restores the kernel's usual slack for the calling thread and the programs that it starts. The goroutine must be
// locked to its thread.
func Tighten() { set(usual) }

func set(slack time.Duration) { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) }
