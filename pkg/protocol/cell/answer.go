package cell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// Answer is where a sub-agent's answer is saved. The file is either complete or absent.
type Answer struct {
	// Name lies beneath Root. Shown is what reports call it.
	Root        *os.Root
	Name, Shown string
}

// Await calls run, and saves the result. If an answer exists already, run gets that answer's stamp and may end as Skipped. An
// existing answer with no stamp is left alone. If the answer could not be saved, Await refuses before any money is spent.
func (a Answer) Await(result *Result, run func(stamp string)) {
	var stamp string
	done, err := a.prepare()
	if done {
		stamp = a.Stamp()
	}
	switch {
	case err != nil:
		result.Fail(Refused, textfile.OpenError("--answer "+a.Shown, err).Hint("name a file that can be written"))
		return
	case done && stamp == "":
		result.StopReason, result.Answer = Skipped, &a.Shown
		return
	}
	if run(stamp); result.StopReason == Skipped {
		result.Answer = &a.Shown
	}
	a.Keep(result)
}

// Keep saves the result's output, if it has any.
func (a Answer) Keep(result *Result) {
	if result.Output == "" {
		return
	}
	if err := a.save(result.Text(), result.Key); err != nil {
		result.Fail(Failed, fault.New(fault.From(err, fault.Denied).Type, "cannot save %s: %w", a.Shown, err).Hint("the answer is in the transcript"))
		return
	}
	result.Answer = &a.Shown
}

// Done reports whether the file is there, and is not something that a sub-agent wrote itself.
func (a Answer) Done() bool {
	if info, err := a.Root.Stat(a.Name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := a.Root.Lstat(Marker(a.Name))
	return err != nil
}

func (a Answer) prepare() (done bool, err error) {
	switch info, err := a.Root.Stat(a.Name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil && !errors.As(err, new(unix.Errno)): // os.Root exports no error for a path that escapes it
		return false, errors.New("a link on the way to it is absolute, or leads out of the sub-agent's directory")
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New("it is not a regular file")
	case a.Done():
		return true, nil
	}
	if err := a.Root.MkdirAll(filepath.Dir(a.Name), 0o777); err != nil {
		return false, err
	}
	dir, err := a.Root.OpenFile(filepath.Dir(a.Name), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	return false, unix.Faccessat(int(dir.Fd()), ".", unix.W_OK, 0)
}

func (a Answer) save(text, key string) error {
	if err := atomicfile.ReplaceIn(a.Root, a.Name, []byte(text), 0o666, atomicfile.OldOrNew); err != nil || key == "" {
		return err
	}
	return a.stamp(key)
}
