package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// MethodText takes the path of a TextMount and a file that holds its Source. It comes before MethodBuild.
const MethodText = "text"

// longText is the size past which a text is dearer to encode than to hand over. A CA bundle would take 20 ms.
const longText = 8 << 10

// sendLongTexts takes them out of the plan.
func (s *Sandbox) sendLongTexts() error {
	for i := range s.plan.Mounts {
		if mount := &s.plan.Mounts[i]; mount.Kind == TextMount && len(mount.Source) > longText {
			if err := s.sendText(mount.Path, mount.Source); err != nil {
				return err
			}
			mount.Source = ""
		}
	}
	return nil
}

func (s *Sandbox) sendText(path, text string) error {
	fd, err := unix.MemfdCreate("text", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return s.conn.Notify(MethodText, path, file)
}
