package spore

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
)

// servingMark, in the home, is locked by each server that takes webhooks. There may be several.
const servingMark = ".serving"

// HooksNotServed is the type of the silence of a spore whose webhooks nothing takes.
const HooksNotServed fault.Type = "HOOKS_NOT_SERVED"

// ServeHooks tells Show, until the result is closed or this process ends, that webhooks are taken.
func (h *Host) ServeHooks() (io.Closer, error) {
	if err := os.MkdirAll(h.Config.Home, 0o700); err != nil {
		return nil, err
	}
	mark, err := os.OpenFile(filepath.Join(h.Config.Home, servingMark), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_ = unix.FcntlFlock(mark.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) // nothing ever takes it for writing
	return mark, nil
}

func (h *Host) hooksServed() bool {
	mark, err := os.Open(filepath.Join(h.Config.Home, servingMark))
	if err != nil {
		return false
	}
	defer mark.Close()
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(mark.Fd(), unix.F_OFD_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}
