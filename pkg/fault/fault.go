// Package fault is the one error type that crosses processes and reaches users.
//
//	return fault.New(fault.NotFound, "no spore named %q", name).Hint("spore define %s", name)
//
// A program matches on the Type, which is stable. A person reads the rest.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Error is a failure with a stable type, its cause and the next step to take.
type Error struct {
	Type    Type   `json:"type"`
	Message string `json:"message"`
	Next    string `json:"hint,omitempty"`
	// commands are the commands in Next that Fix marked. They are not sent to other processes.
	commands *[]string
	cause    error
}

// New formats its message as fmt.Errorf does, %w included.
func New(kind Type, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Type: kind, Message: cause.Error(), cause: cause}
}

// Hint returns e with the next step set.
func (e *Error) Hint(format string, args ...any) *Error {
	hinted := *e
	hinted.Next = fmt.Sprintf(format, args...)
	return &hinted
}

// Error is one line: the cause, then the next step.
func (e *Error) Error() string {
	if e.Next == "" {
		return e.Message
	}
	return e.Message + "; " + e.Next
}

func (e *Error) Unwrap() error { return e.cause }

// From finds the Error in err's chain, or gives err the fallback type. It returns nil for nil.
func From(err error, fallback Type) *Error {
	if err == nil {
		return nil
	}
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return New(DiskFull, "%w", err).Hint("free some disk space")
	}
	return New(fallback, "%w", err)
}

// Is reports whether err carries the given type.
func Is(err error, kind Type) bool {
	return err != nil && From(err, Internal).Type == kind
}

// Opening gives a Type to the error from opening a path that the user named.
func Opening(path string, err error) *Error {
	kind := Usage
	if errors.Is(err, fs.ErrNotExist) {
		kind = NotFound
	} else if errors.Is(err, fs.ErrPermission) {
		kind = Denied
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return New(kind, "%s: %w", path, err)
}
