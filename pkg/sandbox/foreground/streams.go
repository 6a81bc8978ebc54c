package foreground

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// streams connects this process's standard streams to a command's. Pipes are passed as they are. Files and terminals are copied
// through a pipe or a new terminal. A command that held the original could change its mode or type into it, and could not reopen
// it as /dev/stdout.
type streams struct {
	box     *sandbox.Sandbox
	theirs  []*os.File
	copying sync.WaitGroup
	failed  [3]error
	cleanUp []func()

	master, terminal, screen *os.File
}

func (s *streams) open() (files []*os.File, err error) {
	files = []*os.File{os.Stdin, os.Stdout, os.Stderr}
	var infos [3]os.FileInfo
	for fd, file := range files {
		if infos[fd], err = file.Stat(); err != nil {
			return nil, err
		}
		switch {
		case fd == 2 && os.SameFile(infos[1], infos[2]):
			files[2] = files[1] // one stream keeps their order
		case fd > 0 && term.IsTerminal(fd):
			files[fd], err = s.show(file)
		case fd > 0 && infos[fd].Mode().IsRegular():
			files[fd], err = s.drain(fd, file)
		case infos[fd].Mode().IsRegular():
			files[fd], err = s.feed()
		}
		if err != nil {
			return nil, err
		}
	}
	// In a pipeline or in the background, the keyboard may be meant for another program.
	if group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err == nil && group == unix.Getpgrp() && s.screen == os.Stdout {
		files[0] = s.terminal
		return files, s.takeKeyboard()
	}
	return files, nil
}

func (s *streams) drain(fd int, file *os.File) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs = append(s.theirs, writer)
	s.copying.Go(func() {
		// Hiding the file's type keeps this a plain write, which moves an offset that others share.
		_, s.failed[fd] = io.Copy(struct{ io.Writer }{file}, struct{ io.Reader }{reader})
		_ = reader.Close()
	})
	return writer, nil
}

// feed copies stdin, which is a file, to the command through a pipe. At the end it seeks back over what the command did not read,
// for the file's next reader.
func (s *streams) feed() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	start, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	fed := make(chan int64, 1)
	go func() {
		count, _ := io.Copy(struct{ io.Writer }{writer}, struct{ io.Reader }{os.Stdin})
		_ = writer.Close()
		fed <- count
	}()
	s.cleanUp = append(s.cleanUp, func() {
		_ = writer.Close()
		count := <-fed
		unread, _ := unix.IoctlGetInt(int(reader.Fd()), unix.TIOCINQ)
		_, _ = os.Stdin.Seek(start+count-int64(unread), io.SeekStart)
		_ = reader.Close()
	})
	return reader, nil
}

// show returns a terminal inside, whose output appears on the screen.
func (s *streams) show(screen *os.File) (_ *os.File, err error) {
	if s.master != nil {
		return screen, nil // a second, different terminal
	}
	if s.master, s.terminal, err = s.box.Terminal(); err != nil {
		return nil, err
	}
	s.screen, s.theirs = screen, append(s.theirs, s.terminal)
	s.resize()
	s.copying.Go(func() { _, _ = io.Copy(screen, s.master) }) // ends with EIO
	// The screen translates line ends, unless takeKeyboard says otherwise.
	return s.terminal, s.copyModes(unix.OPOST)
}

func (s *streams) copyModes(withoutOutput uint32) error {
	modes, err := unix.IoctlGetTermios(int(s.screen.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Oflag &^= withoutOutput
	return unix.IoctlSetTermios(int(s.terminal.Fd()), unix.TCSETS, modes)
}

// takeKeyboard leaves echo, line editing and Ctrl-C to the terminal inside.
func (s *streams) takeKeyboard() error {
	if err := s.copyModes(0); err != nil {
		return err
	}
	before, err := term.MakeRaw(0)
	if err != nil {
		return err
	}
	s.cleanUp = append(s.cleanUp, func() { _ = term.Restore(0, before) })
	go func() { _, _ = io.Copy(s.master, os.Stdin) }()
	return nil
}

func (s *streams) resize() {
	size, err := unix.IoctlGetWinsize(int(s.screen.Fd()), unix.TIOCGWINSZ)
	if err == nil {
		_ = unix.IoctlSetWinsize(int(s.master.Fd()), unix.TIOCSWINSZ, size)
	}
}

// release closes this process's copies of what the command writes to.
func (s *streams) release() {
	rpc.CloseFiles(s.theirs)
	s.theirs = nil
}

func (s *streams) finish() error {
	s.release()
	s.copying.Wait()
	for _, undo := range s.cleanUp {
		undo()
	}
	return errors.Join(s.failed[:]...)
}
