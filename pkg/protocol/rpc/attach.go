package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// MemoryFile returns an empty file that is on no disk. The name is only for those who look in /proc.
func MemoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Attach puts a value that may be larger than a message in a file in memory, to send with a request.
func Attach(value any) (*os.File, error) {
	file, err := MemoryFile("attachment")
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(file).Encode(value); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Attached decodes the one file of a request from a trusted peer.
func Attached(ctx context.Context, value any) error {
	files := TakeFiles(ctx)
	defer CloseFiles(files)
	if len(files) != 1 {
		return errors.New("the request lacks its attachment")
	}
	return json.NewDecoder(io.NewSectionReader(files[0], 0, math.MaxInt64)).Decode(value)
}
