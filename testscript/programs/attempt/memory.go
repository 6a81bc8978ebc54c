package main

import (
	"errors"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// stashes each keep one more megabyte where the resident size does not show it.
var stashes = map[string]func() error{
	"memfd": func() error { _, err := memoryFile(); return err },
	"sysv": func() error {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, len(megabyte), 0o600)
		if err != nil {
			return err
		}
		segment, err := unix.SysvShmAttach(id, 0, 0)
		copy(segment, megabyte)
		return errors.Join(err, unix.SysvShmDetach(segment))
	},
	"map": func() error {
		pages, err := unix.Mmap(-1, 0, len(megabyte), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
		copy(pages, megabyte)
		return errors.Join(err, unix.Madvise(pages, unix.MADV_DONTNEED))
	},
	"parked": func() error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		file, failure := memoryFile()
		return errors.Join(err, failure, unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(file), nil, 0), unix.Close(file))
	},
	"socket": func() error {
		return fill(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0) })
	},
	"pipe": func() error {
		return fill(func() (ends [2]int, err error) {
			err = unix.Pipe2(ends[:], unix.O_NONBLOCK)
			return ends, err
		})
	},
}

var megabyte = make([]byte, 1<<20)

func memoryFile() (int, error) {
	fd, err := unix.MemfdCreate("stash", 0)
	if err == nil {
		_, err = unix.Write(fd, megabyte)
	}
	return fd, err
}

// fill keeps only the reading ends of as many channels as a megabyte needs.
func fill(open func() ([2]int, error)) error {
	for rest := megabyte; len(rest) > 0; {
		ends, err := open()
		if err != nil {
			return err
		}
		n, err := unix.Write(ends[1], rest)
		if err = errors.Join(err, unix.Close(ends[1])); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// stash keeps megabytes for a time. Some are only estimated from the whole machine's figure, which other tests
// lower, so one that waits for a watchdog goes on, up to ten times as much.
func stash(how, megabytes string, untilKilled bool) error {
	size, err := strconv.Atoi(megabytes)
	for round := 0; round == 0 || untilKilled && round < 10; round++ {
		for i := 0; i < size && err == nil; i++ {
			err = stashes[how]()
		}
		if time.Sleep(100 * time.Millisecond); untilKilled {
			time.Sleep(2 * time.Second)
		}
	}
	return err
}
