package sandbox

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAShortageIsNotBlamedOnNamespaces(t *testing.T) {
	for _, c := range []struct {
		cause error
		want  string
	}{
		{errors.New("bind /usr: too many open files"), "ulimit -n"},
		{&os.PathError{Op: "open", Path: "/usr", Err: unix.EMFILE}, "ulimit -n"},
		{unix.ENFILE, "fs.file-max"},
		{os.NewSyscallError("clone", unix.EAGAIN), "ulimit -u"},
		{unix.ENOMEM, "memory"},
		{os.NewSyscallError("clone", unix.EPERM), "contain off"},
	} {
		hint := explain(c.cause, Contained, "spore-confine").Next
		if !strings.Contains(hint, c.want) || c.want != "contain off" && strings.Contains(hint, "contain off") {
			t.Errorf("%v has the hint %q, want %q alone", c.cause, hint, c.want)
		}
	}
}
