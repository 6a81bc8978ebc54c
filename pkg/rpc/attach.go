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

// Attach puts a value that may be larger than a message in a file in memory, to send with a request.
func Attach(value any) (*os.File, error) {
	fd, err := unix.MemfdCreate("attachment", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "attachment")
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
